"""Telling a large stain from the shadow that passes over it, by an edge that keeps its place on the cloth.

Only an edge across the travel can tell. One along it may belong to a shadow that has come to rest.
"""

from dataclasses import replace

import cv2
import numpy as np

from edge_inspect.detect.result import Box, Defect, Kind
from edge_inspect.inspection.hold import DECISIVE_TRAVEL_PX
from edge_inspect.inspection.judgement import Judgement
from edge_inspect.inspection.light.overlap import PlacedFrame, shared
from edge_inspect.inspection.light.tones import CELL_PX, UsualTone, of_shared_cloth
from edge_inspect.kernels.channel import THRESHOLD

MAX_SLIDE_PX = 3  # over the cloth, between the two frames
MIN_SLOPE = 0.003  # of the log tone, in a pixel
USUAL_SLOPES = 14  # the steepest blotch of good cloth has up to 12 times its usual slope
MIN_EDGE = np.ones((2, 4), np.uint8)  # in cells, along and across the travel
ALIKE_SHARE = 0.3  # the two frames' slopes differ by less than this


def with_cloth_edges(seen: Judgement, earlier: list[PlacedFrame], frame: PlacedFrame, usual: UsualTone) -> Judgement:
    """A mark that has such an edge is no light. If the evening has wiped the mark out, the edge stands for it."""
    far = [it for it in earlier if abs(frame.view.position - it.view.position) >= DECISIVE_TRAVEL_PX]
    if seen.result.reason or not (far and usual.plain):
        return seen
    edges, defects = _steady_edges(far[-1], frame, usual), list(seen.result.defects)
    for edge in edges:
        wiped_out = seen.light_changes and not any(it.box.overlaps(edge) for it in seen.result.defects)
        if wiped_out and (score := seen.score_in(edge)) >= THRESHOLD:
            defects.append(Defect(*edge, score, Kind.AREA))
    edged = [it for it in defects if any(map(it.box.overlaps, edges))]
    return replace(seen.with_defects(defects), edged=edged) if edged else seen


def _steady_edges(earlier: PlacedFrame, frame: PlacedFrame, usual: UsualTone) -> list[Box]:
    then, now = of_shared_cloth(earlier, frame, usual)
    along_x = frame.view.direction.along_x
    slope_then, slope = (np.gradient(it, CELL_PX, axis=int(along_x)) for it in (then, now))
    steep = np.abs(slope) > max(MIN_SLOPE, USUAL_SLOPES * usual.slope)
    alike = np.abs(slope - slope_then) < ALIKE_SHARE * np.abs(slope)
    unmoved = np.abs(now - then) < MAX_SLIDE_PX * np.abs(slope)
    steady = (steep & alike & unmoved).astype(np.uint8)
    steady = np.asarray(cv2.morphologyEx(steady, cv2.MORPH_OPEN, MIN_EDGE.T if along_x else MIN_EDGE), np.uint8)
    rows, columns = shared(earlier, frame)[1]
    boxes = CELL_PX * cv2.connectedComponentsWithStats(steady)[2][1:, :4] + (columns.start, rows.start, 0, 0)
    return [Box(*box) for box in boxes.tolist()]
