"""A folder of Brodatz textures."""

import re
from collections.abc import Iterable
from pathlib import Path

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels, grey
from edge_inspect.sources.images import list_images, read_image

MIN_PX = 512


def read_album(folder: Path, needed: Iterable[int], welcome: Iterable[int] = ()) -> dict[int, Pixels]:
    """Grey pictures by their number in the album, from files named like D4.png or d004.tif."""
    paths: dict[int, Path] = {}
    for path in list_images(folder):
        if (name := re.fullmatch(r"[dD][-_ ]?(\d+)", path.stem)) and paths.setdefault(int(name[1]), path) != path:
            raise InspectError(f"{folder}: {paths[int(name[1])].name} and {path.name} are one texture. Remove one.")
    if missing := sorted(set(needed) - paths.keys()):
        raise InspectError(f"{folder}: it lacks {names(missing, ', ')}. Add them, named like D{missing[0]}.png.")
    album = {number: grey(read_image(paths[number])) for number in sorted({*needed, *welcome} & paths.keys())}
    for number, picture in album.items():
        if min(picture.shape) < MIN_PX:
            raise InspectError(f"{paths[number]}: the scan must be at least {MIN_PX} px a side. Use a larger one.")
    return album


def names(numbers: Iterable[int], separator: str = " ") -> str:
    return separator.join(f"D{number}" for number in numbers)
