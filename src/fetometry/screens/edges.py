"""The sharp, upright edges on a screen.

The beam blurs tissue from side to side, so a large step between two neighbouring pixels of a row
is nearly always something drawn: a letter, a tick or a caliper.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fetometry.model.geometry import Frame

CELL_PX = 4
"""Four bytes of a mask are tested at once, as one 32-bit number."""
LEAST_STEP_LEVELS = 36
_MOST_SHARP_SHARE = 0.04
"""A screen with more sharp cells than this is grainy, and only larger steps count on it."""
_GRAINY_STEP_LEVELS = (56, 80)


@dataclass(frozen=True, slots=True)
class SharpEdges:
    frame: Frame
    mask: Frame
    """1 where a pixel differs sharply from the next in its row."""
    cells: Frame
    """1 where any of `CELL_PX` pixels of a row is in the mask."""

    @classmethod
    def above(cls, frame: Frame, least_levels: int) -> Self:
        width = (frame.shape[1] - 1) // CELL_PX * CELL_PX
        steps = cv2.absdiff(frame[:, 1 : width + 1], frame[:, :width])
        mask = np.asarray(
            cv2.threshold(steps, least_levels, 1, cv2.THRESH_BINARY, steps)[1], np.uint8
        )
        return cls(frame, mask, (mask.view(np.uint32) != 0).view(np.uint8))

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Those that stand out from this frame's own grain."""
        for least_levels in (LEAST_STEP_LEVELS, *_GRAINY_STEP_LEVELS):
            edges = cls.above(frame, least_levels)
            if cv2.countNonZero(edges.cells) <= _MOST_SHARP_SHARE * edges.cells.size:
                break
        return edges
