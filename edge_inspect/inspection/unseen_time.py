"""How long cloth has been passing unseen."""

RECOVERY_S = 10
TOLERATED_SHARE = 0.05


class UnseenTime:
    """It adds up. Only RECOVERY_S of inspection, with at most TOLERATED_SHARE of it lost, clears it."""

    def __init__(self) -> None:
        self.total_s = self._recovered_s = 0.0

    def add(self, seconds: float, *, seen: bool) -> None:
        if seen:
            self._recovered_s = min(self._recovered_s + seconds, RECOVERY_S)
            self.total_s = 0 if self._recovered_s == RECOVERY_S else self.total_s
        else:
            self._recovered_s = max(self._recovered_s - seconds * (1 / TOLERATED_SHARE - 1), 0)
            self.total_s += seconds
