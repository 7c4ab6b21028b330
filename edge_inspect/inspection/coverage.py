"""Which of one roll's cloth was seen, and with what."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from edge_inspect.core.events import Conditions, Gap, Reinspected, Rescaling, Stretch
from edge_inspect.core.units import Span, apart, size, without

MIN_GAP_PX = 4  # less is the error of the measured travel
REMEMBERED_GAPS = 64


class Coverage:
    """The roll is its stretches, end to end. Each part of it was either seen or has been reported as a gap."""

    def __init__(self, stretches: Sequence[Stretch] = (), estimated_mm: float = 0) -> None:
        self.stretches, self.estimated_mm = list(stretches), estimated_mm
        self._gaps: list[Span] = []

    @property
    def span(self) -> Span:
        return (self.stretches[0].start_mm, self.stretches[-1].end_mm) if self.stretches else (0, 0)

    @property
    def fabric(self) -> str:
        """The one that inspected the most."""
        seen_mm: Counter[str] = Counter()
        for stretch in self.stretches:
            seen_mm[stretch.conditions.fabric] += math.ceil(stretch.seen_mm)
        return next((name for name, length in seen_mm.most_common(1) if length), "")

    @property
    def width_mm(self) -> float:
        seen_mm = sum(stretch.seen_mm for stretch in self.stretches)
        return sum(stretch.seen_mm * stretch.width_mm for stretch in self.stretches) / seen_mm if seen_mm else 0

    def pass_over(self, span: Span, conditions: Conditions, reason: str) -> list[Gap]:
        """The roll is now known to reach this far, and what that adds to it was not seen."""
        added = [
            part for part in self._grow(span, conditions) if size(part) >= MIN_GAP_PX * (conditions.mm_per_px or 1)
        ]
        if added:
            self._gaps = [*self._gaps, *added][-REMEMBERED_GAPS:]
        return [Gap(*part, reason) for part in added]

    def see(self, span: Span, width_mm: float, conditions: Conditions, reason: str) -> list[Gap | Reinspected]:
        """This span was inspected. `reason` is why the cloth that leads up to it, if any, was not."""
        events: list[Gap | Reinspected] = [*self.pass_over((span[1], span[0]), conditions, reason)]
        self._grow(span, conditions, width_mm)
        if any(apart(gap, span) < 0 for gap in self._gaps):
            self._gaps = [part for gap in self._gaps for part in without(gap, span)]
            events.append(Reinspected(*span))
        return events

    def set_width(self, width_mm: float) -> None:
        """The first frames were measured across the wrong axis."""
        self.stretches = [replace(stretch, width_mm=width_mm) for stretch in self.stretches]

    def rescale(self, corrected: Callable[[Conditions], Conditions], *, moves_places: bool) -> Rescaling:
        """`corrected` gives each stretch its new scale."""
        old, new = self.stretches, [corrected(stretch.conditions) for stretch in self.stretches]
        bounds = [-math.inf, *(stretch.end_mm for stretch in old[:-1]), math.inf]
        scales = [(stretch.conditions.mm_per_px, each.mm_per_px or 1) for stretch, each in zip(old, new, strict=True)]
        rescaling = Rescaling(tuple(((bounds[i], bounds[i + 1]), *pair) for i, pair in enumerate(scales)), moves_places)
        length_mm, place, self.stretches = size(self.span), rescaling.place, []
        for stretch, conditions, (before, after) in zip(old, new, scales, strict=True):
            factor, span = after / (before or 1), (place(stretch.start_mm), place(stretch.end_mm))
            seen_mm = stretch.seen_mm * (factor if moves_places else 1)
            self.stretches.append(Stretch(*span, conditions, seen_mm, stretch.width_mm * factor))
        self._gaps = [(place(start), place(end)) for start, end in self._gaps]
        self.estimated_mm *= size(self.span) / length_mm if length_mm else 1
        return rescaling

    def _grow(self, span: Span, conditions: Conditions, width_mm: float | None = None) -> list[Span]:
        """Returns what was added at either end. With a width, it was seen."""
        added = []
        if span[0] < (start_mm := self.span[0]):
            added.append((span[0], start_mm))
            self.stretches[:1] = reversed(_joined(self.stretches[:1], added[-1], conditions, width_mm))
        if span[1] > (end_mm := self.span[1]):
            added.append((end_mm, span[1]))
            self.stretches[-1:] = _joined(self.stretches[-1:], added[-1], conditions, width_mm)
        return added


def _joined(outermost: list[Stretch], part: Span, conditions: Conditions, width_mm: float | None) -> list[Stretch]:
    """The outermost stretch, if there is one, with a new part beyond it."""
    seen_mm = 0 if width_mm is None else size(part)
    if not outermost or outermost[0].conditions != conditions:
        return [*outermost, Stretch(*part, conditions, seen_mm, width_mm or 0)]
    (it,) = outermost
    total_mm = it.seen_mm + seen_mm
    width_mm = it.width_mm if width_mm is None else it.width_mm + (width_mm - it.width_mm) * seen_mm / total_mm
    return [Stretch(min(it.start_mm, part[0]), max(it.end_mm, part[1]), conditions, total_mm, width_mm)]
