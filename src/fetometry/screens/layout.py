"""Where on a screen its scans are: their box, and their panes."""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Self

import cv2
import numpy as np

from fetometry.model.geometry import Box, Frame
from fetometry.screens.seams import seam_between

_SAMPLES_ACROSS = 160
_BLACK_LEVEL, _LIT_LEVEL = 3, 30
_TEXT_SAMPLES = 7
"""Lettering, rulers and grey bars are thinner than this."""
_MINOR_SHARE = 0.15
_MARGIN_SHARE = 0.05
_ALIKE_SHARE = 0.55
"""Panes are much of a width. What is narrower is an inset, or lies beyond a shadow."""
_LEAST_PANE_PX = 96
_LEAST_WIDTH_SHARE, _LEAST_HEIGHT_SHARE = 0.12, 0.38
"""Level bands of fluid are common, so a row that parts two scans must lie near the middle."""
_SQUARE = np.ones((3, 3), np.uint8)
_THICK = np.ones((_TEXT_SAMPLES, _TEXT_SAMPLES), np.uint8)


def _sampling_step_px(frame: Frame) -> int:
    return max(1, round(max(frame.shape) / _SAMPLES_ACROSS))


def _box_in_frame(sampled_outline: np.ndarray, step_px: int) -> Box:
    left, top, width, height = (step_px * n for n in cv2.boundingRect(sampled_outline))
    return Box(left, top, left + width, top + height)


@dataclass(frozen=True, slots=True)
class _Survey:
    """A screen, sampled coarsely."""

    step_px: int
    lit: np.ndarray
    """Neither flat nor dark."""
    solid: np.ndarray
    """Speckle, without banners, text and empty margins."""

    @classmethod
    def of(cls, frame: Frame) -> Self:
        step_px = _sampling_step_px(frame)
        sample = np.ascontiguousarray(frame[::step_px, ::step_px])
        is_uneven = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, _SQUARE) > 0
        speckle = (is_uneven & (sample > _BLACK_LEVEL)).view(np.uint8)
        solid = cv2.morphologyEx(speckle, cv2.MORPH_OPEN, _THICK)
        return cls(step_px, is_uneven & (sample > _LIT_LEVEL), solid)

    def transposed(self) -> Self:
        return type(self)(self.step_px, self.lit.T, self.solid.T)

    def scan_box(self, frame: Frame, margin_share: float) -> Box:
        outlines = cv2.findContours(self.solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not outlines:
            return Box.of(frame)
        areas = list(map(cv2.contourArea, outlines))
        boxes = []
        for outline, area in zip(outlines, areas, strict=True):
            if area >= _MINOR_SHARE * max(areas):
                boxes.append(_box_in_frame(outline, self.step_px))
        box = reduce(or_, boxes)
        margin = round(margin_share * max(box.width, box.height))
        wider = Box(box.left - margin, box.top - margin, box.right + margin, box.bottom + margin)
        return wider & Box.of(frame)


def scan_box(frame: Frame, margin_share: float = _MARGIN_SHARE) -> Box:
    """The box around all the speckle on a screen."""
    return _Survey.of(frame).scan_box(frame, margin_share)


def box_of_all_echoes(frame: Frame, speckle_box: Box) -> Box:
    """A box around whatever is joined to some speckle. A dark scan has little but thin lines."""
    step_px = _sampling_step_px(frame)
    is_echo = (frame[::step_px, ::step_px] > _BLACK_LEVEL).view(np.uint8)
    joined = cv2.dilate(is_echo, _SQUARE)
    box = speckle_box
    for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        echoes = _box_in_frame(outline, step_px)
        if (echoes & speckle_box).area:
            box |= echoes
    return box & Box.of(frame)


def _dark_gap(lit: np.ndarray, solid: np.ndarray, first: int, last: int) -> float | None:
    """An empty column between two scans, as near as can be to midway between their centres."""
    is_covered = np.asarray(solid.any(0))
    if is_covered[first:last].all():
        return None
    empty = first + np.flatnonzero(~lit[:, first:last].any(0) & ~is_covered[first:last])
    if not len(empty):
        return None
    middle = empty[np.abs(empty - solid.shape[1] / 2).argmin()]
    covered = np.flatnonzero(is_covered)
    before, after = covered[covered < middle], covered[covered > middle]
    if not len(before) or not len(after):
        return None
    narrower, wider = sorted((np.ptp(before), np.ptp(after)))
    dimmer, brighter = sorted((lit[:, :middle].sum(), lit[:, middle:].sum()))
    if narrower < _ALIKE_SHARE * wider or dimmer < _MINOR_SHARE * brighter:
        return None
    between = empty[(empty > before[-1]) & (empty < after[0])]
    midway = (before[0] + before[-1] + after[0] + after[-1]) / 4
    return float(np.clip(midway, between[0], between[-1])) + 0.5


@dataclass(frozen=True, slots=True)
class _Cut:
    place: int
    is_seam: bool
    """Whether the scans touch there. Otherwise only darkness parts them."""


def _upright_cut(frame: Frame, survey: _Survey, box: Box, least_share: float) -> _Cut | None:
    """The column that parts two scans, each with at least that share of the box's width."""
    step = survey.step_px
    least_px = max(_LEAST_PANE_PX, round(least_share * box.width))
    first, last = box.left + least_px, box.right - least_px
    if first >= last:
        return None
    rows = slice(box.top // step, box.bottom // step)
    solid = survey.solid[rows]
    if seam := seam_between(frame[box.top : box.bottom], first, last):
        cut = _Cut(seam, is_seam=True)
    elif gap := _dark_gap(survey.lit[rows], solid, first // step, last // step):
        cut = _Cut(round(gap * step), is_seam=False)
    else:
        return None
    smaller = min(solid[:, : cut.place // step].sum(), solid[:, cut.place // step :].sum())
    return cut if smaller > 2 * least_share**2 * solid.sum() else None


@dataclass(frozen=True, slots=True)
class Layout:
    panes: tuple[Box, ...]
    """In reading order."""
    scanned: Box
    is_sure: bool = True
    """False where only darkness or a level line parts the panes, as it might within one scan."""


def layout(frame: Frame, may_stack: bool = True) -> Layout:
    """One pane, two side by side or stacked, or four."""
    survey, whole = _Survey.of(frame), Box.of(frame)
    box = survey.scan_box(frame, 0)
    upright, level = _upright_cut(frame, survey, box, _LEAST_WIDTH_SHARE), None
    if upright or may_stack:
        turned = Box(box.top, box.left, box.bottom, box.right)
        level = _upright_cut(frame.T, survey.transposed(), turned, _LEAST_HEIGHT_SHARE)
    columns = (0, upright.place, whole.right) if upright else (0, whole.right)
    rows = (0, level.place, whole.bottom) if level else (0, whole.bottom)
    panes = tuple(
        Box(left, top, right, bottom)
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
    )
    return Layout(panes, box, is_sure=upright.is_seam if upright else level is None)
