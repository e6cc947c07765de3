"""Made-up sites, whose operators have habits that we know."""

from fetometry.adapting.inputs import ADAPTED_MEASURES
from fetometry.model.geometry import enlarged
from fetometry.screens.training.pens import CaliperPen
from tests.support import phantom, save_png

_PEN = CaliperPen(edging="shadow")


def with_calipers(frame, shapes):
    marked = frame.copy()
    for shape in shapes:
        _PEN.draw_dots(marked, shape)
        for end in shape.outline(2):
            _PEN.draw_mark(marked, end)
    return marked


def marked_phantom(plane, seed, habit):
    """Its calipers are `habit` times as large as its anatomy."""
    simulated = phantom(plane, seed)
    return with_calipers(simulated.frame, [enlarged(s, habit) for s in simulated.shapes.values()])


def write_site(folder, women, habit, planes=tuple(ADAPTED_MEASURES)):
    for seed in range(women):
        for plane in planes:
            save_png(folder / f"Woman {seed}" / f"{plane}.png", marked_phantom(plane, seed, habit))
    return folder
