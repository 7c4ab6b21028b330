"""Why a frame of a print cannot be judged."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.prints.matching import SURE_LIKENESS, Matching
from edge_inspect.detect.prints.placing import NOISE_ENERGY
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Reason
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.planes import BLANK
from edge_inspect.kernels.prints import SAMPLED_ROWS, slope_energies
from edge_inspect.kernels.warping import BLOCK_CELLS

DARK_RATIO, GLARE_RATIO = 0.4, 2.2
MAX_MORE_CLIPPED = 0.25  # of the frame
CLEAR_DESIGN_ENERGY = 10 * NOISE_ENERGY
BLURRED_RATIO = 0.6  # of the reference's slopes
MAX_WRONG_SHARE = 0.4
MOTIF_LEVELS = 15  # from the ground's colour
MIN_MOTIF_SHARE = 0.2  # of the frame. One small motif that is wrong is a defect.


def blindness(matching: Matching, views: Sequence[View]) -> Reason | None:
    """`views` are all of the design's."""
    frame, references = matching.frame, matching.references
    if reason := _poor_light(matching, [reference.view for reference in references] or views):
        return reason
    if any(_sharpness(frame, reference) > BLURRED_RATIO for reference in references):
        return Reason.ANOTHER_CLOTH if _is_another_colourway(matching) else None
    threads = np.mean(np.diff(frame.planes[0, :: frame.shape[0] // SAMPLED_ROWS].astype(np.float32)) ** 2)
    if threads + matching.thumbnail.energy < NOISE_ENERGY:
        return Reason.NO_CLOTH
    return Reason.OUT_OF_FOCUS if references or matching.fits_when_small else Reason.ANOTHER_CLOTH


def _poor_light(matching: Matching, likes: Sequence[View]) -> Reason | None:
    frame = matching.frame
    if frame.clipped > MAX_MORE_CLIPPED + max(view.clipped for view in likes):
        return Reason.GLARE
    placed = matching.references or any(place.likeness > SURE_LIKENESS for place in matching.places)
    if not placed and matching.thumbnail.energy > CLEAR_DESIGN_ENERGY:
        return None  # it is another design that is darker or brighter
    if frame.brightness < DARK_RATIO * min(view.brightness for view in likes):
        return Reason.DARK
    return Reason.GLARE if frame.brightness > GLARE_RATIO * max(view.brightness for view in likes) else None


def _is_another_colourway(matching: Matching) -> bool:
    """Much of the frame is wrong, or many of its motifs are."""
    if matching.comparison.peak[0] < THRESHOLD:
        return False
    blocks_q2, wrong = matching.references[0].every(BLOCK_CELLS, matching.comparison.doubtful(THRESHOLD))
    known = blocks_q2[0] > BLANK
    if not known.any():
        return False
    colours, wrong = blocks_q2[:, known] / 4, wrong[known]
    motifs = np.abs(colours - np.median(colours, axis=1, keepdims=True)).max(axis=0) > MOTIF_LEVELS
    of_motifs = wrong[motifs].sum() / max(motifs.sum(), MIN_MOTIF_SHARE * len(wrong))
    return bool(max(wrong.mean(), of_motifs) > MAX_WRONG_SHARE)


def _sharpness(frame: View, reference: Reference) -> float:
    """The frame's slopes from cell to cell, as a share of the reference's."""
    ours, theirs = slope_energies(frame.planes, reference.planes_q2, reference.top, reference.left)
    return float(((ours + 16) / (theirs + 1)) ** 0.5)
