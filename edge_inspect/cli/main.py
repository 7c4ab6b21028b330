"""The `edge-inspect` command."""

import io
import logging
import os
import sys
from typing import Any

import click

from edge_inspect.cli.bench import bench
from edge_inspect.cli.calibrate import calibrate
from edge_inspect.cli.control import control
from edge_inspect.cli.demo import demo
from edge_inspect.cli.doctor import doctor
from edge_inspect.cli.evaluate import evaluate
from edge_inspect.cli.export import export
from edge_inspect.cli.inspect import inspect
from edge_inspect.cli.options import EXIT_ERROR, EXIT_INTERRUPTED, complain
from edge_inspect.cli.report import report
from edge_inspect.cli.run import run
from edge_inspect.cli.service import service
from edge_inspect.cli.texture import texture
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


for _command in bench, calibrate, control, demo, doctor, evaluate, export, inspect, report, run, service, texture:
    main.add_command(_command)
