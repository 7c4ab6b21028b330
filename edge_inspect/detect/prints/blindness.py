"""Why a frame of a print cannot be judged."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.prints.matching import BLOCK_CELLS, BLOCK_PX, SURE_LIKENESS, Matching
from edge_inspect.detect.prints.placing import NOISE_ENERGY
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.result import Reason
from edge_inspect.kernels.channel import THRESHOLD
from edge_inspect.kernels.warping import KNOWN

DARK_RATIO, GLARE_RATIO = 0.4, 2.2
MAX_MORE_CLIPPED = 0.25  # of the frame
CLEAR_DESIGN_ENERGY = 10 * NOISE_ENERGY
BLURRED_RATIO = 0.6  # of the reference's slopes
MAX_WRONG_SHARE = 0.4
MOTIF_LEVELS = 15  # from the ground's colour
MIN_MOTIF_SHARE = 0.2  # of the frame. One small motif that is wrong is a defect.
SAMPLED_ROWS = 24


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
    blocks_q2, wrong = matching.references[0].every(BLOCK_CELLS, matching.comparison.above(THRESHOLD, BLOCK_PX))
    known = blocks_q2[KNOWN] > 0
    if not known.any():
        return False
    colours, wrong = blocks_q2[:KNOWN, known] / 4, wrong[known]
    motifs = np.abs(colours - np.median(colours, axis=1, keepdims=True)).max(axis=0) > MOTIF_LEVELS
    of_motifs = wrong[motifs].sum() / max(motifs.sum(), MIN_MOTIF_SHARE * len(wrong))
    return bool(max(wrong.mean(), of_motifs) > MAX_WRONG_SHARE)


def _sharpness(frame: View, reference: Reference) -> float:
    """The frame's slopes from cell to cell, as a share of the reference's."""
    step = max(reference.planes_q2.shape[1] // SAMPLED_ROWS, 1)
    theirs_q2 = reference.planes_q2[:, 1:-1:step, 1:-1]
    ours = frame.planes[:, reference.top :: step, reference.left :][:, : theirs_q2.shape[1], : theirs_q2.shape[2]]
    known = np.minimum(theirs_q2[KNOWN], ours[KNOWN]) > 0
    slopes = np.diff(np.array([ours[0], theirs_q2[0]], np.float32)) * (known[:, 1:] & known[:, :-1])
    our_energy, their_energy_q4 = np.sum(slopes**2, axis=(1, 2)) + 1
    return float(4 * np.sqrt(our_energy / their_energy_q4))
