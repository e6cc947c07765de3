"""The judge's training batches: true crops, false findings and hard negatives."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, drawn
from fetometry.engines.net.crops import CROP_CENTRE, CROP_SIZE, crop_view
from fetometry.engines.net.layout import JUDGED
from fetometry.engines.net.training import (
    anomalies,
    bones,
    cavities,
    clutter,
    distractors,
    hard_negatives,
    misplacing,
    surroundings,
    walls,
)
from fetometry.engines.net.training.backgrounds import Backgrounds
from fetometry.engines.net.training.scanners import on_any_scanner
from fetometry.engines.net.training.scans import (
    UNKNOWN_SUBPLANE,
    ScanSampler,
    TrainingScan,
    phantom_scans,
)
from fetometry.engines.net.training.scenes import Scene, either_sign
from fetometry.model.anatomy import LINES, Plane
from fetometry.model.geometry import Ellipse, Frame, Segment, Shape, Shapes, chained, transformed

_STRUCTURE_ODDS = dict.fromkeys(JUDGED.values(), 1.0) | {"head": 1.3, "abdomen": 1.25}
_FALSE_PLANE_SHARES = dict.fromkeys(Plane, 1.0) | {Plane.OTHER: 4.0}
_KIND_ODDS = {"true": 0.5, "false finding": 0.3, "hard negative": 0.16, "wrong size": 0.04}
_KIND_ODDS_FOR_HEADS = _KIND_ODDS | {"true": 0.55, "false finding": 0.35, "hard negative": 0.06}
_KIND_ODDS_FOR_BONES = _KIND_ODDS | {"wrong size": 0.09}
_KIND_ODDS_BY_STRUCTURE = {"head": _KIND_ODDS_FOR_HEADS, "femur": _KIND_ODDS_FOR_BONES}
_PHANTOM_SHARE, _ANOMALY_SHARE = 0.025, 0.25
_FAN_RADIUS_PX = 300
_CROPS_TRIED_FOR_AN_EDIT = 4
_INDEX_OF = {structure: index for index, structure in enumerate(JUDGED.values())}


class JudgeSample(NamedTuple):
    crop: Frame
    asked_index: int
    """Which of the judge's views it is asked about."""
    is_that_view: float
    subplane_index: int


def _cropped(rng: Rng, scan: TrainingScan, structure: str, shapes: Shapes) -> Scene:
    """The crop of one of some shapes, as loosely as the outliner would frame it."""
    spins = structure not in (*LINES, "head") and chance(rng, 0.6)
    turn_deg = rng.uniform(0, 360) if spins else rng.normal(0, 4)
    zoom = math.exp(rng.normal(0, 0.05))
    jitter = np.asarray(cv2.getRotationMatrix2D((CROP_CENTRE, CROP_CENTRE), turn_deg, zoom), float)
    jitter[:, 2] += rng.normal(0, 1.8, 2)
    stretch = math.exp(rng.normal(0, 0.05)) * either_sign(rng)
    # Stretch or mirror it sideways, about the crop's centre.
    jitter[0] *= stretch
    jitter[0, 2] += CROP_CENTRE * (1 - stretch)
    to_crop = chained(crop_view(structure, shapes[structure]), jitter)
    return Scene(scan.pyramid.view(to_crop, CROP_SIZE), transformed(shapes, to_crop))


def _false_shape(rng: Rng, structure: str, scan: TrainingScan) -> Shape:
    """Where a scan of another view might be taken for the structure, the likeliest places first."""
    if structure in scan.false_findings and chance(rng, 0.9):
        return scan.false_findings[structure]
    is_bone = structure in LINES
    own = scan.main_shape
    if isinstance(own, Ellipse) and chance(rng, 0.4):
        return misplacing.along_the_wall(rng, own) if is_bone else own
    if scan.cavities and not is_bone and chance(rng, 0.75):
        return cavities.around_one(rng, scan.cavities, structure)
    if structure in scan.decoys and chance(rng, 0.7):
        return scan.decoys[structure]
    return misplacing.anywhere(rng, scan, is_bone)


def _wrongly_sized(rng: Rng, scan: TrainingScan, structure: str) -> Scene:
    """Some are part of a bone that runs on beyond a shadow, or out of the scan."""
    whole = scan.example.shapes[structure]
    if not isinstance(whole, Segment) or chance(rng, 0.3):
        return _cropped(rng, scan, structure, {structure: misplacing.wrongly_sized(rng, whole)})
    scene = _cropped(rng, scan, structure, {structure: misplacing.part_of(rng, whole)})
    part = scene.main_shape
    assert isinstance(part, Segment)
    edit = bones.shadowed_at_its_end if chance(rng, 0.5) else bones.cut_beyond_its_end
    return replace(scene, image=edit(rng, scene.image, part))


def _with_anomaly(rng: Rng, scene: Scene, structure: str) -> Scene:
    abnormal = anomalies.with_anomaly(rng, scene)
    if abnormal.shapes == scene.shapes:
        return abnormal
    to_crop = crop_view(structure, abnormal.shapes[structure])  # A large heart is framed anew.
    image = cv2.warpAffine(abnormal.image, to_crop, CROP_SIZE, borderMode=cv2.BORDER_REFLECT)
    return Scene(np.asarray(image, np.uint8), transformed(abnormal.shapes, to_crop))


def _at_the_scans_edge(rng: Rng, image: Frame) -> Frame:
    bearing = rng.uniform(0, 2 * math.pi)
    reach_px = _FAN_RADIUS_PX - rng.uniform(48, 64)
    apex_x = round(CROP_CENTRE + reach_px * math.cos(bearing))
    apex_y = round(CROP_CENTRE + reach_px * math.sin(bearing))
    fan = cv2.circle(np.zeros_like(image), (apex_x, apex_y), _FAN_RADIUS_PX, 255, -1)
    return image & np.asarray(fan, np.uint8)


class JudgeSampler:
    """True and false crops get the same surroundings, scanners and clutter."""

    def __init__(self, rng: Rng, scans: list[TrainingScan]) -> None:
        self._phantoms = phantom_scans()
        self._backgrounds = Backgrounds(rng, scans)
        # For each structure: scans that show it, that do not, and in which it is wrongly found.
        self._true: dict[str, ScanSampler] = {}
        self._false: dict[str, ScanSampler] = {}
        self._mistaken: dict[str, ScanSampler] = {}
        for plane, structure in JUDGED.items():
            if mistaken := [scan for scan in scans if structure in scan.false_findings]:
                self._mistaken[structure] = ScanSampler(mistaken, _FALSE_PLANE_SHARES)
            true = [scan for scan in scans if structure in scan.example.shapes]
            false = [scan for scan in scans if scan.example.plane != plane]
            self._true[structure] = ScanSampler(true or self._phantoms_of(structure), {plane: 1})
            other_phantoms = [scan for scan in self._phantoms if scan.example.plane != plane]
            self._false[structure] = ScanSampler(false or other_phantoms, _FALSE_PLANE_SHARES)

    def _phantoms_of(self, structure: str) -> list[TrainingScan]:
        return [scan for scan in self._phantoms if structure in scan.example.shapes]

    def _in_other_surroundings(self, rng: Rng, scene: Scene, structure: str) -> Scene:
        image, shape = scene.image, scene.shapes[structure]
        is_bone = isinstance(shape, Segment)
        if isinstance(shape, Segment) and chance(rng, 0.25):
            image = surroundings.with_skin_line(rng, image, shape)
        if structure != "heart" and chance(rng, 0.2):
            fragment = self._backgrounds.fragment(rng)
            host = np.asarray(
                cv2.resize(fragment, CROP_SIZE, interpolation=cv2.INTER_AREA), np.uint8
            )
            image = surroundings.transplanted(rng, image, shape, host)
        if chance(rng, 0.2 if is_bone else 0.04):
            image = surroundings.under_the_probe(rng, image, scene.main_shape)
        if isinstance(shape, Segment) and chance(rng, 0.1):
            image = bones.crossed_by_a_shadow(rng, image, shape)
        if isinstance(shape, Segment) and chance(rng, 0.1):
            image = bones.cut_beyond_its_end(rng, image, shape)
        if isinstance(shape, Ellipse) and structure != "heart":
            image = walls.with_hard_wall(rng, image, shape, is_abdomen=structure == "abdomen")
        return replace(scene, image=image)

    def _on_any_screen(self, rng: Rng, scene: Scene, structure: str) -> Frame:
        scene = self._in_other_surroundings(rng, scene, structure)
        image = on_any_scanner(rng, scene, blur_px=2, strength=0.7).image
        if chance(rng, 0.12):
            image = _at_the_scans_edge(rng, image)
        return clutter.cluttered(rng, image, scene.shapes[structure], screen_share=0.06)

    def _normal(self, rng: Rng, structure: str) -> Scene:
        scan = self._true[structure].draw(rng)
        return _cropped(rng, scan, structure, scan.example.shapes)

    def _true_scene(self, rng: Rng, structure: str, scan: TrainingScan) -> tuple[Scene, int]:
        scene = _cropped(rng, scan, structure, scan.example.shapes)
        if chance(rng, _ANOMALY_SHARE):
            return _with_anomaly(rng, scene, structure), scan.subplane_target(is_edited=True)
        is_bone = structure in LINES
        if chance(rng, 0.12 if is_bone else 0.35):
            edited = hard_negatives.harmlessly_edited(rng, scene.image, is_bone)
            scene = replace(scene, image=edited)
        return scene, scan.subplane_target()

    def _false_finding(self, rng: Rng, structure: str, scan: TrainingScan) -> Scene:
        shape = _false_shape(rng, structure, scan)
        scene = _cropped(rng, scan, structure, {structure: shape})
        # An abnormal head is still no abdomen, however little is left inside it.
        is_another_view = shape is scan.main_shape
        if structure != "heart" and chance(rng, 0.5 if is_another_view else _ANOMALY_SHARE / 2):
            return anomalies.with_anomaly(rng, scene)
        return scene

    def _hard_negative(self, rng: Rng, structure: str) -> Scene:
        scene = self._normal(rng, structure)
        if chance(rng, 0.06):
            return replace(scene, image=distractors.rendering(rng, CROP_SIZE))
        edits = hard_negatives.EDITS.get(structure)
        if edits and chance(rng, 0.85):
            source, edit = drawn(rng, edits)
            for _ in range(_CROPS_TRIED_FOR_AN_EDIT):
                edited = edit(rng, self._normal(rng, source).image)
                if edited is not None:
                    return replace(scene, image=edited)
        foreign = self._false_finding(rng, structure, self._false[structure].draw(rng))
        return replace(scene, image=hard_negatives.half_foreign(rng, scene.image, foreign.image))

    def _false_scene(self, rng: Rng, structure: str, kind: str) -> Scene:
        if kind == "hard negative":
            return self._hard_negative(rng, structure)
        if kind == "wrong size":
            return _wrongly_sized(rng, self._true[structure].draw(rng), structure)
        is_mistaken = structure in self._mistaken and chance(rng, 0.25)
        sampler = self._mistaken[structure] if is_mistaken else self._false[structure]
        scan = sampler.draw(rng)
        if chance(rng, 2 * _PHANTOM_SHARE):
            others = [each for each in self._phantoms if structure not in each.example.shapes]
            scan = others[rng.integers(len(others))]
        return self._false_finding(rng, structure, scan)

    def true_sample(self, rng: Rng, structure: str) -> JudgeSample:
        scan = self._true[structure].draw(rng)
        if chance(rng, _PHANTOM_SHARE):
            phantoms = self._phantoms_of(structure)
            scan = phantoms[rng.integers(len(phantoms))]
        scene, subplane = self._true_scene(rng, structure, scan)
        crop = self._on_any_screen(rng, scene, structure)
        return JudgeSample(crop, _INDEX_OF[structure], 1.0, subplane)

    def sample(self, rng: Rng) -> JudgeSample:
        structure = drawn(rng, _STRUCTURE_ODDS)
        kind = drawn(rng, _KIND_ODDS_BY_STRUCTURE.get(structure, _KIND_ODDS))
        if kind == "true":
            return self.true_sample(rng, structure)
        crop = self._on_any_screen(rng, self._false_scene(rng, structure, kind), structure)
        return JudgeSample(crop, _INDEX_OF[structure], 0.0, UNKNOWN_SUBPLANE)
