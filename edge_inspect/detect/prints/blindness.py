"""Why a frame of a print cannot be judged."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.prints.matching import BLOCK_CELLS, BLOCK_PX, Matching
from edge_inspect.detect.prints.placing import NOISE_ENERGY
from edge_inspect.detect.prints.reference import Part
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Reason
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.prints import KNOWN

DARK_RATIO, GLARE_RATIO = 0.4, 2.2
MAX_MORE_CLIPPED = 0.25  # of the frame
BLURRED_RATIO = 0.6  # of the reference's slopes
MAX_WRONG_SHARE = 0.5
MOTIF_LEVELS = 15  # from the ground's colour
MIN_MOTIF_SHARE = 0.1  # of the frame. One small motif that is wrong is a defect.
ROW_STEP = 8


def blindness(matching: Matching, views: Sequence[View]) -> Reason | None:
    """`views` are all of the design's."""
    frame = matching.frame
    likes = [reference.view for reference in matching.references] or views
    if frame.brightness < DARK_RATIO * min(view.brightness for view in likes):
        return Reason.DARK
    too_bright = frame.brightness > GLARE_RATIO * max(view.brightness for view in likes)
    if too_bright or frame.clipped > MAX_MORE_CLIPPED + max(view.clipped for view in likes):
        return Reason.GLARE
    if matching.parts and any(_sharpness(frame, part) > BLURRED_RATIO for part in matching.parts):
        return Reason.ANOTHER_CLOTH if _is_another_colourway(matching) else None
    if (
        np.mean(np.diff(frame.cells[::ROW_STEP, :, 0].astype(np.float32)) ** 2) + matching.thumbnail.energy
        < NOISE_ENERGY
    ):
        return Reason.NO_CLOTH
    return Reason.OUT_OF_FOCUS if matching.parts or matching.fits_when_small else Reason.ANOTHER_CLOTH


def _is_another_colourway(matching: Matching) -> bool:
    """Most of the frame is wrong, or most of its motifs are."""
    if matching.comparison.peak[0] < THRESHOLD:
        return False
    part = matching.parts[0]
    blocks = part.planes[:, 1:-1:BLOCK_CELLS, 1:-1:BLOCK_CELLS]
    wrong = matching.comparison.above(THRESHOLD, BLOCK_PX)[part.top // BLOCK_CELLS :, part.left // BLOCK_CELLS :]
    known = blocks[KNOWN] == 255
    colours, wrong = blocks[:KNOWN, known], wrong[: len(known), : known.shape[1]][known]
    motifs = np.abs(colours - np.median(colours, axis=1, keepdims=True)).max(axis=0) > MOTIF_LEVELS
    return bool(
        max(wrong.mean(), wrong[motifs].sum() / max(motifs.sum(), MIN_MOTIF_SHARE * len(wrong))) > MAX_WRONG_SHARE
    )


def _sharpness(frame: View, part: Part) -> float:
    """The frame's slopes from cell to cell, as a share of the reference's."""
    theirs = part.planes[:, 1:-1:ROW_STEP, 1:-1]
    ours = frame.cells[part.top :: ROW_STEP, part.left :][: theirs.shape[1], : theirs.shape[2]]
    known = np.minimum(theirs[KNOWN], ours[..., KNOWN]) == 255
    both = known[:, 1:] & known[:, :-1]
    energies = [np.sum(np.diff(tone.astype(np.float32))[both] ** 2) + 1 for tone in (ours[..., 0], theirs[0])]
    return float(np.sqrt(energies[0] / energies[1]))
