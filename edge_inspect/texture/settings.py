"""The methods by name, and what can be chosen about them. Light enough for `--help`."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from edge_inspect.errors import InspectError

Transform = Literal["dht", "dst", "dct", "dreft", "droft", "dest", "laws"]
MethodName = Literal["energy", "manian", Transform, "klt", "two-class"]
ClassifierName = Literal["euclidean", "mahalanobis", "bayes", "knn", "leave-one-out"]
METHODS, CLASSIFIERS = get_args(MethodName), get_args(ClassifierName)

MIN_TILE_PX, MAX_TILE_PX = 16, 256
MAX_CLASSES = 255  # a label image has a byte for each pixel

_MANIAN = {"classifier": "euclidean", "patch": 8, "normalisation": 4, "size": 2}
_UNSER = {"classifier": "bayes", "patch": 8, "moments": 2, "flatten": False, "size": 4}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A field is None where the method has no such choice."""

    method: MethodName = "energy"
    tile: Annotated[int, msgspec.Meta(ge=MIN_TILE_PX, le=MAX_TILE_PX)] = 64
    bits: Literal[10, 12, 16] = 16
    classifier: ClassifierName | None = None
    size: int | None = None
    patch: Annotated[int, msgspec.Meta(ge=4, le=MAX_TILE_PX)] | None = None
    normalisation: Literal[0, 1, 2, 3, 4] | None = None
    moments: Literal[2, 3, 4] | None = None
    flatten: bool | None = None

    @classmethod
    def of(cls, method: str = "energy", **chosen: Any) -> Self:
        """Check what was chosen, and fill in the rest as the method's paper has it."""
        chosen = {name: value for name, value in chosen.items() if value is not None}
        usual = {"energy": {}, "manian": _MANIAN}.get(method, _UNSER)
        try:
            settings = msgspec.convert({"method": method, **usual, **chosen}, cls)
        except msgspec.ValidationError as error:
            raise InspectError(f"{error}. See `edge-inspect texture train --help`.") from error
        if idle := sorted(chosen.keys() - {*usual, "tile", "bits"}):
            raise InspectError(f"the method {method} has no {idle[0]} to choose. Leave it out, or name another method.")
        sizes = {"manian": (2, 4, 8), "dht": (2, 4)}.get(method, (2, 3, 4, 5))
        if settings.size not in (None, *sizes):
            raise InspectError(f"the method {method} has no size {settings.size}. Choose from {list(sizes)}.")
        if (settings.patch or 0) > settings.tile:
            raise InspectError(f"a patch of {settings.patch} px does not fit in a tile of {settings.tile} px.")
        return settings


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around imports of libraries that a station does not have."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InspectError(
            f"{purpose} needs {error.name}, which is not installed. Run: pip install 'edge-inspect[{extra}]'"
        ) from error
