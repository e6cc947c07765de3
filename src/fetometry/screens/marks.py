"""A caliper's marks, and how plainly each is drawn.

JPEG leaves a faint + of ripples around a lone dot, which the spot sorter can take for a mark.
A true mark's arms stand out far more.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fetometry.model.geometry import Floats, Frame
from fetometry.screens.spots import PATCH_PX, SpotKind, Spots, patches_at, spots_at

_WORTH_A_SECOND_LOOK, _LIKELY, _PROBABLE, _SURE = 0.1, 0.4, 0.8, 0.96
_PLAIN_ARM_LEVELS = 25
_SUREST = 0.999
_ON_ARM = 2
_WHOLE_ARM, _ARMS_TIP = slice(None), slice(-1, None)
_LEAST_TIP_SHARE = 0.3
"""A long arm's tip stands out by at least this share of the arm's plainest part."""
_LEVELS_A_DOT = 8
"""Arms that stand out by this much more are worth as much as one more dot."""


def _arm_pixels(
    directions: list[tuple[int, int]], radii: list[tuple[int, int]], beside: int
) -> np.ndarray:
    """Indices into a flat patch, by arm, distance out, offset to the side, and two pixels."""
    outward = np.array(directions)[:, None, None, None]
    sideways = outward[..., ::-1] * (1, -1)
    # A diagonal's nearest neighbours lie half a step to its side.
    is_diagonal = bool(outward.all())
    nearest = 0.5 if is_diagonal else 1
    sides = np.array([-beside, -nearest, 0, nearest, beside])
    offsets = np.array(radii)[:, None, :, None] * outward + sides[:, None, None] * sideways
    x, y = np.moveaxis(np.floor(offsets).astype(int) + PATCH_PX // 2, -1, 0)
    return np.asarray(y * PATCH_PX + x)


_PLUS_ARMS = _arm_pixels([(1, 0), (-1, 0), (0, 1), (0, -1)], [(2, 3), (3, 4), (5, 6)], 3)
_CROSS_ARMS = _arm_pixels([(1, 1), (-1, 1), (1, -1), (-1, -1)], [(1, 2), (2, 3), (3, 4)], 2)


def _arm_levels(frame: Frame, spots: Spots, along: slice = _WHOLE_ARM) -> Floats:
    """How far each mark's third plainest arm stands out, bright or dark. One may lie on bone."""
    patches = patches_at(frame, np.rint(spots.points).astype(int))[0].reshape(-1, PATCH_PX**2)
    is_cross = spots.are_crosses[:, None, None, None, None]
    greys = np.where(is_cross, patches[:, _CROSS_ARMS], patches[:, _PLUS_ARMS]).mean(-1)
    signed = np.stack([greys, -greys])
    contrasts = signed[..., 1:-1].max(-1) - signed[..., [0, -1]].mean(-1)
    levels = np.sort(contrasts[..., along].max(-1))[..., 1].max(0)
    # A ring has no arms, and nothing that passes for one by chance is as bold.
    return np.asarray(np.where(spots.are_rings, np.ptp(patches, axis=1) / 2, levels))


@dataclass(frozen=True, slots=True)
class Marks:
    spots: Spots
    arm_levels: Floats

    @classmethod
    def among(cls, spots: Spots, frame: Frame, least_chance: float = _LIKELY) -> Self:
        """Those that are likely, on a second look from their own centres."""
        centres = np.rint(spots.points[spots.mark_chances > _WORTH_A_SECOND_LOOK]).astype(int)
        centred = spots_at(frame, np.array(sorted(set(map(tuple, centres.tolist())))))
        likely = centred[centred.mark_chances > least_chance]
        return cls(likely, _arm_levels(frame, likely) if likely else np.empty(0))

    @classmethod
    def known(cls, points: Floats, arm_levels: float) -> Self:
        """Upright marks that were found by other means."""
        levels = np.full(len(points), max(arm_levels, _PLAIN_ARM_LEVELS))
        return cls(Spots.known(points, SpotKind.PLUS), levels)

    def __len__(self) -> int:
        return len(self.spots)

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(self.spots[which], self.arm_levels[which])

    def __add__(self, other: Self) -> Self:
        levels = np.concatenate([self.arm_levels, other.arm_levels])
        return type(self)(self.spots + other.spots, levels)

    def have_long_arms(self, frame: Frame) -> np.ndarray:
        tip_levels = _arm_levels(frame, self.spots, _ARMS_TIP)
        return np.asarray(tip_levels >= _LEAST_TIP_SHARE * self.arm_levels)

    @property
    def points(self) -> Floats:
        return self.spots.points

    @property
    def are_inked(self) -> np.ndarray:
        """Whether the arms stand out more than JPEG's ripples do."""
        return self.arm_levels >= _PLAIN_ARM_LEVELS

    @property
    def are_shapely(self) -> np.ndarray:
        """Whether the sorter has little doubt of its form, however faint it is."""
        return self.spots.mark_chances > _PROBABLE

    @property
    def are_sure(self) -> np.ndarray:
        return np.asarray((self.spots.mark_chances > _SURE) & self.are_inked)

    @property
    def are_probable(self) -> np.ndarray:
        return np.asarray(self.are_shapely & self.are_inked)

    @property
    def support(self) -> Floats:
        """The evidence for each, counted in dots."""
        chances = np.minimum(self.spots.mark_chances, _SUREST)
        return np.asarray(np.log(chances / (1 - chances)) + self.arm_levels / _LEVELS_A_DOT)


def inner_arms(frame: Frame, centres: Floats, is_cross: bool) -> np.ndarray:
    """The greys along the arms that a mark would have at each centre."""
    patches = patches_at(frame, np.rint(centres).astype(int))[0].reshape(-1, PATCH_PX**2)
    arms = _CROSS_ARMS if is_cross else _PLUS_ARMS
    return np.asarray(patches[:, arms[:, 0, _ON_ARM].ravel()].astype(int))
