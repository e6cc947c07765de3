"""Which labels count, how the figures are made, and when a model is better."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fetometry import Ellipse, Measurement, Plane, Reason, Result, Segment
from fetometry.adapting import trials
from fetometry.adapting.calibration import LabelledFinding, site_tuning
from fetometry.adapting.estimates import mean_estimate, percent_estimate
from fetometry.adapting.figures import Statistic, figures_of
from fetometry.adapting.inputs import ADAPTED_MEASURES, InputUse, SiteInput
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.sorting import input_of, with_odd_labels_disputed
from fetometry.adapting.traces import Ink
from fetometry.adapting.trials import Attempt, ModelKind, ModelTrial
from fetometry.adapting.verdict import best_of, compared
from fetometry.engines.net.model import Limits, Tuning
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Box, affine, enlarged
from fetometry.model.markings import Naming, OperatorCaliper
from fetometry.scans.origin import Origin, Snapshot
from fetometry.scans.scan import Pane
from fetometry.screens.erasing import without_markings
from tests.adapting.sites import with_calipers

OVAL, BONE = Ellipse(300, 250, 150, 130), Segment(200, 250, 400, 250)
SHAPES = {Plane.HEAD: OVAL, Plane.ABDOMEN: OVAL, Plane.FEMUR: BONE}
ACROSS, DOWN = OVAL.major_axis, OVAL.minor_axis


def screen(plane, *calipers, reason=None):
    """Each caliper is a shape, and perhaps its name and how that is known."""
    return Result(
        source="scan.png",
        plane=plane and Plane(plane),
        reason=reason,
        shapes={plane: SHAPES[plane]} if plane in SHAPES and not reason else {},
        calipers=tuple(OperatorCaliper(shape, 0, *name) for shape, *name in calipers),
        origin=Origin(pane=Pane(Box(0, 0, 600, 500)), pixels=Snapshot(b"")),
    )


@pytest.mark.parametrize(
    ("result", "use"),
    [
        (screen("head", (OVAL, "HC", Naming.ANATOMY), (DOWN, "BPD", Naming.LABEL)), "calipers"),
        (screen("abdomen", (enlarged(OVAL, 1.2),)), "calipers"),
        (screen("abdomen", (ACROSS,), (DOWN,)), "calipers"),
        (screen("femur", (BONE,), reason=Reason.POOR_FIT), "calipers"),
        (screen("other", (OVAL, "AC", Naming.PRINTED), reason=Reason.OTHER_VIEW), "calipers"),
        (screen("other", (OVAL,), reason=Reason.OTHER_VIEW), "unnamed-calipers"),
        (screen("other", (BONE, "HL", Naming.PRINTED), reason=Reason.OTHER_VIEW), "other-calipers"),
        (screen("other", (BONE, "FL", Naming.ANATOMY), reason=Reason.OTHER_VIEW), "other-calipers"),
        (screen("head", (DOWN, "BPD", Naming.PRINTED)), "other-calipers"),
        (screen("abdomen", (ACROSS,), (enlarged(ACROSS, 0.9),)), "other-calipers"),
        (screen("femur", (BONE,), (enlarged(BONE, 0.9),)), "several-calipers"),
        (screen("head", (replace(OVAL, b=60), "HC", Naming.PRINTED)), "impossible-shape"),
        (screen("femur", (enlarged(BONE, 0.5), "FL", Naming.PRINTED)), "far-from-anatomy"),
        (screen("femur"), "unlabelled-view"),
        (screen("femur", reason=Reason.UNCERTAIN_VIEW), "uncertain-view"),
        (screen(None, reason=Reason.NOT_ULTRASOUND), "not-a-scan"),
    ],
)
def test_what_a_screen_is_good_for(result, use):
    assert input_of(result).use == use


def test_a_label_is_odd_by_the_sites_own_habit():
    sizes = [*np.linspace(1.14, 1.2, 12), 0.9]
    inputs = [input_of(screen("femur", (enlarged(BONE, size),))) for size in sizes]
    uses = [each.use for each in with_odd_labels_disputed(inputs)]
    assert uses == [*[InputUse.CALIPERS] * 12, InputUse.DISPUTED]


def test_a_label_of_the_right_size_is_odd_if_it_is_moved_or_turned():
    ovals = [*[OVAL] * 12, replace(OVAL, cx=340), replace(OVAL, a=160, b=118, angle_deg=90)]
    inputs = [input_of(screen("head", (oval,))) for oval in ovals]
    uses = [each.use for each in with_odd_labels_disputed(inputs)]
    assert uses == [*[InputUse.CALIPERS] * 12, *[InputUse.DISPUTED] * 2]


def test_no_habit_is_so_large():
    (harm, *_) = compared(trial(1.18), trial(1)).harms
    assert harm.code == "no-habit"


@given(st.lists(st.floats(-50, 50), min_size=3, max_size=20, unique=True), st.integers(1, 4))
def test_more_scans_of_the_same_women_are_no_more_evidence(values, repeats):
    estimate = mean_estimate(list(enumerate(values)) * repeats)
    reach = stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / len(values) ** 0.5
    assert estimate.interval == pytest.approx(np.mean(values) + np.array([-reach, reach]), abs=1e-6)


@given(st.lists(st.booleans(), min_size=2, max_size=40))
def test_shares_have_wilsons_interval(verdicts):
    known = stats.binomtest(sum(verdicts), len(verdicts)).proportion_ci(method="wilson")
    interval = percent_estimate(list(enumerate(verdicts))).interval
    assert interval == pytest.approx((100 * known.low, 100 * known.high), abs=1e-6)


@pytest.mark.parametrize("habit", [0.92, 1.06])
def test_offsets_and_intervals_fit_the_site_and_limits_loosen_only_a_little(habit):
    rng = np.random.default_rng(0)
    sizes = habit * (1 + rng.normal(0, 0.02, 400))
    findings = [
        LabelledFinding(n, Plane.FEMUR, enlarged(BONE, size), BONE, evidence=-9, doubt=0.01)
        for n, size in enumerate(sizes)
    ]
    tuning = site_tuning(findings, Tuning(limits={"femur": Limits(1, 3, 0.03)}))
    gain = tuning.size_gains["femur"]
    assert gain == pytest.approx(habit, abs=0.004)
    assert 0.93 < np.mean(np.abs(sizes / gain - 1) <= tuning.margins(0.01)["FL"]) < 0.97
    assert tuning.limits["femur"] == Limits(0.5, 3, 0.03)


def attempt(patient, plane, size, margin=0.1, use=InputUse.CALIPERS, **probed):
    """The model finds a shape `size` times the label's, or refuses if that is None."""
    label = {} if use == InputUse.OTHER_VIEW else {plane: SHAPES[plane]}
    source = SiteInput(Result(source=""), use, plane if label else Plane.OTHER, label, patient)
    result = Result(source="", reason=Reason.OTHER_VIEW)
    if size:
        shapes = {plane: enlarged(SHAPES[plane], size)}
        values = {name: Measurement(px, margin=margin) for name, px in biometry(shapes).items()}
        result = Result(source="", plane=plane, shapes=shapes, measurements=values)
    return Attempt(SiteScan(source, patient, b"", affine(1, 1)), result, **probed)


def trial(size, lost=0, others=0, lost_elsewhere=0, pull=0.0, margin=0.1, femur=None):
    noise = np.random.default_rng(0).normal(0, 0.01, 40)
    attempts = []
    for n in range(40):
        for plane in SHAPES:
            own = femur if femur and plane == Plane.FEMUR else size
            found = None if n < lost and plane == Plane.FEMUR else own + noise[n]
            probed = {"is_measured_elsewhere": n >= lost_elsewhere, "trace_pull": pull + noise[n]}
            attempts.append(attempt(n, plane, found, margin, **probed))
        attempts.append(attempt(n, Plane.FEMUR, 1 if n < others else None, use=InputUse.OTHER_VIEW))
    return ModelTrial(ModelKind.CALIBRATED, attempts)


@pytest.mark.parametrize(
    ("changes", "harms"),
    [
        ({}, []),
        ({"lost": 2}, []),
        ({"lost": 4}, ["views-lost"]),
        ({"others": 3}, ["more-wrong"]),
        ({"lost_elsewhere": 2}, ["lost-elsewhere"]),
        ({"pull": 0.3}, ["follows-traces"]),
        ({"margin": 0.005}, ["narrow-intervals"]),
        ({"femur": 1.06}, ["larger-error"]),
    ],
)
def test_a_smaller_error_does_not_buy_a_loss(changes, harms):
    candidate = compared(trial(0.95), trial(1, **changes))
    assert [notice.code for notice in candidate.gains] == ["smaller-error"]
    assert [notice.code for notice in candidate.harms] == harms
    assert candidate.is_better == (not harms)


def test_the_more_changed_model_is_chosen_only_if_it_is_the_more_exact():
    shipped = trial(0.95)
    near, nearer, harmful = (compared(shipped, t) for t in (trial(0.98), trial(1), trial(1, 9)))
    assert best_of([near, nearer]) is nearer
    assert best_of([nearer, near]) is nearer
    assert best_of([near, harmful]) is near
    assert best_of([compared(shipped, trial(0.951, margin=0.08))]) is None


def test_short_lengths_lower_the_weights_centile():
    exact, short = (figures_of(trial(size, lost=10)) for size in (1, 0.95))
    assert exact["EFW", Statistic.FIFTIETH_CENTILE].value == pytest.approx(50, abs=2)
    assert short["EFW", Statistic.BIAS].value == pytest.approx(-14, abs=2)
    assert short["EFW", Statistic.FIFTIETH_CENTILE].value < 15
    assert short["all", Statistic.COMPLETE].value == 75


def test_the_intervals_of_two_women_stay_within_what_is_possible():
    sizes = {0: 1.0, 1: 1.04}
    attempts = [attempt(n, plane, size, 0.1) for n, size in sizes.items() for plane in SHAPES]
    figures = figures_of(ModelTrial(ModelKind.CALIBRATED, attempts))
    assert figures["EFW", Statistic.FIFTIETH_CENTILE].interval == (0, 100)
    assert figures["FL", Statistic.MEAN_ERROR].interval[0] == 0


def test_the_probe_catches_a_model_that_follows_traces(monkeypatch):
    """This one measures out to the furthest place where erasing has smoothed the speckle."""
    tissue = np.random.default_rng(0).integers(90, 100, (500, 600), np.uint8)
    marked = with_calipers(tissue, [BONE])
    ink = Ink.of(marked, without_markings(marked, [BONE]), [BONE])

    def follower(offset, frame):
        columns = np.flatnonzero((frame != tissue).any(0))
        return Result(source="", measurements={"FL": Measurement(offset * np.ptp(columns))})

    monkeypatch.setattr(trials, "measured_unaided", follower)
    scan = replace(attempt(0, Plane.FEMUR, 1).scan, ink=ink)
    pull = trials._trace_pull(1.0, scan, tissue)
    assert pull > 0.8
    assert trials._trace_pull(1.07, scan, tissue) == pytest.approx(pull), "an offset learns nothing"


def test_a_small_sites_intervals_hold_new_scans_too():
    """The offset and the scatter are themselves uncertain when they come from twenty women."""
    rng, sds = np.random.default_rng(0), {Plane.HEAD: 0.02, Plane.ABDOMEN: 0.04, Plane.FEMUR: 0.03}
    usual, covered = Tuning(), []
    for _ in range(60):
        findings = [
            LabelledFinding(n, plane, enlarged(shape, rng.normal(1, sds[plane])), shape, 5, 0.01)
            for plane, shape in SHAPES.items()
            for n in range(20)
        ]
        tuning = site_tuning(findings, usual)
        for plane, name in ADAPTED_MEASURES.items():
            errors = rng.normal(1, sds[plane], 500) / tuning.size_gains[plane] - 1
            covered.append(np.mean(np.abs(errors) <= tuning.margins(0.01)[name]))
    coverages = np.reshape(covered, (-1, len(SHAPES))).mean(0)
    assert 0.94 < coverages.min() <= coverages.max() < 0.98
