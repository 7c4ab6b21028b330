"""Saved fabrics, by name."""

import itertools
import re
import threading
from pathlib import Path

from edge_inspect.detect.model import Model
from edge_inspect.errors import InspectError
from edge_inspect.files import write_atomically

SUFFIX = ".model"


class FabricStore:
    """A folder of NAME.model files. Without one, what is saved lasts for this run only.

    `first` is the model that the user named, wherever it is. It is written to only if it is in the folder.
    """

    def __init__(self, folder: Path | None = None, first: Path | None = None) -> None:
        self._folder, self._first = folder, first
        self._unsaved: dict[str, Model] = {}
        self._adding = threading.Lock()

    def names(self) -> list[str]:
        paths = [*(self._folder.glob(f"*{SUFFIX}") if self._folder else ()), *([self._first] if self._first else ())]
        return sorted({*self._unsaved, *(path.stem for path in paths)})

    def load(self, name: str) -> Model:
        return self._unsaved[name] if name in self._unsaved else Model.load(self._file(name))

    def content(self, name: str) -> bytes:
        """The model's file as it is. Packing a print again would take seconds, and much memory."""
        try:
            return self._unsaved[name].to_bytes() if name in self._unsaved else self._file(name).read_bytes()
        except OSError as error:
            raise InspectError(f"{name}: cannot read the model ({error.strerror}). Restore a copy.") from error

    def save(self, name: str, model: Model) -> str:
        """Returns the name that it got. A model that is replaced stays as NAME.bak."""
        self.check(name)
        if self._first and name == self._first.stem and not self._holds(self._first):
            name = f"{name} (station)"
        if not self._folder:
            self._unsaved[name] = model
            return name
        path = self._path(name)
        if path.is_file():
            write_atomically(path.with_suffix(".bak"), path.read_bytes())
        model.save(path)
        return name

    def add(self, name: str, model: Model) -> str:
        """As `save`, but nothing is replaced: a name that is taken gets a number."""
        with self._adding:
            taken = {each.casefold() for each in self.names()}
            names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
            return self.save(next(each for each in names if each.casefold() not in taken), model)

    @staticmethod
    def check(name: str) -> None:
        if not name or len(name.encode(errors="replace")) > 200 or re.search(r'^\.|[/\\:*?"<>|\x00-\x1f]', name):
            raise InspectError(f"{name!r} cannot name a fabric's file. Use letters, digits, spaces and dashes.")

    def _file(self, name: str) -> Path:
        if name not in self.names():
            raise InspectError(f"there is no fabric {name!r}. Saved fabrics: {', '.join(self.names()) or 'none'}.")
        return self._first if self._first and name == self._first.stem else self._path(name)

    def _holds(self, path: Path) -> bool:
        return self._folder is not None and path.resolve() == self._path(path.stem).resolve()

    def _path(self, name: str) -> Path:
        assert self._folder
        return self._folder / f"{name}{SUFFIX}"
