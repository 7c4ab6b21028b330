"""Compilers and emulators for the firmware tests."""

import os
import shutil
import subprocess

import pytest
from support import ROOT

EXAMPLES = ROOT / "firmware_models"
WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {missing[0]}: see .ci/packages/firmware.txt")


def attempt(*arguments, **options):
    need(arguments[0])
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=240, **options)


def output_of(*arguments, **options):
    done = attempt(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
