import re
import tracemalloc
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fetometry import Measurement, Plane, Result, Scale, measure
from fetometry.measuring.clips import summarise
from fetometry.model.errors import uncertain_view
from fetometry.model.vocabulary import ScaleSource
from tests.support import dicom, phantom, records, save_video, true_px, without_site_margins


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


def test_a_truncated_video_gives_the_frames_that_are_left_or_an_error(tmp_path):
    def first_half(name, codec):
        content = save_video(tmp_path / name, sweep(), codec).read_bytes()
        return measure(content[: len(content) // 2])

    assert first_half("a.mp4", "libx264")[0].reason == "corrupt"  # Its index was at the end.
    (head,) = first_half("a.avi", "mjpeg")
    assert head.plane == "head"
    assert re.search(r"12 of the clip's frames are damaged or missing", head.notes[0])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mpg", "mpeg2video"), ("a.ts", "libx264"), ("a.wmv", "wmv2")]
)
def test_other_common_containers_are_clips_too(tmp_path, name, codec):
    assert [r.plane for r in measure(save_video(tmp_path / name, sweep(), codec))] == [
        "head",
        "femur",
    ]


@given(st.floats(1.1, 1.6), st.integers(3, 30), st.integers(3, 30))
def test_each_size_in_a_clip_is_a_finding_of_its_own(factor, first, second):
    sizes = [100] * first + [100 * factor] * second
    findings = summarise([femur(n, px) for n, px in enumerate(sizes)], len(sizes))
    assert [(f.measurements["FL"].px, f.good_frames) for f in findings] == [
        (100, first),
        (100 * factor, second),
    ]
    assert {finding.measurements["FL"].spread for finding in findings} == {0}


def test_a_slow_change_of_zoom_is_not_one_confident_value():
    findings = summarise([femur(n, 174 - n) for n in range(36)], 36)
    assert len(findings) > 1


def test_doubtful_frames_neither_outvote_good_ones_nor_blur_them():
    frames = [femur(n, 100) for n in range(4)]
    frames += [replace(femur(n, 103 if n < 30 else 130, 1.0), doubtful=True) for n in range(4, 60)]
    good, other = summarise(frames, 60)
    assert (good.measurements["FL"].px, good.good_frames, good.doubtful) == (100, 4, False)
    assert (other.measurements["FL"].px, other.doubtful) == (130, True)


def test_a_followed_frame_measures_as_a_still_does_and_claims_no_more(monkeypatch):
    without_site_margins(monkeypatch)
    head = phantom("head").frame
    zooms = [cv2.getRotationMatrix2D((400, 270), 0, zoom) for zoom in [1] * 4 + [0.96] * 4]
    frames = [cv2.warpAffine(head, zoom, head.shape[::-1]) for zoom in zooms]
    for frame, result in zip(
        frames, measure(dicom(np.stack(frames)), every_frame=True), strict=True
    ):
        followed, still = result.measurements["HC"], measure(frame)[0].measurements["HC"]
        assert followed.px == pytest.approx(still.px, rel=0.005)
        # One look widens the interval. The first frame, and the change of size, get two.
        assert (followed.margin > 1.15 * still.margin) == (result.frame not in (0, 4))


def test_colour_in_a_video_is_seen(tmp_path):
    bone, rgb = phantom("femur").shapes["femur"], np.dstack([phantom("femur").frame] * 3)
    cv2.circle(rgb, np.rint(bone.ends[1]).astype(int).tolist(), 26, (220, 40, 30), -1)
    (result,) = measure(save_video(tmp_path / "a.mp4", [rgb] * 4), plane="femur")
    assert result.reason == "under-colour"


def test_a_videos_tags_may_be_in_any_encoding(tmp_path):
    content = save_video(tmp_path / "a.avi", sweep()[:4], "mjpeg").read_bytes()
    assert b"Lavf" in content
    assert measure(content.replace(b"Lavf", "Zoë ".encode("latin-1")))[0].plane == "head"


def heads(sizes, **fields):
    """A frame for each size, which is a share of a 182 mm head, scaled by its header."""
    scaled = {"mm_per_pixel": Scale(0.1, 0.1), "scale_source": ScaleSource.REGION}
    return [
        replace(
            femur(frame, 1),
            **scaled | {"plane": Plane.HEAD} | fields,
            measurements={"HC": Measurement(1820 * size, 182 * size)},
        )
        for frame, size in enumerate(sizes)
    ]


def sizes_found(frames):
    findings = summarise(frames, len(frames))
    return [(round(f.measurements["HC"].mm / 182, 2), f.doubtful) for f in findings]


UP = np.linspace(0.88, 1, 8).tolist()
DOWN = UP[::-1]
SWEEPS = {
    "in, then held": UP + [1] * 6,
    "held, then out": [1] * 6 + DOWN,
    "through": UP + DOWN[1:],
    "through, quickly": [0.84, 0.88, 0.92, 0.96, 1, 0.96, 0.92, 0.88],
    "through, slowly": np.sqrt(1 - np.linspace(-0.6, 0.6, 200) ** 2).tolist(),
    "to and fro": (UP + DOWN[1:]) * 4,
    "shallow": [*np.linspace(0.94, 1, 12), 1, 1, 1, 1],
    "with two odd frames": UP + [1] * 9 + [1.04] * 2 + [1] * 9,
}


@pytest.mark.parametrize("sizes", SWEEPS.values(), ids=SWEEPS)
@pytest.mark.parametrize("source", [ScaleSource.REGION, ScaleSource.FLAG])
def test_a_sweep_gives_the_size_at_which_the_head_is_whole(sizes, source):
    (finding,) = summarise(heads(sizes, scale_source=source), len(sizes))
    assert finding.measurements["HC"].mm == pytest.approx(182, rel=0.01)
    assert not finding.doubtful
    assert "as the probe moves" in finding.notes[0]


def test_a_long_pause_beside_the_head_counts_only_if_it_may_be_the_true_size():
    sizes = [0.88] * 40 + UP + [1] * 4
    assert sizes_found(heads(sizes)) == [(1, False)]
    both = [(0.88, False), (1, False)]
    assert sizes_found(heads(sizes, scale_source=ScaleSource.FLAG)) == both
    assert sizes_found(heads(sizes, plane=Plane.ABDOMEN)) == both


@pytest.mark.parametrize("sizes", [UP, DOWN, np.linspace(0.85, 1, 40), [0.88] * 9 + UP])
def test_a_sweep_that_stops_short_is_doubtful(sizes):
    ((size, is_doubtful),) = sizes_found(heads(sizes))
    assert size >= 0.98
    assert is_doubtful


def test_a_sweep_with_an_unsteady_outline_is_still_a_sweep():
    sizes = [0.879, 0.904, 0.913, 0.909, 0.948, 0.969, 0.967, 0.986, 0.951, 0.909, 0.913, 0.879]
    ((size, _),) = sizes_found(heads(sizes))
    assert size >= 0.97


def test_a_trunk_that_is_still_growing_gives_its_largest_size_among_others():
    assert (1, True) in sizes_found(heads(UP, plane=Plane.ABDOMEN))


def test_sweeps_through_two_heads_give_both():
    first = heads(UP + DOWN)
    second = heads([0.85 * size for size in UP + DOWN])
    frames = first + [replace(frame, frame=frame.frame + 30) for frame in second]
    assert sizes_found(frames) == [(1, False), (0.85, False)]


def test_doubtful_frames_that_swell_do_not_overrule_a_head_that_was_held():
    frames = heads([1] * 12 + np.linspace(1.02, 1.12, 6).tolist())
    frames[12:] = [replace(frame, doubtful=True) for frame in frames[12:]]
    assert sizes_found(frames)[0] == (1, False)


@given(st.integers(0, 999), st.floats(0.002, 0.012), st.integers(40, 300))
@example(497, 0.012, 40)
def test_jitter_is_no_sweep_and_does_not_enlarge_a_head(seed, jitter, count):
    sizes = np.random.default_rng(seed).normal(1, jitter, count)
    (finding,) = summarise(heads(sizes), count)
    assert finding.measurements["HC"].mm == pytest.approx(182, rel=0.021)
    assert (finding.notes, finding.doubtful) == ((), False)


def test_a_sweep_through_a_phantom_head_gives_its_circumference():
    head = phantom("head").frame
    zooms = [cv2.getRotationMatrix2D((400, 270), 0, zoom) for zoom in UP + [1] * 4]
    (result,) = measure(dicom(np.stack([cv2.warpAffine(head, z, (800, 540)) for z in zooms])))
    assert result.measurements["HC"].px == pytest.approx(true_px("head", "HC"), rel=0.02)


@pytest.mark.parametrize(("sure_frames", "is_measured"), [(0, False), (2, False), (3, True)])
def test_a_clip_of_candidates_gives_a_candidate_unless_three_frames_are_sure(
    sure_frames, is_measured
):
    frames = heads([1] * 9)
    unsure = [frame.as_candidate(uncertain_view(Plane.HEAD)) for frame in frames[sure_frames:]]
    (finding,) = summarise(frames[:sure_frames] + unsure, 9)
    assert (finding.reason is None, finding.candidate is None) == (is_measured, is_measured)
    assert finding.with_candidate_measured().measurements["HC"].mm == 182


def test_one_candidate_frame_is_no_candidate():
    frames = heads([1, 1.2, 1.4, 1.6])
    (result,) = summarise([f.as_candidate(uncertain_view(Plane.HEAD)) for f in frames], 4)
    assert (result.reason, result.candidate) == ("no-steady-view", None)
