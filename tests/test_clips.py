import tracemalloc

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import Measurement, Plane, Result, measure
from fetometry.measuring.clips import summarise
from tests.support import dicom, phantom, records, save_video, true_px


def sweep():
    planes = ["head"] * 6 + ["other"] * 2 + ["abdomen"] + ["other"] * 2 + ["femur"] * 5
    return [np.roll(phantom(plane).frame, index, 1) for index, plane in enumerate(planes)]


def femur(frame, px, confidence=0.9):
    return Result(
        source="clip",
        frame=frame,
        plane=Plane.FEMUR,
        confidence=confidence,
        measurements={"FL": Measurement(px)},
    )


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp4", "libx264"), ("a.avi", "mjpeg"), ("a.mov", "mpeg4"), ("dicom", None)],
)
def test_a_clip_gives_each_steady_plane_once_and_ignores_an_odd_frame(tmp_path, name, codec):
    head, bone = measure(
        save_video(tmp_path / name, sweep(), codec) if codec else dicom(np.stack(sweep()))
    )
    assert (head.plane, head.good_frames, bone.plane, bone.good_frames) == ("head", 6, "femur", 5)
    assert head.frame < 6 < 11 <= bone.frame
    assert head.measurements["HC"].px == pytest.approx(true_px("head", "HC"), rel=0.02)
    assert 0 < head.measurements["HC"].spread < 0.01


def test_every_frame_gives_them_all_with_a_video_overlay(tmp_path):
    found = records(save_video(tmp_path / "a.mp4", sweep()), "--every-frame", "--overlays", "drawn")
    assert [record["frame"] for record in found] == list(range(16))
    assert found[8]["plane"] == "abdomen"
    with av.open(found[0]["overlay"]) as video:
        assert len(list(video.decode(video=0))) == 16


@given(st.integers(0, 19), st.floats(1.1, 3))
def test_one_odd_frame_never_wins_however_sure_it_is(odd, factor):
    frames = [femur(n, 100 * factor, 1.0) if n == odd else femur(n, 100) for n in range(20)]
    (finding,) = summarise(frames, 20)
    assert (finding.measurements["FL"].px, finding.measurements["FL"].spread) == (100, 0)


def test_a_clip_that_never_settles_is_refused():
    (result,) = summarise([femur(n, 100 * 1.2**n) for n in range(9)], 9)
    assert (result.reason, result.measurements) == ("no-steady-view", {})


def test_memory_does_not_grow_with_a_clips_length():
    def peak_bytes(count):
        tracemalloc.start()
        summarise((femur(n, 100 + n % 3) for n in range(count)), count)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(10_000) < 1.5 * peak_bytes(200)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_a_truncated_video_is_an_error(tmp_path, name, codec):
    content = save_video(tmp_path / name, sweep(), codec).read_bytes()
    assert measure(content[: len(content) // 2])[0].reason == "corrupt"
