"""Finding rows of evenly spaced marks on a screen, upright or along a fan's edge."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fetometry.model.geometry import Floats, Frame

_STRONG, _DOT, _FAINT = 70, 50, 22
"""How much brighter than its surroundings a mark is: on tissue, at its edge, or on black."""
_LEAST_TICKS, _MOST_TICKS = 5, 80
_LEAST_SPAN_SHARE, _LEAST_FOUND_SHARE, _LEAST_CLEAN_SHARE = 0.35, 0.7, 0.5
_MOST_RESIDUAL_PX = 0.9
_COLUMNS_TRIED, _MOST_DOTS = 4, 120
_TURNS = np.arange(12) * np.pi / 6
_RINGS = np.concatenate(
    [radius * np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1) for radius in (1.2, 1.7, 2.4)]
)
_UPPER_SIDES = [(sign * _RINGS[:, 0] > 0.3) & (_RINGS[:, 1] < 0.1) for sign in (-1, 1)]
_SLANT_RANGE_DEG = (4, 62)


@dataclass(frozen=True, slots=True)
class TickRow:
    numbers: np.ndarray
    """Each tick's place in the row. A missing one leaves a gap."""
    points: Floats
    sizes: Floats
    """Two measures of each tick's length. Resampling can upset either, but not both alike."""
    step: tuple[float, float]
    """From one tick to the next, fitted over them all."""
    margin: float
    """Half-width of the step's 95% interval, as a share."""


@cache
def _offsets(rows: int, columns: int) -> Floats:
    """The x and y of each pixel of a patch, from its centre."""
    return np.mgrid[-rows : rows + 1, -columns : columns + 1][::-1].reshape(2, -1).T.astype(float)


class Marks:
    """Whatever in a frame is thin from top to bottom, and brighter than what lies there."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        self._reach = reach = int(np.clip(round(len(frame) / 120), 3, 9))
        self._side = 3 * reach
        self._excess = np.zeros(
            (frame.shape[0] + 4 * reach, frame.shape[1] + 2 * self._side), np.uint8
        )
        self._inner = self._excess[2 * reach : -2 * reach, self._side : -self._side]
        around = cv2.max(frame[: -2 * reach], frame[2 * reach :])
        cv2.subtract(frame[reach:-reach], around, self._inner[reach:-reach])
        self._windows = sliding_window_view(self._excess, (4 * reach + 1, 2 * self._side + 1))

    def _patches(self, sites: Floats, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
        """The marks so far around each site, and the whole pixel that each patch is centred on."""
        centres = np.rint(sites).astype(int)
        down = slice(2 * self._reach - rows, 2 * self._reach + rows + 1)
        across = slice(self._side - columns, self._side + columns + 1)
        return self._windows[centres[:, 1], centres[:, 0], down, across], centres

    def _sites(self, start: Floats, step: Floats) -> tuple[np.ndarray, Floats]:
        rows, columns = self._frame.shape
        numbers = np.arange(-int(start[1] / step[1]), int((rows - 1 - start[1]) / step[1]) + 1)
        sites = start + numbers[:, None] * step
        inside = (sites[:, 0] >= 0) & (sites[:, 0] <= columns - 1)
        return numbers[inside], sites[inside]

    def _located(self, sites: Floats, is_upright: bool) -> tuple[Floats, Floats]:
        """The centre and the strength of the mark at each site."""
        reach, slack = self._reach, 0 if is_upright else 2
        patches, centres = self._patches(sites, reach, slack)
        strengths = patches[:, reach - 2 : reach + 3].max((1, 2))
        ink = np.maximum(patches - 0.35 * strengths[:, None, None], 1e-6).reshape(len(sites), -1)
        return centres + ink @ _offsets(reach, slack) / ink.sum(1, keepdims=True), strengths

    def _fitted(
        self, start: Floats, step: Floats, least: float
    ) -> tuple[np.ndarray, Floats, Floats, float] | None:
        """Follow a row outwards. Gives its ticks' numbers and places, its step and its error."""
        is_upright = not step[0]
        for reach, tolerance_px in ((4, 2.0), (10, 1.7), (_MOST_TICKS, 1.7), (_MOST_TICKS, 1.3)):
            numbers, sites = self._sites(start, step)
            points, strengths = self._located(sites, is_upright)
            kept = (
                (strengths >= least)
                & (np.abs(numbers) <= reach)
                & (np.abs(points - sites).max(1) < tolerance_px)
            )
            if kept.sum() < 3:
                return None
            numbers, points = numbers[kept], points[kept]
            middle = numbers.sum() / len(numbers)
            centred = numbers - middle
            step = centred @ points / (centred @ centred) * (not is_upright, 1)
            start = points.sum(0) / len(points) - middle * step
            if kept.all():
                break
        residuals = points - start - numbers[:, None] * step
        scatter_px = float(np.sqrt((residuals**2).sum() / (len(numbers) - 2)))
        if scatter_px > _MOST_RESIDUAL_PX:
            return None
        # Ticks are drawn on whole pixels, which alone scatters them by 0.29.
        return numbers, points, step, 2 * max(scatter_px, 0.29) / float(np.sqrt(centred @ centred))

    def _sizes_and_cleanness(self, points: Floats) -> tuple[Floats, np.ndarray]:
        """A tick is clean if, on one side at least, little else is there. Letters are not."""
        reach, side = self._reach, self._side
        patches, centres = self._patches(points, 2 * reach, side)
        own = patches[:, 2 * reach - reach // 2 - 1 : 2 * reach + reach // 2 + 2]
        peaks = own[:, :, side - 1 : side + 2].max((1, 2))[:, None, None]
        ink = np.where(own >= 0.3 * peaks, own, 0).astype(np.float32)
        is_ink = ink.max(1) > 0
        is_ink[:, side] = True
        ink *= np.hstack([is_ink[:, side::-1].cumprod(1)[:, :0:-1], is_ink[:, side:].cumprod(1)])[
            :, None
        ]
        x, y = np.clip(centres, 0, np.subtract(self._frame.shape[::-1], 1)).T
        behind = self._frame[y, x].astype(float) - self._inner[y, x]
        # A tick of one grey stands out less on bright tissue.
        headroom = np.maximum((behind + peaks.ravel()).max() - behind, _FAINT)
        is_clutter = patches > peaks // 2
        is_clutter[:, 2 * reach - reach // 2 - 1 : 2 * reach + reach // 2 + 2] = False
        clutter = is_clutter.sum(1)
        is_clean = np.minimum(clutter[:, : side + 2].sum(1), clutter[:, side - 1 :].sum(1)) <= 2
        is_plain = (peaks.ravel() >= _STRONG) | (behind < _FAINT)
        return np.stack([ink.max(1).sum(1), ink.sum((1, 2))]) / headroom, is_clean & is_plain

    def _stands_alone(self, row: TickRow) -> bool:
        """Whether few other marks lie on the black between its ticks, as lines of text would."""
        (x, top), (_, bottom) = np.rint(row.points[[0, -1]]).astype(int).tolist()
        band = np.s_[top:bottom, max(0, x - self._reach) : x + self._reach + 1]
        excess = self._inner[band]
        rows = np.flatnonzero(((excess > _STRONG) & (self._frame[band] - excess < _FAINT)).any(1))
        return bool((np.diff(rows) > 2 * self._reach).sum() <= 1.6 * np.ptp(row.numbers))

    def _row(
        self, start: Floats, step: Floats, least: float, is_known: bool = False
    ) -> TickRow | None:
        if (fitted := self._fitted(start, step, least)) is None:
            return None
        numbers, points, step, error_px = fitted
        places, pitch_px = int(numbers[-1] - numbers[0]) + 1, float(np.hypot(*step))
        if (
            not _LEAST_TICKS <= len(numbers) <= _MOST_TICKS
            or len(numbers) < _LEAST_FOUND_SHARE * places
            or places * pitch_px < _LEAST_SPAN_SHARE * len(self._frame)
        ):
            return None
        sizes, is_clean = self._sizes_and_cleanness(points)
        if (is_clean.mean() < _LEAST_CLEAN_SHARE and not is_known) or np.median(
            sizes[0]
        ) > 1.8 * self._side:
            return None
        return TickRow(numbers, points, sizes, tuple(step.tolist()), error_px / pitch_px)

    def _even_runs(self, first: int, last: int, least: int) -> Iterator[tuple[int, int, float]]:
        """Columns in which several marks follow at even gaps: x, the y of one mark, and the gap."""
        is_mark = cv2.transpose(self._inner[:, first:last]) >= least
        starts = np.flatnonzero(is_mark.ravel()[1:] > is_mark.ravel()[:-1])
        x, y = np.divmod(starts + 1, is_mark.shape[1])
        gaps = np.where(np.diff(x) == 0, np.diff(y), 0)
        is_even = (np.abs(np.diff(gaps)) <= 2) & (gaps[1:] > 2.5 * self._reach)
        at = np.flatnonzero(is_even)
        counts = np.bincount(x[at], minlength=1)
        lengths = np.bincount(x[at], gaps[at], 1)
        merits = np.where(
            (counts >= 2) & (lengths >= 0.1 * len(self._frame)), lengths * np.sqrt(counts), 0
        )
        for _ in range(_COLUMNS_TRIED):
            if not merits[column := int(merits.argmax())]:
                return
            merits[max(0, column - self._reach) : column + self._reach + 1] = 0
            run = at[x[at] == column]
            middle = run[np.argsort(gaps[run], kind="stable")[len(run) // 2]]
            yield first + column, int(y[middle + 1]), float(y[middle + 2] - y[middle]) / 2

    def upright_rows(self, first: int, last: int) -> list[TickRow]:
        """Those between two columns. Where long and short ticks alternate, the finest row."""
        rows: list[TickRow] = []
        for least in (_STRONG, _FAINT) if last > first else ():
            for x, top, gap in self._even_runs(first, last, least):
                if any(abs(row.points[0, 0] - x) < self._side for row in rows):
                    continue
                column = self._inner[top : top + self._reach, x].astype(float)
                start = np.array([x, top + column @ np.arange(len(column)) / column.sum()])
                row = self._row(start, np.array([0, gap]), 0.6 * least)
                if (row := row and self._finest(row)) and self._stands_alone(row):
                    rows.append(row)
            if rows:
                break
        return rows

    def _finest(self, row: TickRow) -> TickRow | None:
        """Short ticks may lie between these, a little to one side, and fainter."""
        half = np.array(row.step) / 2
        if half[1] <= 2.5 * self._reach:
            return row
        sites = np.concatenate([row.points[:-1] + share * half for share in (1, 0.5)])
        strengths = self._patches(sites, 1, self._reach)[0].max(1).reshape(2, len(sites) // 2, -1)
        between, elsewhere = np.sort(strengths, 1)[:, (len(sites) // 2 - 1) // 2].astype(int)
        if between.max() < 2.5 * elsewhere.max() + 12:
            return row
        start = row.points[len(row.points) // 2] + (int(between.argmax()) - self._reach, 0)
        return self._row(start, half, 0.4 * min(between.max(), 2 * _FAINT), is_known=True)

    def _dots(self) -> Floats:
        """Small marks that stand alone, with darkness to their left or to their right."""
        reach, frame = self._reach, self._frame
        beside = cv2.max(frame[:, : -2 * reach], frame[:, 2 * reach :])
        is_mark = (
            cv2.min(cv2.subtract(frame[:, reach:-reach], beside), self._inner[:, reach:-reach])
            >= _DOT
        )
        flat, width = is_mark.ravel(), is_mark.shape[1]
        at = np.flatnonzero(flat)
        corners = at[~flat[at[:, None] - (1, width - 1, width, width + 1)].any(1)][
            : 20 * _MOST_DOTS
        ]
        y, x = np.divmod(corners, width)
        points = np.stack([x + reach, y], 1)
        around = np.clip(
            points[:, None] + np.rint(reach * _RINGS).astype(int),
            0,
            (frame.shape[1] - 1, len(frame) - 1),
        )
        greys = frame[around[..., 1], around[..., 0]]
        is_alone = (greys > 0.8 * frame[y, x + reach][:, None]).sum(1) <= 1
        darkest_side = np.minimum(*(greys[:, side].max(1) for side in _UPPER_SIDES))
        points = points[is_alone & (darkest_side < _FAINT)][:_MOST_DOTS]
        return self._located(points.astype(float), is_upright=False)[0] if len(points) else points

    def slanted_row(self) -> TickRow | None:
        dots = self._dots()
        if len(dots) < _LEAST_TICKS:
            return None
        places = (dots[:, 0] + 1j * dots[:, 1]).astype(np.complex64)
        steps = places - places[:, None]
        slant_deg = np.degrees(np.arctan2(np.abs(steps.real), steps.imag))
        lengths = np.abs(steps)
        is_step = (slant_deg > _SLANT_RANGE_DEG[0]) & (slant_deg < _SLANT_RANGE_DEG[1])
        first, second = np.nonzero(
            is_step & (lengths > 3 * self._reach) & (lengths < len(self._frame) / 6)
        )
        is_dot = np.zeros(np.array(self._frame.shape) // 2 + 3, bool)
        for shift_x, shift_y in np.ndindex(3, 3):
            is_dot[
                (dots[:, 1] / 2 + shift_y).astype(int), (dots[:, 0] / 2 + shift_x).astype(int)
            ] = True
        onward = places[first, None] + steps[first, second][:, None] * np.array([-2, -1, 2, 3])
        x, y = (
            np.clip(a / 2 + 1, 0, n - 1).astype(int)
            for a, n in zip((onward.real, onward.imag), is_dot.shape[::-1], strict=True)
        )
        hits = is_dot[y, x].sum(1)
        for pair in np.lexsort((lengths[first, second], -hits))[:2]:
            start, step = dots[first[pair]], dots[second[pair]] - dots[first[pair]]
            if hits[pair] >= 2 and (row := self._row(start, step, _FAINT)):
                return row
        return None
