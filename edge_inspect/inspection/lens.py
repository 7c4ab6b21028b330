"""Marks that stay put in the picture while the cloth moves."""

from edge_inspect.inspection.detection import Detection

CLEAN_VIEWS = 2  # a mark that has not shown for this much travel was wiped off


class LensMarks:
    def __init__(self) -> None:
        self._seen_at_px: dict[Detection, float] = {}

    @property
    def marks(self) -> list[Detection]:
        return list(self._seen_at_px)

    def add(self, mark: Detection, travelled_px: float) -> None:
        self._seen_at_px[mark] = travelled_px

    def explains(self, detection: Detection) -> bool:
        return self._mark_of(detection) is not None

    def sift(self, detections: list[Detection], travelled_px: float, view_px: int) -> list[Detection]:
        """Take in a frame's detections. Returns those that are not on the lens."""
        marks = [self._mark_of(detection) for detection in detections]
        self._seen_at_px |= dict.fromkeys(filter(None, marks), travelled_px)
        wiped_px = travelled_px - CLEAN_VIEWS * view_px
        self._seen_at_px = {mark: seen_px for mark, seen_px in self._seen_at_px.items() if seen_px > wiped_px}
        return [detection for detection, mark in zip(detections, marks, strict=True) if mark is None]

    def _mark_of(self, detection: Detection) -> Detection | None:
        return next((mark for mark in self._seen_at_px if detection.compact and detection.is_where(mark)), None)
