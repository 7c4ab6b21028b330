"""These tests need kernel drivers, so only `rigs/guest` runs them."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

IN_GUEST = "EDGE_INSPECT_GUEST" in os.environ
collect_ignore_glob = [] if IN_GUEST else ["*"]

if IN_GUEST:
    from guest.devices import GpioChip, Loopback, Vivid


@pytest.fixture(scope="session")
def copy_kernels():
    """Puts the kernels that the host compiled into a numba cache, for one copy of the package."""

    def copy(package, cache):
        digest = hashlib.sha1(bytes(Path(package, "kernels"))).hexdigest()
        shutil.copytree("/compiled", Path(cache, f"kernels_{digest}"), dirs_exist_ok=True)

    return copy


@pytest.fixture(scope="session", autouse=True)
def _compiled(copy_kernels):
    copy_kernels("/checkout/edge_inspect", os.environ["NUMBA_CACHE_DIR"])


@pytest.fixture
def chip():
    chip = GpioChip()
    yield chip
    chip.remove()


@pytest.fixture
def webcam():
    """A loopback camera. It gives nothing until its `play` is called."""
    camera = Loopback()
    yield camera
    camera.remove()


@pytest.fixture
def vivid():
    camera = Vivid()
    yield camera
    camera.plug_in()
