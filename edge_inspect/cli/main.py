"""The `edge-inspect` command."""

import importlib
import io
import logging
import os
import pkgutil
import sys
from typing import Any

import click

from edge_inspect import cli
from edge_inspect.cli.options import EXIT_ERROR, EXIT_INTERRUPTED, complain
from edge_inspect.errors import InspectError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InspectError as error:
            complain(error)
            ctx.exit(EXIT_ERROR)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="edge-inspect")
def main() -> None:
    """Learn a fabric from good samples, and raise an alarm when a defect passes."""
    # The libraries' own complaints would bury ours, and can hold a stream's password.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # calibration's matrices are tiny
    logging.basicConfig(format="%(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name can be any bytes


# A command lives in the file of its own name.
for _module in pkgutil.iter_modules(cli.__path__):
    if _module.name != "main":
        _command = getattr(importlib.import_module(f"{cli.__name__}.{_module.name}"), _module.name, None)
        if isinstance(_command, click.Command):
            main.add_command(_command)
