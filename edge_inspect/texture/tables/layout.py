"""Tables as Markdown that also reads well in a terminal."""

import textwrap
from collections.abc import Iterable, Sequence


def section(title: str, note: str) -> str:
    return f"# {title}\n\n{textwrap.fill(note, 116)}\n"


def table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]], note: str = "") -> str:
    """Floats get one decimal."""
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
    return "\n".join([f"## {title}", "", *([textwrap.fill(note, 116), ""] if note else []), *lines, ""])
