"""Writing files so that a power cut leaves the old one or the new one, never a part."""

import os
import uuid
from pathlib import Path

from edge_inspect.errors import InspectError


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
        if os.name == "posix":
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise InspectError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error
