"""Counting an industrial camera's frames by their ids, so that those which never came are counted too."""

ID_CYCLE = 65535  # GigE Vision's short ids skip 0. Longer ids give the same steps.
MAX_STEP = 10_000


class FrameCount:
    """`index` is the place of the latest frame among all that the camera took. `lost` of them did not come whole."""

    def __init__(self) -> None:
        self.index, self.lost = -1, 0
        self._last_id: int | None = None
        self._incomplete = 0

    def add_incomplete(self) -> None:
        """Its id tells nothing: that is in the first packet, which may be the lost one."""
        self.index, self.lost, self._incomplete = self.index + 1, self.lost + 1, self._incomplete + 1

    def add_whole(self, frame_id: int) -> bool:
        """False if the id does not lie ahead of the last. The picture may then be an old one, and counts as lost."""
        step = 1 if self._last_id is None else (frame_id - self._last_id) % ID_CYCLE
        ahead = 0 < step <= MAX_STEP
        never_came = max(step - 1 - self._incomplete, 0) if ahead else 0
        self.index += never_came + 1
        self.lost += never_came + (not ahead)
        self._last_id, self._incomplete = frame_id, 0
        return ahead
