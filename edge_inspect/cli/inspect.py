"""`edge-inspect inspect`"""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.detect.result import Result, Verdict
from edge_inspect.errors import InspectError

if TYPE_CHECKING:
    from edge_inspect.sources.source import Frame

_ROW = "{:8}{:>6}  {:11} {:28} {}"


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.as_json
@click.option("--overlay", "folder", type=options.PATH, help="Write pictures with a heat map and boxes to this folder.")
@options.sensitivity
@options.threads
def inspect(
    model: Path, sources: tuple[str, ...], as_json: bool, folder: Path | None, sensitivity: float, threads: int
) -> None:
    """Judge each frame alone. Exits 0 if all are good, 1 if not, and 2 on an error."""
    from edge_inspect.detect.inspector import Inspector
    from edge_inspect.detect.model import Model
    from edge_inspect.detect.overlay import overlay, save_picture
    from edge_inspect.sources.judging import judge_each

    fabric = Model.load(model)
    inspector, size = Inspector(fabric, threads, sensitivity), (fabric.width, fabric.height)
    grey = not (fabric.colour or folder)
    counts: Counter[str] = Counter()
    names: Counter[str] = Counter()
    for outcome in judge_each(sources, inspector.inspect, size=size, camera=fabric.camera, bits=fabric.bits, grey=grey):
        if isinstance(outcome, InspectError):
            options.complain(outcome)
            counts["not inspected"] += 1
            continue
        frame, result = outcome
        if not as_json and not any(counts[verdict] for verdict in Verdict):
            click.echo(_ROW.format("VERDICT", "SCORE", "PEAK", "DETAILS", "SOURCE"))
        counts[result.verdict] += 1
        click.echo(_json(frame, result) if as_json else _row(frame, result))
        if folder:
            stem = Path(frame.source).stem + (f"-{frame.index:06}" if frame.time_s is not None else "")
            names[stem.lower()] += 1
            repeat = f"~{names[stem.lower()]}" if names[stem.lower()] > 1 else ""
            picture = overlay(frame.pixels, result, inspector.heat(), fabric.excluded)
            save_picture(folder / f"{stem}{repeat}.overlay.png", picture)
    if not as_json:
        click.echo(", ".join(f"{count} {name}" for name, count in counts.items()))
    if counts["not inspected"]:
        raise SystemExit(options.EXIT_ERROR)
    raise SystemExit(0 if counts[Verdict.GOOD] == counts.total() else options.EXIT_NOT_GOOD)


def _json(frame: Frame, result: Result) -> str:
    defects = [dataclasses.asdict(defect) | {"size": defect.size} for defect in result.defects]
    fields = {"source": frame.source, "frame": frame.index, "verdict": result.verdict, "score": result.score}
    return json.dumps(
        fields
        | {
            "peak": result.peak,
            "defects": defects,
            "reason": result.reason,
            "cloth": result.cloth,
            "unseen": result.unseen,
        }
    )


def _row(frame: Frame, result: Result) -> str:
    details = str(result.reason or "")
    if result.defects:
        first, more = result.defects[0], len(result.defects) - 1
        details = f"{first.kind} {first.width}x{first.height} px" + (f" and {more} more" if more else "")
    return _ROW.format(result.verdict, result.score, "{},{}".format(*result.peak), details, frame.name)
