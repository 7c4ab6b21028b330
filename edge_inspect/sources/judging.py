"""Putting every frame of several sources to one question, without letting a bad file stop the rest."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels
from edge_inspect.sources.opening import open_source
from edge_inspect.sources.source import Frame, Source

Answer = TypeVar("Answer")


def judge_each(
    addresses: Iterable[str], judge: Callable[[Pixels], Answer], **options: Any
) -> Iterator[tuple[Frame, Answer] | InspectError]:
    """Each frame with its answer, or an error in its place. `options` are those of `open_source`."""
    for address in addresses:
        try:
            with open_source(address, **options) as source:
                yield from _judged(source, judge)
        except InspectError as error:
            yield error


def _judged(source: Source, judge: Callable[[Pixels], Answer]) -> Iterator[tuple[Frame, Answer] | InspectError]:
    for frame in _with_damaged(source):
        if isinstance(frame, InspectError):
            yield frame
            continue
        try:
            yield frame, judge(frame.pixels)
        except InspectError as error:
            yield InspectError(f"{frame.name}: {error}")
            if source.live or frame.time_s is not None:  # the next frame will be no different
                return


def _with_damaged(source: Source) -> Iterator[Frame | InspectError]:
    """Each frame stands alone here, so no other can make up for a damaged one."""
    reported = next_index = 0
    for frame in itertools.chain(source, [None]):
        while reported < source.damaged:
            which = "a frame" if source.live else f"frame {next_index}"
            yield InspectError(f"{source.name}: {which} is damaged, and was not judged. Check the camera's cable.")
            reported, next_index = reported + 1, next_index + 1
        if isinstance(frame, Frame):
            next_index = frame.index + 1
        if frame:
            yield frame
