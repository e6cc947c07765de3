"""The outliner's training batches: augmented views with their target maps."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, drawn, point, retuned
from fetometry.engines.net.layout import CLASSES, VIEW_SIZE
from fetometry.engines.net.training import (
    anomalies,
    bones,
    clutter,
    distractors,
    framing,
    surroundings,
    walls,
)
from fetometry.engines.net.training.backgrounds import Backgrounds
from fetometry.engines.net.training.framing import Framing
from fetometry.engines.net.training.scanners import on_any_scanner
from fetometry.engines.net.training.scans import (
    UNKNOWN_SUBPLANE,
    ScanSampler,
    TrainingScan,
    phantom_scans,
)
from fetometry.engines.net.training.scenes import Scene
from fetometry.engines.net.training.targets import target_maps
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import (
    Ellipse,
    Floats,
    Frame,
    Segment,
    Shape,
    affine,
    moved_landmarks,
    transformed,
)

_PLANE_SHARES = {
    Plane.HEAD: 0.3,
    Plane.ABDOMEN: 0.23,
    Plane.FEMUR: 0.22,
    Plane.THORAX: 0.16,
    Plane.OTHER: 0.09,
}
_FRAMING_SHARES = {
    Framing.ZOOMED: 0.55,
    Framing.WHOLE: 0.22,
    Framing.DISTANT: 0.06,
    Framing.UNZOOMED: 0.17,
}
_NOT_ULTRASOUND_SHARE = 0.012
_NO_VIEW_SHARE = 0.05
_DECOY_SHARE = 0.04
_PHANTOM_SHARE = 0.025
_NO_VIEW_KIND_SHARES = {
    "empty scan": 0.42,
    "fragment": 0.28,
    "scrambled": 0.1,
    "trace": 0.14,
    "rendering": 0.06,
}
_ANOMALY_SHARES = {Plane.HEAD: 0.12, Plane.ABDOMEN: 0.22, Plane.FEMUR: 0.2, Plane.THORAX: 0.14}
_MODEL_LABEL_WEIGHT = 0.5
_COLUMNS, _ROWS = VIEW_SIZE


class OutlinerSample(NamedTuple):
    view: Frame
    maps: Floats
    map_weights: Floats
    class_index: int
    subplane_index: int


def _on_any_screen(rng: Rng, scene: Scene, is_zoomed: bool) -> Scene:
    if not is_zoomed and chance(rng, 0.12):
        clutter.keep_fan(rng, scene.image)
    if is_zoomed:
        scene = on_any_scanner(rng, scene, blur_px=2.8, strength=0.8)
    else:
        scene = on_any_scanner(rng, scene, blur_px=1.3, strength=1.1)
    if chance(rng, 0.06):  # An anonymiser's black box.
        x, y = point(rng, scene.image)
        height_px = rng.integers(15, 60)
        width_px = rng.integers(15, 80)
        scene.image[y : y + height_px, x : x + width_px] = 0
    near = scene.main_shape if scene.shapes else None
    screen_share = 0.2 if is_zoomed else 0.4
    return replace(scene, image=clutter.cluttered(rng, scene.image, near, screen_share))


def _unlabelled(rng: Rng, image: Frame, plane: Plane | None) -> OutlinerSample:
    view = _on_any_screen(rng, Scene(image, {}), is_zoomed=False).image
    maps, weights = target_maps(plane, shapes={}, landmarks={}, label_weight=1)
    return OutlinerSample(view, maps, weights, CLASSES.index(plane), UNKNOWN_SUBPLANE)


def _on_part_of_the_screen(rng: Rng, image: Frame) -> Frame:
    shrink_x, shrink_y = rng.choice([1, 1, rng.uniform(0.5, 1)], 2).tolist()
    margins = (1 - shrink_x) * _COLUMNS / 2, (1 - shrink_y) * _ROWS / 2
    return np.asarray(cv2.warpAffine(image, affine(shrink_x, shrink_y, *margins), VIEW_SIZE))


class OutlinerSampler:
    """Gentle batches are for the end of training: more of their zooms are as plain as real ones."""

    def __init__(self, rng: Rng, scans: list[TrainingScan]) -> None:
        self._phantoms = phantom_scans()
        self._scans = ScanSampler(scans, _PLANE_SHARES)
        self._backgrounds = Backgrounds(rng, scans)
        others = [scan for scan in scans if scan.example.plane == Plane.OTHER and scan.decoys]
        self._decoyed = ScanSampler(others, {Plane.OTHER: 1}) if others else None

    def _any_view(self, rng: Rng) -> Frame:
        scan = self._scans.draw(rng)
        return scan.pyramid.view(framing.whole(rng, scan), VIEW_SIZE)

    def _draw_decoy(self, rng: Rng, decoyed: ScanSampler) -> tuple[TrainingScan, Shape]:
        scan = decoyed.draw(rng)
        decoys = list(scan.decoys.values())
        return scan, decoys[rng.integers(len(decoys))]

    def _empty_scan(self, rng: Rng) -> Frame:
        """Edited as a transplant is, so that the marks of editing are no sign of anatomy."""
        host = self._backgrounds.whole_scan(rng)
        if self._decoyed is None or chance(rng, 0.3):
            return host
        scan, decoy = self._draw_decoy(rng, self._decoyed)
        to_view = framing.unzoomed(rng, Plane.OTHER, decoy)
        guest = scan.pyramid.view(to_view, VIEW_SIZE)
        return surroundings.transplanted(rng, guest, decoy.transformed(to_view), host)

    def _no_view(self, rng: Rng) -> Frame:
        kind = drawn(rng, _NO_VIEW_KIND_SHARES)
        if kind == "empty scan":
            return self._empty_scan(rng)
        if kind == "rendering":
            image = distractors.rendering(rng, VIEW_SIZE)
        elif kind == "trace":
            image = distractors.with_trace(rng, self._any_view(rng))
        else:
            image = self._backgrounds.fragment(rng)
            if kind == "scrambled":
                image = distractors.scrambled(rng, self._any_view(rng), image)
            if chance(rng, 0.6):
                clutter.keep_fan(rng, image)
        return _on_part_of_the_screen(rng, image)

    def _decoy_sample(self, rng: Rng, decoyed: ScanSampler) -> OutlinerSample:
        """A zoom on a false finding. It teaches the class alone: an outline there is no fault."""
        scan, decoy = self._draw_decoy(rng, decoyed)
        to_view = framing.zoomed(rng, Plane.OTHER, decoy, strength=0.5)
        view = scan.pyramid.view(to_view, VIEW_SIZE)
        decoy = decoy.transformed(to_view)
        if isinstance(decoy, Ellipse) and chance(rng, 0.15):
            view = anomalies.with_fluid(rng, view, decoy)
        if chance(rng, 0.15):
            view = surroundings.under_the_probe(rng, view, decoy)
        if isinstance(decoy, Ellipse):
            view = walls.with_hard_wall(rng, view, decoy, is_abdomen=chance(rng, 0.6))
        view = _on_any_screen(rng, Scene(view, {"decoy": decoy}), is_zoomed=True).image
        maps, weights = target_maps(Plane.OTHER, shapes={}, landmarks={}, label_weight=1)
        other = CLASSES.index(Plane.OTHER)
        return OutlinerSample(view, maps, np.zeros_like(weights), other, UNKNOWN_SUBPLANE)

    def _framed(self, rng: Rng, scan: TrainingScan, is_gentle: bool) -> tuple[Framing, Floats]:
        plane, main = scan.example.plane, scan.main_shape
        if main is None:
            how = Framing.DISTANT if chance(rng, 0.25) else Framing.WHOLE
        else:
            how = drawn(rng, _FRAMING_SHARES)
            if how == Framing.ZOOMED:
                return how, framing.zoomed(rng, plane, main, strength=0.4 if is_gentle else 1)
            if how == Framing.UNZOOMED:
                return how, framing.unzoomed(rng, plane, main)
        return how, framing.whole(rng, scan, is_distant=how == Framing.DISTANT)

    def _in_other_surroundings(self, rng: Rng, scene: Scene, how: Framing) -> Scene:
        image, main = scene.image, scene.main_shape
        is_bone = isinstance(main, Segment)
        if isinstance(main, Segment) and chance(rng, 0.25):
            image = surroundings.with_skin_line(rng, image, main)
        if how == Framing.UNZOOMED:
            image = surroundings.transplanted(rng, image, main, self._backgrounds.whole_scan(rng))
        elif chance(rng, 0.12):
            image = surroundings.transplanted(rng, image, main, self._backgrounds.fragment(rng))
        if chance(rng, 0.2 if is_bone else 0.06):
            image = surroundings.under_the_probe(rng, image, main)
        if isinstance(main, Segment) and chance(rng, 0.12):
            image = bones.crossed_by_a_shadow(rng, image, main)
        if isinstance(main, Ellipse) and how != Framing.UNZOOMED:
            image = walls.with_hard_wall(rng, image, main, is_abdomen="abdomen" in scene.shapes)
        return replace(scene, image=image)

    def _scan_sample(self, rng: Rng, scan: TrainingScan, is_gentle: bool) -> OutlinerSample:
        example = scan.example
        how, to_view = self._framed(rng, scan, is_gentle)
        scene = Scene(scan.pyramid.view(to_view, VIEW_SIZE), transformed(example.shapes, to_view))
        is_zoomed = how == Framing.ZOOMED
        is_plain = is_zoomed and chance(rng, 0.5 if is_gentle else 0.12)
        is_abnormal = False
        if is_plain:
            scene = replace(scene, image=retuned(rng, scene.image, 0.3))
        else:
            if scene.shapes:
                is_abnormal = chance(rng, _ANOMALY_SHARES.get(example.plane, 0))
                scene = anomalies.with_anomaly(rng, scene) if is_abnormal else scene
                scene = self._in_other_surroundings(rng, scene, how)
            scene = _on_any_screen(rng, scene, is_zoomed)

        shows_detail = how in (Framing.ZOOMED, Framing.WHOLE) and not is_abnormal
        landmarks = moved_landmarks(example.landmarks, to_view) if shows_detail else {}
        weight = _MODEL_LABEL_WEIGHT if scan.is_model_labelled else 1
        maps, weights = target_maps(example.plane, scene.shapes, landmarks, weight)
        subplane = scan.subplane_target(is_edited=is_abnormal)
        return OutlinerSample(scene.image, maps, weights, CLASSES.index(example.plane), subplane)

    def sample(self, rng: Rng, is_gentle: bool) -> OutlinerSample:
        if chance(rng, _NOT_ULTRASOUND_SHARE):
            double_size = distractors.not_ultrasound(rng, (2 * _COLUMNS, 2 * _ROWS))
            image, _ = rescaled(double_size, 0.5, 0.5)
            return _unlabelled(rng, _on_part_of_the_screen(rng, image), None)
        if chance(rng, _NO_VIEW_SHARE):
            return _unlabelled(rng, self._no_view(rng), Plane.OTHER)
        if self._decoyed and chance(rng, _DECOY_SHARE):
            return self._decoy_sample(rng, self._decoyed)
        if chance(rng, _PHANTOM_SHARE):
            phantom = self._phantoms[rng.integers(len(self._phantoms))]
            return self._scan_sample(rng, phantom, is_gentle)
        return self._scan_sample(rng, self._scans.draw(rng), is_gentle)
