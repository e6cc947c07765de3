"""Frames in memory, or still arriving, are a clip."""

from unittest.mock import Mock

import numpy as np
import pytest

import fetometry
from fetometry import LiveClip, UsageError
from fetometry.measuring import screens
from fetometry.reports.html import html_report
from tests.screens.ruled import with_ruler
from tests.support import phantom


def drifting(plane, count):
    return [np.roll(phantom(plane).frame, shift, axis=1) for shift in range(count)]


def through_one_buffer(frames):
    """As a frame grabber gives them."""
    buffer = np.empty_like(frames[0])
    for frame in frames:
        buffer[:] = frame
        yield buffer


@pytest.mark.parametrize(
    "frames", [drifting("head", 2), drifting("head", 15) + drifting("femur", 4)]
)
def test_a_stack_and_an_iterator_give_the_same_findings(frames):
    of_stack = fetometry.measure(np.stack(frames), name="clip", mm_per_pixel=0.15)
    assert of_stack[0].good_frames > 1
    assert fetometry.measure(through_one_buffer(frames), name="clip", mm_per_pixel=0.15) == of_stack


def test_each_result_comes_before_the_next_frame_is_asked_for():
    frames = iter(drifting("head", 4))
    clip = LiveClip(mm_per_pixel=0.15)
    results = clip.follow(frames)
    assert [next(results).frame for _ in range(2)] == [0, 1]
    assert clip.findings()[0].reason == "no-steady-view"
    (lost,) = clip.add(None)
    assert (lost.frame, lost.status) == (2, "error")
    for frame in frames:
        clip.add(np.dstack([frame] * 3))
    (finding,) = clip.findings()
    assert finding.good_frames == 4
    assert "data:image" in html_report(fetometry.assess([finding]))


@pytest.mark.parametrize(
    ("frames", "complaint"),
    [
        ([], "no frames"),
        (["a.png", "b.png"], "measure_many"),
        ([(True, np.zeros((99, 99)))] * 3, "gives a pair"),
        ([np.zeros((99, 99))] * 3 + [np.zeros((99, 98))], "one size"),
        ([np.zeros((9, 99, 99))] * 3, "An array should hold"),
    ],
)
@pytest.mark.parametrize("given_as", [list, iter])
def test_what_is_no_clip_is_a_wrong_call(frames, complaint, given_as):
    with pytest.raises(UsageError, match=complaint):
        fetometry.measure(given_as(frames))


def test_a_split_screen_with_no_view_is_read_at_the_start_of_a_run_only(monkeypatch):
    scan = phantom("other").frame[::2, ::2]
    frame = np.hstack([scan, np.zeros((len(scan), 30), np.uint8), scan])
    reading = Mock(wraps=screens.read_markings)
    monkeypatch.setattr(screens, "read_markings", reading)
    clip = LiveClip()
    for _ in range(4):
        clip.add(frame)
    assert reading.call_count == 2  # As two panes, and as one.


def test_a_change_of_depth_is_seen_though_the_grabber_has_one_buffer():
    frames = [with_ruler(phantom("head").frame, gap_px) for gap_px in (33.3, 33.3, 40)]
    results = list(LiveClip(ruler_mm=5).follow(through_one_buffer(frames)))
    scales = [result.mm_per_pixel.x for result in results]
    assert scales == pytest.approx([0.15, 0.15, 0.125], rel=0.01)


@pytest.mark.parametrize("given_as", [np.stack, iter])
def test_different_heads_of_one_size_are_no_clip(given_as):
    head = phantom("head").frame
    heads = [np.roll(head, shift, axis=(0, 1)) for shift in (0, 30, -20, 15)]
    (result,) = fetometry.measure(given_as(heads))
    assert (result.reason, result.cause.code) == ("no-steady-view", "separate-scans")


def test_normalised_floats_are_measured_and_frames_must_come_first():
    frame = phantom("head").frame
    assert fetometry.measure(frame / 127.5 - 1)[0].plane == "head"
    with pytest.raises(UsageError, match="frames first"):
        fetometry.measure(np.dstack([frame] * 8))
