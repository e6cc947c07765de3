"""A benchmark's best guess for a scan that is refused.

The guess lies beside the refusal, in `forced`. The result stays refused and has no measurements,
so nothing that reads those can take a guess for one.
"""

from dataclasses import replace

from fetometry.engines.protocol import Engine
from fetometry.measuring.screens import Screen
from fetometry.measuring.values import with_values
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import inverse, transformed
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Candidate, Result

_NOTHING_TO_GUESS_FROM = (Reason.BLANK, Reason.NO_2D_REGION)
_LEAST_SIDE_PX = 16


def as_guess(shown: Result | Candidate) -> Candidate:
    """Intervals and marks of quality hold only for what is measured, so a guess has none."""
    assert shown.plane is not None
    measurements = {
        name: replace(measurement, margin=None, spread=None)
        for name, measurement in shown.measurements.items()
    }
    return Candidate(plane=shown.plane, shapes=shown.shapes, measurements=measurements)


def _guess(screen: Screen, engine: Engine, refusal: Result) -> Candidate | None:
    if refusal.candidate:
        return as_guess(refusal.candidate)
    # A refusal's pane may be the whole of a screen that only looked split.
    pane = refusal.origin.pane or screen.panes[refusal.pane]
    view, to_view = screen.view(pane)
    if refusal.reason in _NOTHING_TO_GUESS_FROM or min(view.shape) < _LEAST_SIDE_PX:
        return None
    try:
        found = engine.guess(view, screen.settings.plane)
    except NoMeasurement:
        return None
    found = replace(found, shapes=transformed(found.shapes, inverse(to_view)))
    if pane.conflict:  # Neither of two scales that disagree may give millimetres.
        pane = replace(pane, scale=None, pixel_aspect=pane.aspect)
    return as_guess(with_values(refusal, found, pane))


def with_guesses(screen: Screen, engine: Engine, results: list[Result]) -> list[Result]:
    """A frame's results, with a guess for each refusal in which the engine can find any shape."""
    return [
        result
        if result.status == Status.MEASURED
        else replace(result, forced=_guess(screen, engine, result))
        for result in results
    ]
