"""`edge-inspect export`"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge_inspect.cli import options
from edge_inspect.errors import InspectError
from edge_inspect.firmware.targets import TARGETS

if TYPE_CHECKING:
    from edge_inspect.detect.model import Model
    from edge_inspect.sources.source import Frame

FRAMES_PER_SOURCE = 64
_KB = click.IntRange(min=1)


@click.command()
@click.argument("model_path", metavar="MODEL", type=options.PATH)
@click.option("--target", type=click.Choice(list(TARGETS), case_sensitive=False), required=True, help="The processor.")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    required=True,
    help="The folder to write to.",
)
@click.option(
    "--vectors",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help=f"Add its first {FRAMES_PER_SOURCE} frames to the test vectors. Can be repeated.",
)
@click.option(
    "--flash", "flash_kb", metavar="KB", type=_KB, help="Refuse a model that needs more flash, in 1000 bytes."
)
@click.option("--ram", "ram_kb", metavar="KB", type=_KB, help="Refuse a model that needs more RAM, in 1000 bytes.")
@options.sensitivity
def export(
    model_path: Path,
    target: str,
    folder: Path,
    sources: tuple[str, ...],
    flash_kb: int | None,
    ram_kb: int | None,
    sensitivity: float,
) -> None:
    """Compile a model for a microcontroller: an object file, a C header and test vectors."""
    from edge_inspect.detect.model import Model
    from edge_inspect.firmware.export import export_model

    model = Model.load(model_path)
    click.echo(f"Compiling for {target}...", err=True)
    made = export_model(
        model,
        TARGETS[target],
        sensitivity=sensitivity,
        frames=_frames(model, sources),
        most_flash_bytes=flash_kb and 1000 * flash_kb,
        most_ram_bytes=ram_kb and 1000 * ram_kb,
    )
    made.save(folder)
    click.echo(f"Wrote {', '.join(made.files)} ({made.vector_count} frames) to {folder}")
    click.echo(f"Frames: {model.width}x{model.height}, 8-bit {'BGR' if model.colour else 'grey'}")
    for memory, parts in ("Flash:", made.flash), ("RAM:", made.ram):
        shares = ", ".join(f"{name} {size:,}" for name, size in parts.items())
        click.echo(f"{memory:7} {sum(parts.values()):,} bytes ({shares})")


def _frames(model: Model, addresses: tuple[str, ...]) -> Iterator[Frame]:
    from edge_inspect.sources.opening import open_source

    for address in addresses:
        with open_source(address, size=(model.width, model.height), camera=model.camera, bits=model.bits) as source:
            for frame in itertools.islice(source, FRAMES_PER_SOURCE):
                if isinstance(frame, InspectError):
                    raise frame
                yield frame
