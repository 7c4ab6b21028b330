"""From labelled pictures to a model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.sources.images import list_images, read_image
from edge_inspect.texture.methods import method_for
from edge_inspect.texture.model import TextureModel
from edge_inspect.texture.settings import MAX_CLASSES, Settings
from edge_inspect.texture.tiles import Tiles, TileSample, grey_picture

Classes = Mapping[str, Iterable[Pixels | Path]]


def train(classes: Classes, method: str = "energy", **chosen: Any) -> TextureModel:
    """Learn from arrays or image files by label. The keywords are the options of `texture train`."""
    settings = Settings.of(method, **chosen)
    return learn(sample_tiles(classes, settings), settings)


def class_folders(folder: Path) -> dict[str, list[Path]]:
    """The images in each subfolder, by its name. Those that systems add for themselves are passed over."""
    try:
        folders = [path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX"))]
    except OSError as error:
        raise InspectError(f"{folder}: cannot read the folder ({error.strerror}). Check its name.") from error
    if len(folders) < 2:
        raise InspectError(f"{folder}: it needs a subfolder of pictures for each class, and at least two classes.")
    return {os.fsencode(path.name).decode(errors="backslashreplace"): list_images(path) for path in folders}


def sample_tiles(classes: Classes, settings: Settings) -> dict[str, Tiles]:
    """In the order of the labels. Only one picture is held at a time."""
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InspectError(f"there must be from 2 to {MAX_CLASSES} classes, not {len(classes)}.")
    if not all(isinstance(label, str) for label in classes):
        raise InspectError("each label must be a string.")
    method, samples = method_for(settings), {}
    for label in sorted(classes):
        sample = TileSample(settings.tile)
        for picture in classes[label]:
            name, pixels = (
                (picture, read_image(picture, settings.bits)) if isinstance(picture, Path) else (label, picture)
            )
            try:
                sample.add(method.prepare(settings, grey_picture(pixels, settings.tile)))
            except InspectError as error:
                raise InspectError(f"{name}: {error}") from error
        if not len(sample.tiles):
            raise InspectError(f"{label}: the class has no picture. Give it at least one.")
        samples[label] = sample.tiles
    return samples


def learn(samples: Mapping[str, Tiles], settings: Settings) -> TextureModel:
    return TextureModel(tuple(samples), settings, method_for(settings).learn(settings, list(samples.values())))
