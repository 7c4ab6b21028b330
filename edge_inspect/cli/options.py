"""Options and exit codes that several commands share."""

import re
from pathlib import Path
from typing import Any

import click

EXIT_NOT_GOOD, EXIT_ERROR, EXIT_INTERRUPTED = 1, 2, 130
STATION = "EDGE_INSPECT_CONFIG"  # the variable that names an installed station's settings


class Numbers(click.ParamType):  # type: ignore[type-arg]
    """Whole numbers in the form of an example, such as 1920x1080."""

    def __init__(self, name: str, example: str) -> None:
        self.name, self._example = name, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[int, ...]:
        numbers = re.split(r"\s*[x×,]\s*", str(value).strip().lower())
        if len(numbers) != len(re.findall(r"\d+", self._example)) or not all(n.isdecimal() for n in numbers):
            self.fail(f"{value!r} is not of the form {self._example}.", param, ctx)
        return tuple(map(int, numbers))


SIZE = Numbers("WxH", "1920x1080")
PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one line for each result.")
sensitivity = click.option(
    "--sensitivity",
    type=float,
    default=1.0,
    help="Multiplies every score, from 0.25 to 4. Higher finds fainter faults.",
)
threads = click.option("--threads", type=click.IntRange(1, 64), default=1, help="Threads that share each frame.")
web = click.option(
    "--web", metavar="[HOST:]PORT", help="Serve the station's page. Without a HOST, only to this machine."
)
password_file = click.option("--password-file", metavar="FILE", help="The page's password, which any other HOST needs.")


def complain(error: Exception) -> None:
    click.echo(f"Error: {error}", err=True)
