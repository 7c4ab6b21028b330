"""Files that are whole or are refused: atomic writing, and the checksummed container that holds a model."""

import hashlib
import lzma
import os
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from edge_inspect.errors import InspectError

Stored = TypeVar("Stored")
Built = TypeVar("Built")

MAX_BYTES = 128 << 20
_PIECE_BYTES = 1 << 20
_FILTERS = [{"id": lzma.FILTER_DELTA, "dist": 2}, {"id": lzma.FILTER_LZMA2, "preset": 1}]


def sync_folder(path: Path) -> None:
    """Make a file's new name, or its removal, outlast a power cut."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_atomically(path: Path, content: bytes) -> None:
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    if target.exists() and not target.is_file():
        raise InspectError(f"{path}: this is a folder or a device. Give the name of a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(target.parent)
    except OSError as error:
        raise InspectError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error


def _compressed(content: bytes) -> bytearray:
    """Piece by piece. In one call, a large model would be copied three times."""
    compressor, body = lzma.LZMACompressor(filters=_FILTERS), bytearray()
    for start in range(0, len(content), _PIECE_BYTES):
        body += compressor.compress(content[start : start + _PIECE_BYTES])
    body += compressor.flush()
    return body


@dataclass(frozen=True)
class Container:
    """One kind of model file. docs/model-format.md gives the bytes."""

    magic: bytes  # eight
    version: int  # the newest. Every older one opens too.
    kind: str
    command: str  # that makes one

    @staticmethod
    def version_of(content: bytes) -> int:
        return int.from_bytes(content[8:10], "little")

    def pack(self, stored: object, version: int | None = None) -> bytes:
        body, header = _compressed(msgspec.msgpack.encode(stored)), (version or self.version).to_bytes(2, "little")
        return b"".join([self.magic, header, hashlib.sha256(body).digest(), body])

    def unpack(self, content: bytes, schema: type[Stored], build: Callable[[Stored], Built]) -> Built:
        """`build` raises ValueError where the parts do not fit together."""
        version, digest, body = self.version_of(content), content[10:42], memoryview(content)[42:]
        if content[:8] != self.magic:
            raise InspectError(f"this is no edge-inspect {self.kind}. Make one with `edge-inspect {self.command}`.")
        if version > self.version:
            raise InspectError(f"the model has format {version}, and this release reads {self.version}. Upgrade it.")
        damaged = f"the model is cut short or damaged. Restore a copy, or {self.command.split()[-1]} again."
        if version < 1 or hashlib.sha256(body).digest() != digest:
            raise InspectError(damaged)
        try:
            return build(msgspec.msgpack.decode(lzma.LZMADecompressor().decompress(body, MAX_BYTES), type=schema))
        except (lzma.LZMAError, msgspec.DecodeError, ValueError) as error:
            raise InspectError(damaged) from error

    def load(self, path: str | os.PathLike[str], from_bytes: Callable[[bytes], Built]) -> Built:
        """Every error names the file."""
        try:
            with Path(path).open("rb") as file:
                return from_bytes(file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES)))
        except OSError as error:
            raise InspectError(
                f"{path}: cannot read the model ({error.strerror}). Check the name, or make one with "
                f"`edge-inspect {self.command}`."
            ) from error
        except InspectError as error:
            raise InspectError(f"{path}: {error}") from error
