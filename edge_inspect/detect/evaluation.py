"""How well the verdicts on labelled frames agree with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.result import Result, Verdict

REACH_PX = 24


@dataclass(frozen=True)
class Trial:
    score: int
    defective: bool
    right: bool

    @classmethod
    def of_good(cls, result: Result) -> "Trial":
        return cls(result.score, False, result.verdict == Verdict.GOOD)

    @classmethod
    def of_defect(cls, result: Result, mask: NDArray[np.bool_] | None) -> "Trial":
        """A defect is found when the verdict says so and, given a mask, the peak is near it."""
        x, y = result.peak
        near = np.s_[max(y - REACH_PX, 0) : y + REACH_PX + 1, max(x - REACH_PX, 0) : x + REACH_PX + 1]
        return cls(result.score, True, result.verdict == Verdict.DEFECT and (mask is None or bool(mask[near].any())))


def auroc(trials: Sequence[Trial]) -> float | None:
    """The chance that a defective frame outscores a good one; None without both."""
    good = np.sort([trial.score for trial in trials if not trial.defective])
    bad = [trial.score for trial in trials if trial.defective]
    if not len(good) or not bad:
        return None
    return float(np.mean(np.searchsorted(good, bad, "left") + np.searchsorted(good, bad, "right")) / 2 / len(good))
