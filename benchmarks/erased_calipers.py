"""Whether fine-tuning learns the traces of erased calipers, with each safeguard and without it.

`python -m benchmarks.erased_calipers FOLDER` burns calipers into the Aloka scanner's train scans,
each too large or too small at random. Anatomy cannot foretell that, so a network gains by following
them. The outliner is fine-tuned on two thirds of the women. Each scan of the others is measured
twice, with small calipers and with large ones. An outline that follows them wholly scores 100%.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from benchmarks.adapting import SLIP_SD, is_of, slipped
from benchmarks.common import labels, show
from fetometry import Result
from fetometry.adapting import fine_tuning
from fetometry.adapting.estimates import mean_estimate
from fetometry.adapting.inputs import ADAPTED_MEASURES, InputUse, SiteInput
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.traces import Ink
from fetometry.engines.model_files import SHIPPED
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Viewer
from fetometry.engines.net.training.export import networks_in
from fetometry.engines.net.training.outliner_loop import forward_of
from fetometry.labels.examples import examples
from fetometry.measuring.pairing import length_px
from fetometry.model.geometry import affine
from fetometry.screens.erasing import without_markings
from tests.adapting.sites import with_calipers

_START = SHIPPED / "net.onnx"
_CONDITIONS = {
    "left-on": {"is_erased": False, "has_decoys": False},
    "erased": {"is_erased": True, "has_decoys": False},
    "decoys": {"is_erased": True, "has_decoys": True},
}


def site_scan(example, size, is_erased, has_decoys=False):
    shapes = slipped(example, size).shapes
    calipers = list(shapes.values())
    marked = with_calipers(example.frame, calipers)
    frame = without_markings(marked, calipers) if is_erased else marked
    ink = Ink.of(marked, frame, calipers) if has_decoys else None
    source = SiteInput(Result(source=""), InputUse.CALIPERS, example.plane, shapes)
    return SiteScan(source, 0, cv2.imencode(".png", frame)[1].tobytes(), affine(1, 1), ink)


def fine_tuned(learned_from, condition, checkpoint, steps):
    sizes = np.random.default_rng(0).normal(1, SLIP_SD, len(learned_from))
    scans = [site_scan(*pair, **condition) for pair in zip(learned_from, sizes, strict=True)]
    model = Model(_START)
    outliner, _ = networks_in(_START, model.format)
    usual_steps, _ = fine_tuning.steps_for(scans)
    schedule = fine_tuning.Schedule(steps or usual_steps, checkpoint, on_step=lambda _: None)
    prepared = fine_tuning.training_scans(scans, model)
    return fine_tuning.tuned_outliner(outliner, prepared, ADAPTED_MEASURES, schedule)


def pull_percent(forward, example, is_erased):
    """None if it outlines nothing."""
    ((structure, label),) = example.shapes.items()
    lengths_px = []
    for size in (1 - SLIP_SD, 1 + SLIP_SD):
        frame = site_scan(example, size, is_erased).frame
        sighting = Viewer(frame, forward).zoom(example.plane)
        if sighting is None:
            return None
        lengths_px.append(length_px(sighting.outlines[structure].shape))
    small_px, large_px = lengths_px
    return 100 * (large_px - small_px) / (2 * SLIP_SD * length_px(label))


def pull_cells(forward, tested, is_erased):
    for plane in ADAPTED_MEASURES:
        of_plane = [each for each in tested if each.plane == plane]
        pulls = [(hash(each.patient), pull_percent(forward, each, is_erased)) for each in of_plane]
        estimate = mean_estimate([(woman, pull) for woman, pull in pulls if pull is not None])
        low, high = estimate.interval
        yield f"{estimate.value:.1f}% ({low:.1f} to {high:.1f}), of {estimate.count}"


def main(arguments):
    own = [label for label in labels("train") if is_of(label, "Aloka")]
    own = [label for label in own if label.shapes and label.plane in ADAPTED_MEASURES]
    held_out = sorted({label.patient for label in own})[::3]
    tested = list(examples([label for label in own if label.patient in held_out]))
    learned_from = list(examples([label for label in own if label.patient not in held_out]))

    shipped, _ = networks_in(_START, Model(_START).format)
    rows = [("erased, not fine-tuned", *pull_cells(forward_of(shipped.eval()), tested, True))]
    for name in arguments.only or _CONDITIONS:
        condition = _CONDITIONS[name]
        outliner = fine_tuned(learned_from, condition, arguments.folder / name, arguments.steps)
        rows.append((name, *pull_cells(forward_of(outliner), tested, condition["is_erased"])))
    show(("Outlines follow the calipers by", *ADAPTED_MEASURES.values()), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path, help="for the checkpoints")
    parser.add_argument("--only", nargs="+", choices=_CONDITIONS)
    parser.add_argument("--steps", type=int)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    main(arguments)
