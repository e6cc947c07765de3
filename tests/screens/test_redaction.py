"""Blacking out text."""

import base64
import io

import cv2
import numpy as np
import pytest
from PIL import Image

from fetometry import measure
from fetometry.model.geometry import Box, Segment
from fetometry.reports.html import picture_base64
from fetometry.screens import ocr, redaction
from fetometry.screens.edges import SharpEdges
from fetometry.screens.redaction import without_text
from fetometry.screens.text_lines import find_text_lines
from fetometry.screens.training.pens import CaliperPen, TextPen, paint
from tests.screens.drawn import ID, SANS
from tests.support import phantom


def legible(frame):
    lines = find_text_lines(SharpEdges.of(frame))
    return " ".join(ocr.read_line(frame, [line.box], ocr.CAREFUL).text for line in lines)


@pytest.mark.parametrize(("size_px", "grey"), [(13, 255), (18, 150), (40, 255)])
def test_a_name_on_the_anatomy_is_blacked_out_and_the_tissue_is_left(size_px, grey):
    head = phantom("head")
    frame, (x, y) = head.frame.copy(), map(round, head.shapes["head"].centre)
    TextPen(SANS, size_px, grey).draw(frame, ID, x - 130, y + 20)
    redacted = without_text(frame)
    assert not redacted[frame != head.frame].any()
    assert (redacted != frame).sum() < 30 * size_px**2


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_name_on_its_side_or_upside_down_is_blacked_out(quarter_turns):
    scan = phantom("abdomen").frame
    turned = np.rot90(scan, quarter_turns).copy()
    TextPen(SANS, 18).draw(turned, "OKONKWO Maria", turned.shape[1] // 2 - 90, len(turned) // 2)
    frame = np.rot90(turned, -quarter_turns).copy()
    redacted = without_text(frame)
    assert not redacted[frame != scan].any()
    assert (redacted == frame).mean() > 0.95


@pytest.mark.parametrize("angle_deg", [12, 45, -30, 150])
def test_a_slanted_name_is_blacked_out(angle_deg):
    scan, stencil = phantom("abdomen").frame, np.zeros((300, 300), np.uint8)
    TextPen(SANS, 18).draw(stencil, "OKONKWO Maria 48213", 40, 140)
    turn = cv2.getRotationMatrix2D((150, 150), angle_deg, 1)
    frame = scan.copy()
    paint(frame, cv2.warpAffine(stencil, turn, stencil.shape), 250, 120, 255)
    redacted = without_text(frame)
    assert not redacted[frame != scan].any()
    assert (redacted == frame).mean() > 0.95


def test_text_that_shows_only_in_colour_is_blacked_out_too():
    rgb = np.dstack([phantom("abdomen").frame] * 3)
    x, y = map(round, phantom("abdomen").shapes["abdomen"].centre)
    TextPen(SANS, 20, (220, 20, 20)).draw(rgb, "Rosalind Quimby", x - 80, y + 40)
    redacted = without_text(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb=rgb)
    assert not redacted[rgb[..., 0] != rgb[..., 1]].any()


def test_a_reports_picture_shows_text_only_when_it_may_identify():
    head = phantom("head")
    frame, (x, y) = head.frame.copy(), map(round, head.shapes["head"].centre)
    TextPen(SANS, 18).draw(frame, ID, x - 60, y + 40)
    (result,) = measure(frame)

    def shown(identify):
        picture = Image.open(io.BytesIO(base64.b64decode(picture_base64(result, identify))))
        return legible(cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2GRAY))

    assert ("4821" in shown(True), "4821" in shown(False)) == (True, False)


@pytest.mark.parametrize("reading", ["88888888", "fr......"])
def test_a_dotted_caliper_that_reads_as_a_few_characters_is_not_text(monkeypatch, reading):
    line = ocr.ReadText(reading, (0.99,) * len(reading))
    monkeypatch.setattr(redaction, "read_line", lambda *_: line)
    assert not redaction._is_text(Box(300, 260, 500, 276), phantom("femur").frame, is_upright=True)


def test_dots_on_black_are_not_taken_for_text_unread_and_the_smallest_letters_are():
    dots, letters = np.zeros((2, 60, 200), np.uint8)
    CaliperPen(dot_pitch_px=6).draw_dots(dots, Segment(20, 28, 180, 32))
    TextPen(SANS, 7).draw(letters, ID, 20, 26)
    assert not redaction._is_text(Box(26, 27, 174, 34), dots, is_upright=True)
    assert not without_text(letters).any()
