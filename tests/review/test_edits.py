"""What each edit does to a finding, without a server."""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from fetometry import Segment, UsageError, assess_all, measure
from fetometry.decisions.store import DecisionStore
from fetometry.demo.phantom_dicom import region
from fetometry.measuring.scaling import Scales
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box, Scale
from fetometry.review import edits
from fetometry.review.worklist import Worklist
from fetometry.settings import Settings
from tests.review.with_candidates import demoted
from tests.support import SCALE, dicom, phantom, save_dicom, save_png


class OneFile:
    def __init__(self, path):
        store = DecisionStore(Path("decisions"), create=True)
        self.worklist = Worklist(1, store, Scales(None, None, False, []), Settings())
        self.worklist.fill([demoted(measure(path))], lambda: None)
        (self.item,) = self.worklist.items

    def edit(self, kind, **fields):
        edit = kind(file=0, **fields)
        self.worklist.save(edits.reviews_after(self.worklist, [self.item], edit))
        (result,) = self.item.results
        return result


@pytest.fixture
def unsure():
    return OneFile(save_dicom(Path("scan.dcm"), dicom(phantom("abdomen").frame)))


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (edits.Accept, {}),
        (edits.Choose, {"is_chosen": True}),
        (edits.MeasureAs, {"frame": 0, "pane": 0, "plane": Plane.ABDOMEN}),
    ],
)
def test_a_confirmed_candidate_counts_with_its_own_value_until_it_is_reset(unsure, kind, fields):
    offered = unsure.item.results[0].candidate.measurements["AC"].mm
    confirmed = unsure.edit(kind, **fields)
    assert (confirmed.review, confirmed.candidate) == ("accepted", None)
    (exam,) = assess_all([confirmed])
    assert (exam.measurements["AC"].value, exam.unconfirmed) == (offered, ())
    assert unsure.edit(edits.Reset).candidate


def test_a_rejected_candidate_is_gone_from_its_exam(unsure):
    assert assess_all([unsure.edit(edits.Reject)])[0].measurements == {}


def test_neither_a_fetus_nor_a_scale_confirms_a_candidate():
    unscaled = OneFile(save_png(Path("scan.png"), phantom("abdomen").frame))
    assert unscaled.edit(edits.Assign, fetus="B").candidate
    scaled = unscaled.edit(edits.SetScale, frame=0, line=Segment(300, 200, 400, 200), mm=15)
    length = scaled.candidate.measurements["AC"]
    assert (scaled.measurements, scaled.fetus) == ({}, "B")
    assert length.mm == pytest.approx(0.15 * length.px, rel=1e-3)


def test_locked_decisions_are_not_called_damaged(unsure, monkeypatch):
    with closing(sqlite3.connect("decisions")) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=0))
        with pytest.raises(UsageError, match="in use by another program"):
            unsure.edit(edits.Accept)


def test_a_drawn_shape_that_spans_two_scales_gives_no_length():
    frame = phantom("other").frame
    rows, columns = frame.shape
    whole, inset = Box(0, 0, columns, rows), Box(380, 150, 700, 400)
    regions = [region(whole, SCALE), region(inset, Scale(0.05, 0.05))]
    scan = OneFile(save_dicom(Path("scan.dcm"), dicom(frame, regions)))
    bone = {"femur": Segment(250, 250, 450, 250)}
    drawn = scan.edit(edits.Draw, frame=0, pane=0, plane=Plane.FEMUR, shapes=bone)
    assert (drawn.reason, drawn.measurements) == ("scale-conflict", {})
