"""Why a frame of a print cannot be judged."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.prints.matching import BLOCK_CELLS, Matching
from edge_inspect.detect.prints.placing import NOISE_ENERGY
from edge_inspect.detect.prints.reference import Part
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Reason
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.prints import KNOWN

DARK_RATIO, GLARE_RATIO = 0.4, 2.2
MAX_MORE_CLIPPED = 0.25  # of the frame
BLURRED_RATIO = 0.6  # of the reference's slopes
MAX_UNLIKE_SHARE = 0.4  # of the frame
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
        unlike = matching.comparison.above(THRESHOLD, BLOCK_CELLS).mean()
        return Reason.ANOTHER_CLOTH if unlike > MAX_UNLIKE_SHARE * (1 - matching.unseen_share) else None
    if matching.thumbnail.energy < NOISE_ENERGY:
        return Reason.NO_CLOTH
    return Reason.OUT_OF_FOCUS if matching.parts or matching.fits_when_small else Reason.ANOTHER_CLOTH


def _sharpness(frame: View, part: Part) -> float:
    """The frame's slopes from cell to cell, as a share of the reference's."""
    theirs = part.planes[:, 1:-1:ROW_STEP, 1:-1]
    ours = frame.cells[part.top :: ROW_STEP, part.left :][: theirs.shape[1], : theirs.shape[2]]
    known = np.minimum(theirs[KNOWN], ours[..., KNOWN]) == 255
    both = known[:, 1:] & known[:, :-1]
    energies = [np.sum(np.diff(tone.astype(np.float32))[both] ** 2) + 1 for tone in (ours[..., 0], theirs[0])]
    return float(np.sqrt(energies[0] / energies[1]))
