"""`edge-inspect report`"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    from edge_inspect.roll.report import Format
    from edge_inspect.roll.summary import Summary

_FORMATS: dict[str, Format] = {"html": "html", "htm": "html", "csv": "csv", "json": "json"}


@click.command()
@click.argument("log", type=options.PATH, required=False)
@click.option(
    "--config",
    type=options.PATH,
    envvar=options.STATION,
    help="A station's settings file, for its log and its grading.",
)
@click.option("--roll", "name", help="The roll's name or number.  [default: the newest]")
@click.option("-o", "--output", type=options.PATH, help="An .html, .csv or .json file.  [default: roll-NUMBER.html]")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--list", "listing", is_flag=True, help="List the rolls.")
def report(
    log: Path | None,
    config: Path | None,
    name: str | None,
    output: Path | None,
    as_csv: bool,
    as_json: bool,
    listing: bool,
) -> None:
    """Write a roll's map, pictures and four-point grade, from the LOG that `run` kept."""
    from edge_inspect.files import write_atomically
    from edge_inspect.roll.reader import RollReader
    from edge_inspect.roll.report import render
    from edge_inspect.roll.summary import summarise
    from edge_inspect.settings import Settings, load_settings

    settings = load_settings(config) if config else Settings()
    if not (log := log or settings.log):
        raise click.UsageError("Give a LOG, or --config FILE.")
    if as_csv + as_json + listing > 1 or (listing and (output or name)):
        raise click.UsageError("Give only one of --csv, --json and --list. --list takes no --roll or --output.")
    named = output.suffix[1:].lower() if output else None
    form = "csv" if as_csv else "json" if as_json else "html" if named is None else named
    if form not in _FORMATS or (named in _FORMATS and named != form):
        raise click.UsageError("The output's name must end in .html, .csv or .json, to suit its form.")
    if not os.path.isfile(log):  # noqa: PTH113  (Path.is_file raises for a name that cannot be looked up)
        raise InspectError(f"{log}: there is no such file. Give the log that `run --log` kept.")
    with RollReader(log) as reader:
        reader.hold_still()
        if listing:
            for roll in reader.rolls():
                click.echo(_line(summarise(reader, roll, settings.grading)))
            return
        roll = reader.find(name)
        content = render(reader, roll, settings.grading, _FORMATS[form])
        if not output and (as_csv or as_json):
            click.echo(content, nl=False)
            return
        output = output or Path(f"roll-{roll.number}.html")
        if output.resolve() == log.resolve():
            raise InspectError(f"{output}: the report would replace the log. Give it another name.")
        write_atomically(output, content)
        click.echo(f"{_line(summarise(reader, roll, settings.grading))}\nWrote {output}.")


def _line(roll: Summary) -> str:
    length = f"{roll.length / 1000:.1f} m" if roll.unit == "mm" else f"{roll.length:.0f} px"
    grade = (
        f"{roll.grade.verdict} ({roll.grade.per_100:.1f} points per 100 square {roll.grade.unit}s)"
        if roll.grade
        else ""
    )
    bound = "" if roll.length_known else "at most "
    graded = sum(defect.graded for defect in roll.defects)
    others = f" and {len(roll.defects) - graded} not graded" if len(roll.defects) > graded else ""
    return (
        f"{roll.number}. {roll.name}: {length}, {bound}{int(roll.inspected_share * 1000) / 10}% inspected, "
        f"{graded} defect{'s' * (graded != 1)}{others}, {grade or 'no grade'}"
    )
