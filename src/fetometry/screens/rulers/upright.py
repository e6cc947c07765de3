"""Finding upright rulers, in a strip at the side of a scan."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.screens.rulers.thin_marks import FAINT_LEVELS, STRONG_LEVELS, ThinMarks
from fetometry.screens.rulers.tick_rows import TickRow, tick_row

_COLUMNS_TRIED = 4
_LEAST_MARKS, _LEAST_EVEN_GAPS = 4, 2
_EVEN_PX = 2
_LEAST_PITCH_REACHES = 2.5
_LEAST_RUN_SHARE = 0.1
_FOLLOWED_SHARE = 0.6
"""Once a row is found, ticks this much fainter than its first are followed too."""
_MOST_MARKS_A_PLACE = 1.6
_FINER_RATIO, _FINER_LEVELS = 2.5, 12
_FINER_FOLLOWED_SHARE = 0.4


@dataclass(frozen=True, slots=True)
class _EvenRun:
    x: int
    top: int
    """Of one of its marks."""
    gap_px: float


def _even_runs(marks: ThinMarks, first: int, last: int, least_levels: int) -> Iterator[_EvenRun]:
    """The columns in which several marks follow at even gaps, the most promising first."""
    rows = len(marks.frame)
    is_mark = cv2.transpose(marks.excess[:, first:last]).ravel() >= least_levels
    starts = (is_mark[1:] > is_mark[:-1]).nonzero()[0]
    if len(starts) < _LEAST_MARKS:
        return
    x, y = np.divmod(starts + 1, rows)
    gaps = np.where(x[1:] == x[:-1], y[1:] - y[:-1], 0)
    is_wide = gaps[1:] > _LEAST_PITCH_REACHES * marks.reach_px
    even = (is_wide & (np.abs(gaps[1:] - gaps[:-1]) <= _EVEN_PX)).nonzero()[0]
    counts = np.bincount(x[even], minlength=1)
    lengths = np.bincount(x[even], gaps[even], 1)
    is_promising = (counts >= _LEAST_EVEN_GAPS) & (lengths >= _LEAST_RUN_SHARE * rows)
    merits = np.where(is_promising, lengths * np.sqrt(counts), 0)
    for _ in range(_COLUMNS_TRIED):
        column = int(merits.argmax())
        if not merits[column]:
            return
        merits[max(0, column - marks.reach_px) : column + marks.reach_px + 1] = 0
        run = even[x[even] == column]
        typical = run[gaps[run].argsort(kind="stable")[len(run) // 2]]
        yield _EvenRun(first + column, int(y[typical + 1]), float(y[typical + 2] - y[typical]) / 2)


def _finest(marks: ThinMarks, row: TickRow) -> TickRow | None:
    """Short ticks may lie between these, a little to one side, and fainter."""
    half = np.array(row.step) / 2
    if half[1] <= _LEAST_PITCH_REACHES * marks.reach_px:
        return row
    gap_count = len(row.points) - 1
    sites = np.concatenate([row.points[:-1] + half, row.points[:-1] + half / 2])
    strengths = marks.patches(sites, 1, marks.reach_px)[0].max(1).reshape(2, gap_count, -1)
    midway, elsewhere = np.sort(strengths, 1)[:, (gap_count - 1) // 2]
    midway_levels = int(midway.max())
    if midway_levels < _FINER_RATIO * int(elsewhere.max()) + _FINER_LEVELS:
        return row
    start = row.points[len(row.points) // 2] + (int(midway.argmax()) - marks.reach_px, 0)
    least_levels = _FINER_FOLLOWED_SHARE * min(midway_levels, 2 * FAINT_LEVELS)
    return tick_row(marks, start, half, least_levels, is_known=True)


def _stands_alone(marks: ThinMarks, row: TickRow) -> bool:
    """Whether few other marks lie on the black between its ticks, as lines of text would."""
    x, top, bottom = round(row.points[0, 0]), round(row.points[0, 1]), round(row.points[-1, 1])
    band = np.s_[top:bottom, max(0, x - marks.reach_px) : x + marks.reach_px + 1]
    excess = marks.excess[band]
    is_on_black = (excess > STRONG_LEVELS) & (marks.frame[band] - excess < FAINT_LEVELS)
    rows = is_on_black.ravel().nonzero()[0] // excess.shape[1]
    mark_count = (rows[1:] - rows[:-1] > 2 * marks.reach_px).sum()
    return bool(mark_count <= _MOST_MARKS_A_PLACE * (row.numbers[-1] - row.numbers[0]))


def upright_rows(marks: ThinMarks, first: int, last: int, least_levels: int) -> list[TickRow]:
    """Those between two columns. Where long and short ticks alternate, the finest row."""
    rows: list[TickRow] = []
    for run in _even_runs(marks, first, last, least_levels):
        if any(abs(row.points[0, 0] - run.x) < marks.side_px for row in rows):
            continue
        mark = marks.excess[run.top : run.top + marks.reach_px, run.x].astype(float)
        start = np.array([run.x, run.top + mark @ np.arange(len(mark)) / mark.sum()])
        found = tick_row(marks, start, np.array([0, run.gap_px]), _FOLLOWED_SHARE * least_levels)
        finest = _finest(marks, found) if found else None
        if finest and _stands_alone(marks, finest):
            rows.append(finest)
    return rows
