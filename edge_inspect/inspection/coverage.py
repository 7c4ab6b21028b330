"""Which of a roll's cloth was seen."""

from edge_inspect.core.events import Gap, Reinspected

SMALLEST_GAP_PX = 4
REMEMBERED_GAPS = 64


class Coverage:
    def __init__(self, start_px: int = 0, end_px: int = 0) -> None:
        self.start_px, self.end_px = start_px, end_px
        self._gaps: list[tuple[int, int]] = []

    def reach(self, first: int, last: int, reason: str) -> list[Gap]:
        """The roll is now known to reach this far, and what that adds to it was not seen."""
        spans = [(first, self.start_px), (self.end_px, last)]
        self.start_px, self.end_px = min(first, self.start_px), max(last, self.end_px)
        spans = [(low, high) for low, high in spans if high - low >= SMALLEST_GAP_PX]
        if spans:
            self._gaps = [*self._gaps, *spans][-REMEMBERED_GAPS:]
        return [Gap(low, high, reason) for low, high in spans]

    def see(self, first: int, last: int, reason: str) -> list[Gap | Reinspected]:
        """This stretch was inspected. `reason` is why the cloth that leads up to it, if any, was not."""
        events: list[Gap | Reinspected] = [*self.reach(last, first, reason)]
        self.start_px, self.end_px = min(first, self.start_px), max(last, self.end_px)
        if any(low < last and first < high for low, high in self._gaps):
            parts = [part for low, high in self._gaps for part in ((low, min(high, first)), (max(low, last), high))]
            self._gaps = [(low, high) for low, high in parts if low < high]
            events.append(Reinspected(first, last))
        return events
