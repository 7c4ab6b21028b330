"""The three files of an export, and the memory that it needs."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from edge_inspect.detect.inspector import Inspector
from edge_inspect.detect.model import Model
from edge_inspect.errors import InspectError
from edge_inspect.files import write_atomically
from edge_inspect.firmware import entries, vectors
from edge_inspect.firmware.compiler import compile_object
from edge_inspect.firmware.layout import lay_out
from edge_inspect.firmware.rendering import render
from edge_inspect.firmware.targets import Target
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.sources.source import Frame


@dataclass(frozen=True)
class Export:
    files: dict[str, bytes]
    flash: dict[str, int]
    """Bytes, by what they hold."""
    ram: dict[str, int]
    vector_count: int

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            write_atomically(folder / name, content)


def export_model(
    model: Model,
    target: Target,
    *,
    sensitivity: float = 1,
    frames: Iterable[Frame] = (),
    most_flash_bytes: int | None = None,
    most_ram_bytes: int | None = None,
) -> Export:
    """`frames` become test vectors, ahead of some made-up ones."""
    if model.design:
        raise InspectError(
            "the model is of a print, which needs more memory than a microcontroller has. Only weaves can be exported."
        )
    if missing := model.feature_bank().missing:
        raise InspectError(f"the model cannot be exported whole: it has no {missing[0]} table. Calibrate again.")
    inspector = Inspector(model, sensitivity=sensitivity)
    layout = lay_out(model, sensitivity, target.lanes)
    ram = {"frame": layout.frame_bytes, "workspace": 4 * layout.workspace_words}
    _check_fit("RAM", ram, most_ram_bytes)  # before the slow part
    tests = [_named_vector(inspector, frame) for frame in frames]
    tests += [vectors.vector(inspector, pixels) for pixels in vectors.made_up_frames(model)]

    # The header and the object share this in a symbol's name, so a pair from two exports does not link.
    identity = zlib.crc32(b"".join(part.tobytes() for part in (layout.steps, layout.planes, layout.constants)))
    symbol = f"edge_inspect_{identity:08x}"
    compiled = compile_object(layout, target, symbol)
    flash = {"code": compiled.code_bytes, "model": layout.constants.nbytes}
    ram |= {"stack": compiled.stack_bytes} if compiled.stack_bytes else {}
    _check_fit("flash", flash, most_flash_bytes)
    _check_fit("RAM", ram, most_ram_bytes)

    header = render(
        "edge_inspect.h",
        target=target,
        identity=identity,
        symbol=symbol,
        sensitivity=sensitivity,
        layout=layout,
        stack_bytes=compiled.stack_bytes,
        threshold=THRESHOLD,
        verdicts=entries.VERDICTS,
        reasons=entries.REASONS,
        fields=entries.RESULT_FIELDS,
    )
    files = {
        "edge_inspect.o": compiled.content,
        "edge_inspect.h": header.encode(),
        "vectors.bin": vectors.vectors_file(identity, tests),
    }
    return Export(files, flash, ram, len(tests))


def _named_vector(inspector: Inspector, frame: Frame) -> bytes:
    try:
        return vectors.vector(inspector, frame.pixels)
    except InspectError as error:
        raise InspectError(f"{frame.name}: {error}") from error


def _check_fit(memory: str, parts: dict[str, int], most_bytes: int | None) -> None:
    if most_bytes is not None and (needed := sum(parts.values())) > most_bytes:
        raise InspectError(
            f"the model needs at least {needed:,} bytes of {memory}, and may take {most_bytes:,}. "
            "Calibrate on smaller or grey frames, or choose a larger part."
        )
