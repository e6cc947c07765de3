"""Which test scans the default engine measures: alone, degraded, and among 30 other views.

`python -m benchmarks.views [MODEL]`
"""

import csv
import sys
import zlib
from collections import defaultdict
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from benchmarks.common import LABELS, labels, share, show
from fetometry import assess, measure, read
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.biometry import biometry
from fetometry.model.vocabulary import OFF_PLANE, Criterion, Subplane
from fetometry.parallel import thread_map

MODEL = sys.argv[1] if __name__ == "__main__" and sys.argv[1:] else None
UGANDA = "Uganda's abdomens and femurs"
_WIDE_SCREEN, _ASSUMED_MM_PER_PIXEL, _EXAMS_OF_EACH_PATIENT = (720, 1280), 0.15, 5


def degraded(frame, seed):
    """Dimmed, blurred and set small in a wide screen, otherwise than in training."""
    rng = np.random.default_rng(seed)
    zoom = min(rng.uniform(0.4, 0.5) * _WIDE_SCREEN[1] / frame.shape[1], 640 / len(frame))
    small = cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    dim = (cv2.blur(small, (5, 3)) / 255) ** 1.2 * 255 * rng.uniform(0.5, 0.7)
    screen = np.zeros(_WIDE_SCREEN, np.uint8)
    top, left = rng.integers((50, 150), np.subtract(_WIDE_SCREEN, small.shape) - (0, 150))
    screen[top : top + len(small), left : left + small.shape[1]] = dim
    screen[:36] = 70
    for row, words in enumerate(("OB  C5-2  MI 1.1", "Gain 48", "DR 60", "Depth 18")):
        cv2.putText(screen, words, (12, 26 + 40 * row), cv2.FONT_HERSHEY_DUPLEX, 0.6, 220)
    return screen, zoom


def measured(label):
    """A scan with no known scale gets one, so that it cannot stay out of an exam for that."""
    scale = (label.scale.x, label.scale.y) if label.scale else _ASSUMED_MM_PER_PIXEL
    results = measure(label.image, model=MODEL, mm_per_pixel=scale, ignore_ruler=True)
    return max(results, key=lambda result: bool(result.measurements))


def is_right(label, result):
    return bool(result.measurements) and result.plane == label.plane


def degraded_outcome(label):
    screen, zoom = degraded(read(label.image).frame(), zlib.crc32(label.image.name.encode()))
    result = measure(screen, model=MODEL)[0]
    found, truth = result.measurements, biometry(label.shapes)
    errors = [
        abs(found[n].px / zoom / truth[n] - 1)
        for n in ("HC", "AC", "FL")
        if n in found and n in truth
    ]
    return is_right(label, result), errors


def others_table(pairs):
    by_source = defaultdict(list)
    for label, result in pairs:
        by_source[label.source].append(result)
    by_source["all"] = [result for _, result in pairs]
    rows = [
        (
            name,
            share([bool(r.measurements) for r in some]),
            share([bool(r.candidate) for r in some]),
        )
        for name, some in by_source.items()
    ]
    show(("Other views", "Measured", "Offered as a candidate"), rows)


@cache
def sites():
    with (LABELS / "scans.csv").open(newline="") as table:
        return {LABELS / row["image"]: row["site"] for row in csv.DictReader(table)}


def groups_of(label):
    groups = [label.plane, "all"]
    if label.source == "africa":
        groups.append("African scans")
    if sites()[label.image] == "Uganda" and label.plane in ("abdomen", "femur"):
        groups.append(UGANDA)
    return groups


def standard_table(pairs):
    groups = {name: [] for name in (*STRUCTURES, "African scans", UGANDA, "all")}
    hard = thread_map(degraded_outcome, [label for label, _ in pairs])
    for (label, result), outcome in zip(pairs, hard, strict=True):
        is_offered = is_right(label, result.with_candidate_measured())
        is_another = bool(result.measurements) and result.plane != label.plane
        for name in groups_of(label):
            groups[name].append(
                (is_right(label, result), is_offered, is_another, result.doubtful, *outcome)
            )
    rows = []
    for name, outcomes in groups.items():
        plain, offered, another, doubtful, hard, errors = zip(*outcomes, strict=True)
        errors = [error for some in errors for error in some]
        mean_error = f"{np.mean(errors):.1%}" if errors else ""
        shares = [f"{np.mean(each):.1%}" for each in (offered, doubtful, hard)]
        rows.append((name, share(plain), *shares, mean_error, sum(another)))
    header = "Measured", "Or a candidate", "Doubtful", "Measured when degraded", "Its error"
    show(("Standard views", *header, "As another view"), rows)


def values(results):
    """Those that an exam derives from. It shows the unconfirmed ones, and uses none of them."""
    exam = assess([replace(result, study_uid=None) for result in results])
    counted = exam.measurements.keys() - exam.unconfirmed
    return {name: round(exam.measurements[name].value, 6) for name in counted}


def changes(clean, mixed):
    """One exam may have several."""
    return {
        "The clean exam's values": mixed == clean,
        "A value withheld": bool(clean.keys() - mixed.keys()),
        "A value added": bool(mixed.keys() - clean.keys()),
        "A value changed": any(mixed.get(name, value) != value for name, value in clean.items()),
    }


def exams_table(standard, others):
    by_patient, rng, outcomes = defaultdict(list), np.random.default_rng(0), []
    for label, result in standard:
        by_patient[label.patient].append(result)
    for views in by_patient.values():
        clean = values(views)
        for _ in range(_EXAMS_OF_EACH_PATIENT if clean else 0):
            noise = [others[n][1] for n in rng.choice(len(others), 30, replace=False)]
            outcomes.append(changes(clean, values(views + noise)))
    show(
        ("One patient's views among 30 others", "Exams"),
        [(kind, share([outcome[kind] for outcome in outcomes])) for kind in outcomes[0]],
    )


def quality_table(pairs):
    heads = [(label, r) for label, r in pairs if label.plane == "head" and is_right(label, r)]
    cavum = [
        (label.landmarks["cavum"] is not None, result.quality[Criterion.CAVUM_SEEN])
        for label, result in heads
        if "cavum" in label.landmarks and Criterion.CAVUM_SEEN in result.quality
    ]
    cerebellar = [r for label, r in pairs if label.subplane == Subplane.CEREBELLAR]
    for_biometry = [r for label, r in heads if label.subplane and label.subplane not in OFF_PLANE]
    rows = {
        "Cerebellar heads known, or refused": [
            r.subplane == Subplane.CEREBELLAR or not r.measurements for r in cerebellar
        ],
        "Biometry heads kept": [r.subplane not in OFF_PLANE for r in for_biometry],
        "Cavum seen, where one is labelled": [seen for is_there, seen in cavum if is_there],
        "Cavum not seen, where none is": [not seen for is_there, seen in cavum if not is_there],
    }
    show(("Heads", "Right"), [(name, share(verdicts)) for name, verdicts in rows.items()])


def ends_table(pairs):
    errors = defaultdict(list)
    for label, result in pairs:
        if "femur" in label.shapes and is_right(label, result):
            error = abs(result.measurements["FL"].px / label.shapes["femur"].length - 1)
            errors[result.quality[Criterion.CLEAR_ENDS]].append(error)
    rows = [(is_clear, len(some), f"{np.mean(some):.1%}") for is_clear, some in errors.items()]
    show(("clear_ends", "Femurs", "Mean error"), rows)


def hearts_table(pairs):
    errors = defaultdict(list)
    for label, result in (pair for pair in pairs if "heart" in pair[0].shapes):
        for name, truth in biometry(label.shapes).items():
            if found := result.measurements.get(name):
                errors[name].append(100 * abs((found.px or found.value) / truth - 1))
    rows = [
        (name, f"{np.mean(some):.2f}", f"{max(some):.1f}", sum(error > 15 for error in some))
        for name, some in errors.items()
    ]
    show(("Cardiac error in %", "Mean", "Worst", "Scans over 15%"), rows)


if __name__ == "__main__":
    scans = labels("test")
    pairs = list(zip(scans, thread_map(measured, scans), strict=True))
    others = [pair for pair in pairs if pair[0].plane == "other"]
    standard = [p for p in pairs if p[0].plane != "other" and p[0].subplane not in OFF_PLANE]
    others_table(others)
    standard_table(standard)
    exams_table(standard, others)
    quality_table(pairs)
    ends_table(pairs)
    hearts_table(pairs)
