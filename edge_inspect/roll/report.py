"""A roll's report as HTML, CSV or JSON."""

import base64
import csv
import dataclasses
import io
import math
from typing import Literal

import jinja2
import msgspec

from edge_inspect.roll.grading import Grading
from edge_inspect.roll.reader import LoggedRoll, RollReader
from edge_inspect.roll.summary import DefectLine, Summary, summarise

Format = Literal["html", "csv", "json"]
MAX_PICTURES = 600
MAX_ROWS = 200  # of gaps, and of states


def render(reader: RollReader, roll: LoggedRoll, grading: Grading, form: Format) -> bytes:
    summary = summarise(reader, roll, grading)
    if form == "json":
        return msgspec.json.format(msgspec.json.encode(summary)) + b"\n"
    if form == "csv":
        return _csv(summary).encode("utf-8-sig")  # the mark tells a spreadsheet that this is UTF-8
    strongest = sorted(summary.defects, key=lambda defect: (not defect.graded, -defect.score))[:MAX_PICTURES]
    jpegs = {defect.number: reader.picture(roll, defect.number) for defect in strongest}
    pictures = {number: base64.b64encode(jpeg).decode() for number, jpeg in jpegs.items() if jpeg}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html")
    return page.render(roll=summary, pictures=pictures, ticks=_ticks(summary.length), most_rows=MAX_ROWS).encode()


def _csv(summary: Summary) -> str:
    """One row for the roll, and one for each defect and gap."""
    grade, unit = summary.grade, summary.unit
    sizes = [f"{name}_{unit}" for name in ("along", "across", "length", "width")]
    columns = ["roll", "record", "number", "kind", "score", *sizes, "running", "graded", "points", "time", "note"]
    note = f"{'' if summary.length_known else 'at most '}{summary.inspected_share:.2%} inspected; "
    note += f"{grade.verdict}, {grade.per_100} points per 100 square {grade.unit}s" if grade else "no grade"
    whole = {"length": summary.length, "width": summary.width, "points": grade and grade.points, "time": summary.began}
    rows: list[dict[str, object]] = [{"record": "roll", **whole, "note": note}]
    rows += [{"record": "defect", **dataclasses.asdict(it), "note": _note(it, unit)} for it in summary.defects]
    rows += [
        {
            "record": "gap",
            "along": (gap.start + gap.end) / 2,
            "length": round(gap.end - gap.start, 1),
            "note": gap.reason,
        }
        for gap in summary.gaps
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([_as_text(summary.name), *(row.get(name.removesuffix(f"_{unit}")) for name in columns[1:])])
    return text.getvalue()


def _note(defect: DefectLine, unit: str) -> str:
    if defect.period:
        return f"{defect.returns + 1} times, every {defect.period:.0f} {unit}"
    return "withdrawn" * defect.withdrawn


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@＝＋－＠")) else name


def _ticks(length: float) -> list[float]:
    if length <= 0:
        return []
    decade = 10.0 ** math.floor(math.log10(length / 4))
    step = next(decade * factor for factor in (1, 2, 5, 10) if length / (decade * factor) <= 10)
    return [step * i for i in range(int(length / step) + 1)]
