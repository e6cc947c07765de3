"""Whatever is thin from top to bottom and brighter than its surroundings, as ticks are."""

from functools import cache

import cv2
import numpy as np

from fetometry.model.geometry import Floats, Frame

STRONG_LEVELS, FAINT_LEVELS = 70, 22
"""How much brighter than its surroundings a tick is: on tissue, and on black."""
_ROWS_A_REACH_PX, _LEAST_REACH_PX, _MOST_REACH_PX = 120, 3, 9
_SIDE_REACHES = 3
_SLACK_PX = 2
_BACKGROUND_SHARE = 0.35
"""What is dimmer than this share of a mark's peak does not count towards its centre."""


def reach_px_for(rows: int) -> int:
    """A tick is less than twice this thick."""
    return min(max(round(rows / _ROWS_A_REACH_PX), _LEAST_REACH_PX), _MOST_REACH_PX)


@cache
def _offsets(rows: int, columns: int) -> Floats:
    """The x and y of each pixel of a patch, from its centre."""
    y, x = np.mgrid[-rows : rows + 1, -columns : columns + 1]
    return np.stack([x.ravel(), y.ravel()], 1).astype(float)


class ThinMarks:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.reach_px = reach = reach_px_for(len(frame))
        self.side_px = side = _SIDE_REACHES * reach
        """A tick reaches less than this far to either side of its row."""
        rows, columns = frame.shape
        padded = np.zeros((rows + 4 * reach, columns + 2 * side), np.uint8)
        self.excess = padded[2 * reach : -2 * reach, side:-side]
        """How much brighter each pixel is than those above and below it."""
        around = cv2.max(frame[: -2 * reach], frame[2 * reach :])
        cv2.subtract(frame[reach:-reach], around, self.excess[reach:-reach])
        # This is `sliding_window_view`, whose checks alone would take longer than the above.
        shape = (rows, columns, 4 * reach + 1, 2 * side + 1)
        self._windows = np.ndarray(shape, np.uint8, padded, strides=2 * padded.strides)

    def patches(self, sites: Floats, rows: int, columns: int) -> tuple[Frame, np.ndarray]:
        """The excess so far around each site, and the whole pixel that each patch is centred on."""
        centres = np.rint(sites).astype(int)
        down = slice(2 * self.reach_px - rows, 2 * self.reach_px + rows + 1)
        across = slice(self.side_px - columns, self.side_px + columns + 1)
        return self._windows[centres[:, 1], centres[:, 0], down, across], centres

    def located(self, sites: Floats, is_upright: bool) -> tuple[Floats, Frame]:
        """The centre and the strength of the mark at each site. An upright row's x is known."""
        reach, slack = self.reach_px, 0 if is_upright else _SLACK_PX
        patches, centres = self.patches(sites, reach, slack)
        strengths = patches[:, reach - _SLACK_PX : reach + _SLACK_PX + 1].max((1, 2))
        above_background = patches.reshape(len(sites), -1) - _BACKGROUND_SHARE * strengths[:, None]
        ink = np.maximum(above_background, 1e-6)
        return centres + ink @ _offsets(reach, slack) / ink.sum(1, keepdims=True), strengths
