"""Reviewed scans as a label folder, ready for `fetometry train`."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from PIL import Image

from fetometry.decisions.decision import Decision
from fetometry.decisions.store import DecisionStore, content_key
from fetometry.labels.format import Label, write_labels
from fetometry.measuring.reviewing import decided_result, screen_of
from fetometry.measuring.scaling import Scales
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Scale, transformed
from fetometry.model.vocabulary import Verdict
from fetometry.scans.reading import read
from fetometry.scans.scan import Picture
from fetometry.screens.redaction import without_text
from fetometry.settings import Settings

_PATIENT_DIGITS, _IMAGE_NAME_DIGITS = 12, 16


def _label(screen: Screen, decision: Decision, image: Path, patient: str, identify: bool) -> Label:
    result = decided_result(decision, screen)
    if not identify:
        picture = screen.picture
        redacted = without_text(picture.grey, rgb=picture.rgb() if picture.rgb else None)
        screen = replace(screen, picture=Picture(redacted))
    view, to_view = screen.view(screen.panes[result.pane])
    image.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(view).save(image)
    scale = None
    if result.mm_per_pixel:
        mm_per_pixel = result.mm_per_pixel.x / float(to_view[0, 0])
        scale = Scale(mm_per_pixel, mm_per_pixel)
    # A shape that nobody has moved is the model's own, and the label says so.
    is_own = decision.is_redrawn or (decision.is_changed and not decision.shapes)
    return Label(
        image,
        split="train",
        source="review-corrected" if is_own else "model-labelled",
        patient=patient,
        plane=decision.plane,
        subplane=None,
        scale=scale,
        shapes=transformed(decision.shapes, to_view),
    )


def _is_a_label(decision: Decision) -> bool:
    is_passed = decision.verdict in (Verdict.ACCEPTED, Verdict.CORRECTED)
    return is_passed and bool(decision.shapes or decision.plane == Plane.OTHER)


def _labels(
    paths: Iterable[str],
    store: DecisionStore,
    scales: Scales,
    settings: Settings,
    folder: Path,
    identify: bool,
) -> Iterator[Label]:
    done = set()
    for path in paths:
        try:
            key = content_key(path)
        except NoMeasurement:
            continue
        _, review = store.load(key)
        kept = [decision for decision in review.decisions if _is_a_label(decision)]
        if key in done or not kept:
            continue
        done.add(key)
        scan = scales.for_file(str(Path(path).absolute())).applied(read(path))
        # Training sets whole patients aside; a study stands in for one, as no ID may be exported.
        patient = hashlib.sha256((scan.study_uid or key).encode()).hexdigest()[:_PATIENT_DIGITS]
        for number, decision in enumerate(kept):
            screen = screen_of(scan, decision.frame, decision.shapes, review, settings)
            image = folder / "images" / f"{key[:_IMAGE_NAME_DIGITS]}-{number}.png"
            yield _label(screen, decision, image, patient, identify)


def export_labels(
    paths: Iterable[str],
    store: DecisionStore,
    scales: Scales,
    settings: Settings,
    folder: Path,
    identify: bool = False,
) -> int:
    """Write each accepted or corrected finding with its pane's image, and give their number.

    Text on the images is blacked out, unless `identify` is set.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists. Export to a new folder.")
    labels = list(_labels(paths, store, scales, settings, folder, identify))
    if not labels:
        raise UsageError("None of these scans has been accepted or corrected yet.")
    write_labels(folder, labels)
    return len(labels)
