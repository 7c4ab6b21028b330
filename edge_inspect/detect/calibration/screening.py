"""Keeping poor frames and faulty places out of a calibration, or refusing a sample that has too many."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_inspect.detect.calibration import quality
from edge_inspect.detect.calibration.faults import Faults, find_faults
from edge_inspect.detect.calibration.fitting import fit_halves, read_held_out
from edge_inspect.detect.calibration.inpainting import MARGIN_PX, inpainted
from edge_inspect.detect.calibration.report import LeftOut
from edge_inspect.detect.calibration.sample import Kept
from edge_inspect.detect.calibration.thresholds import Readings
from edge_inspect.detect.model import Model
from edge_inspect.detect.picture import ImageProblem
from edge_inspect.detect.result import Box
from edge_inspect.errors import InspectError
from edge_inspect.frames import Pixels

MAX_POOR_SHARE = 0.3
MAX_FAULTY_SHARE = 0.5  # of the frames. Beyond it, nothing says which of them are the good ones.
RARE_SHARE = 0.25
MIN_FRAMES_LEFT = 5
CLEAR_SCORE = 1.5  # below it, a fault may be the top of the cloth's own range
ROUNDS = 3  # a gross fault hides fainter ones until it is out


class Screened(NamedTuple):
    frames: list[Pixels]
    left_out: list[LeftOut]
    halves: Sequence[tuple[Model, Sequence[Pixels]]]
    held_out: Readings


@dataclass(eq=False)
class _Candidate:
    kept: Kept
    pixels: Pixels | None
    """Inpainted; None once the whole frame is out."""
    places: list[Box] = field(default_factory=list)
    why: str = ""
    clearly: bool = False

    def leave_out(self, faults: Faults) -> None:
        assert self.pixels is not None
        seam_shows = any(new.overlaps(old.grown(MARGIN_PX)) for new in faults.places for old in self.places)
        self.pixels = None if seam_shows else inpainted(self.pixels, faults.places)
        self.places = [] if self.pixels is None else self.places + faults.places
        self.why = "holds a defect" if faults.places else "unlike the other frames"
        self.clearly |= faults.score > CLEAR_SCORE


def without_poor(
    draft: Model, kept: list[Kept], only: Collection[ImageProblem] = tuple(ImageProblem)
) -> tuple[list[Kept], list[LeftOut]]:
    problems = [each if each in only else None for each in quality.problems(draft, [frame.pixels for frame in kept])]
    poor = [(frame, problem) for frame, problem in zip(kept, problems, strict=True) if problem]
    if len(poor) > MAX_POOR_SHARE * len(kept):
        worst = Counter(problem for _, problem in poor).most_common(1)[0][0]
        name = next(frame.name for frame, problem in poor if problem is worst)
        raise InspectError(f"{name} and frames like it are {worst.value[0]}. {worst.value[1]}")
    sound = [frame for frame, problem in zip(kept, problems, strict=True) if not problem]
    return sound, [LeftOut(frame.name, frame.pixels, problem.value[0]) for frame, problem in poor]


def without_faults(draft: Model, kept: Sequence[Kept]) -> Screened:
    candidates = [_Candidate(frame, frame.pixels) for frame in kept]
    for number in range(ROUNDS + 1):
        present = [each for each in candidates if each.pixels is not None]
        frames = [each.pixels for each in present if each.pixels is not None]
        if len(frames) < max(MIN_FRAMES_LEFT, (1 - MAX_FAULTY_SHARE) * len(kept)):
            break
        halves = fit_halves(draft, frames)
        held_out = read_held_out(halves)
        faults = find_faults(halves, held_out) if number < ROUNDS else {}
        if len({each for each in candidates if each.why} | {present[i] for i in faults}) <= RARE_SHARE * len(kept):
            # Cutting the top off the cloth's own range, again and again, would leave the thresholds too low.
            least = [CLEAR_SCORE if number and not each.places else 1 for each in present]
            faults = {i: f for i, f in faults.items() if f.lenient_score > least[i] or f.score > CLEAR_SCORE}
        if not faults:
            left_out = [LeftOut(c.kept.name, c.kept.pixels, c.why, tuple(c.places)) for c in candidates if c.why]
            return Screened(frames, left_out, halves, held_out)
        for i, found in faults.items():
            present[i].leave_out(found)
        if sum(each.clearly for each in candidates) > MAX_FAULTY_SHARE * len(kept):
            break
    raise InspectError(_too_faulty(candidates))


def _too_faulty(candidates: Sequence[_Candidate]) -> str:
    faulty = [each for each in candidates if each.why]
    first = next((each for each in faulty if each.clearly), faulty[0])
    place = f" at {first.places[0].x},{first.places[0].y}" if first.places else ""
    return (
        f"the cloth is too faulty: {len(faulty)} of {len(candidates)} frames hold defects or are unlike the others, "
        f"such as {first.kept.name}{place}. Calibrate on better cloth of one kind."
    )
