"""`adapt` at a real site and a simulated one, and what its model then forgets elsewhere.

`python -m benchmarks.adapting uganda FOLDER` cross-validates on Uganda's 25 women.

`python -m benchmarks.adapting aloka FOLDER` trains a model without the Aloka scanner, burns that
scanner's labels into its train scans as calipers, adapts the model, and tests on its test scans.
The training takes hours, and is kept in FOLDER. `--steps` and `--patients` make a small run, and
`--start` names a model to use in its place. With `--habit 1.05`, its operators draw 5% larger.

`python -m benchmarks.adapting time FOLDER` times the command on 500 exams. Their calipers slip at
random, so it also shows whether the longest training learns their traces.
"""

import argparse
import csv
import os
import shutil
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.common import LABELS, labels, share, show, watched
from fetometry.adapting.inputs import ADAPTED_MEASURES
from fetometry.adapting.trials import measured_unaided
from fetometry.engines.augmenting import perturbed
from fetometry.engines.loading import load_engine
from fetometry.labels.examples import examples
from fetometry.model.biometry import biometry
from fetometry.model.geometry import enlarged
from fetometry.screens.erasing import without_markings
from tests.adapting.sites import with_calipers
from tests.support import COMMAND, save_png

_TIMED_EXAMS, _OTHER_VIEWS_AN_EXAM = 500, 2
SLIP_SD = 0.05


@cache
def places():
    with (LABELS / "scans.csv").open() as table:
        rows = list(csv.DictReader(table))
    return {LABELS / row["image"]: (row["site"], row["scanner"]) for row in rows}


def is_of(label, place):
    """Whether a scan is from a site or a scanner of that name."""
    return place in places()[label.image]


def burn_in(example, path):
    """Its labels become calipers. A standard view with no label stays as it is."""
    is_measured = example.plane in ADAPTED_MEASURES
    save_png(path, with_calipers(example.frame, example.shapes.values() if is_measured else ()))


def slipped(example, size):
    """As an operator labels it, whose calipers are `size` times what they should be."""
    shapes = {name: enlarged(shape, size) for name, shape in example.shapes.items()}
    return replace(example, shapes=shapes)


def children_cpu_s():
    times = os.times()
    return times.children_user + times.children_system


def adapted(folder, start=None):
    """Run the command on the folder's export, and show its cost. None if it wrote no model."""
    out = folder / "site.onnx"
    out.unlink(missing_ok=True)
    command = [*COMMAND, "adapt", folder / "export", "--out", out, "--no-reviewed", "--overwrite"]
    command += ["--html", folder / "site.html", "--csv", folder / "inputs.csv"]
    if start:
        command += ["--model", start]
    cpu_before_s = children_cpu_s()
    wall_s, peak_mb = watched(*command, output=None)
    cost = wall_s / 60, (children_cpu_s() - cpu_before_s) / 60, peak_mb / 1000
    show(("Minutes", "Minutes of CPU", "GB"), [[f"{each:.1f}" for each in cost]])
    return out if out.exists() else None


def show_forgetting(start, model, scans):
    """On scans of other sites and scanners, by the engine alone."""
    groups = defaultdict(lambda: ([], []))
    engines = load_engine(model=start), load_engine(model=model)
    for example in examples(scans):
        for column, engine in enumerate(engines):
            result = measured_unaided(engine, example.frame)
            is_measured = bool(result.measurements) and example.plane in (result.plane, "other")
            groups[example.plane][column].append(is_measured)
            if example.plane != "other":
                groups["all standard views"][column].append(is_measured)
    rows = [(name, *map(share, groups[name])) for name in sorted(groups)]
    show(("Measured elsewhere", "Before", "Adapted"), rows)


def accuracy_row(title, engine, name, scans, prepared):
    errors, inside = [], []
    for example in scans:
        ours = measured_unaided(engine, prepared(example)).measurements.get(name)
        if ours:
            truth = biometry(example.shapes)[name]
            errors.append(ours.px / truth - 1)
            inside.append(abs(truth / ours.px - 1) <= ours.margin)
    measured = share([True] * len(errors) + [False] * (len(scans) - len(errors)))
    figures = f"{np.mean(errors):+.1%}", f"{np.mean(np.abs(errors)):.1%}"
    return title, name, measured, *figures, share(inside)


def show_accuracy(start, model, scans):
    """Scans that never had calipers leave no traces to lean on, so they should do as well."""

    def erased(example):
        shapes = list(example.shapes.values())
        return without_markings(with_calipers(example.frame, shapes), shapes)

    rows = []
    trials = [("Before, calipers erased", start, erased)]
    if model:
        trials.append(("Adapted, calipers erased", model, erased))
        trials.append(("Adapted, never marked", model, lambda example: example.frame))
    for title, path, prepared in trials:
        for plane, name in ADAPTED_MEASURES.items():
            own = [each for each in scans if each.plane == plane and each.shapes]
            rows.append(accuracy_row(title, load_engine(model=path), name, own, prepared))
    show(("Aloka's test scans", "", "Measured", "Bias", "Mean error", "In the interval"), rows)


def uganda(folder, arguments):
    for label in labels("test"):
        if is_of(label, "Uganda"):
            (folder / "export" / label.patient).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(label.image, folder / "export" / label.patient / label.image.name)
    if model := adapted(folder, arguments.start):
        elsewhere = [label for label in labels("test") if not is_of(label, "Uganda")]
        show_forgetting(arguments.start, model, elsewhere[:: arguments.every])


def trained_without_aloka(out, steps):
    """Her other scans go too, or the model would know the woman, if not the scanner."""
    from fetometry.engines.net.training import recipe

    if not out.exists():
        women = {label.patient for label in labels("train") if is_of(label, "Aloka")}
        kept = [label for label in labels("train") if label.patient not in women]
        checkpoint, scratch = out.with_suffix(".checkpoint"), out.with_suffix(".unfinished")
        recipe.train(
            examples(kept),
            scratch,
            start=None,
            steps=steps,
            seed=0,
            checkpoint=checkpoint,
            log=print,
        )
        scratch.replace(out)
    return out


def aloka(folder, arguments):
    start = arguments.start or trained_without_aloka(folder / "start.onnx", arguments.steps)
    own = [label for label in labels("train") if is_of(label, "Aloka")]
    women = sorted({label.patient for label in own})[: arguments.patients]
    own = [label for label in own if label.patient in women]
    for label, example in zip(own, examples(own), strict=True):
        path = folder / "export" / label.patient / f"{label.image.stem}.png"
        burn_in(slipped(example, arguments.habit), path)
    model = adapted(folder, start)
    tested = examples([label for label in labels("test") if is_of(label, "Aloka")])
    show_accuracy(start, model, [slipped(example, arguments.habit) for example in tested])
    if model:
        elsewhere = [label for label in labels("test") if not is_of(label, "Aloka")]
        show_forgetting(start, model, elsewhere[:: arguments.every])


def time(folder, arguments):
    """Each exam has a head, an abdomen, a femur and two other views, drawn from Barcelona's."""
    by_plane, random = defaultdict(list), Random(0)
    for label in labels("train", "barcelona"):
        if label.shapes or label.plane not in ADAPTED_MEASURES:
            by_plane[label.plane if label.shapes else "other"].append(label)
    exams = arguments.patients or _TIMED_EXAMS
    for exam in range(exams):
        chosen = [random.choice(by_plane[plane]) for plane in ADAPTED_MEASURES]
        chosen += random.sample(by_plane["other"], _OTHER_VIEWS_AN_EXAM)
        for number, example in enumerate(examples(chosen)):
            # Each is turned a little, since a mere copy of a scan would be left out.
            rng = np.random.default_rng([exam, number])
            frame, shapes = perturbed(rng, example, rng.normal(0, 5))
            varied = slipped(replace(example, frame=frame, shapes=shapes), rng.normal(1, SLIP_SD))
            burn_in(varied, folder / "export" / str(exam) / f"{number}.png")
    adapted(folder)


if __name__ == "__main__":
    runs = {run.__name__: run for run in (uganda, aloka, time)}
    parser = argparse.ArgumentParser()
    parser.add_argument("run", choices=runs)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--start", type=Path)
    parser.add_argument("--habit", type=float, default=1)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--patients", type=int)
    parser.add_argument("--every", type=int, default=1, help="test on every Nth scan elsewhere")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    runs[arguments.run](arguments.folder, arguments)
