"""What our SR says, and what it leaves out."""

import io
import json
from datetime import date

import pydicom
import pytest
from msgspec.structs import replace

from fetometry import Result, UsageError, assess, assess_all
from fetometry.model.quantity import Section
from fetometry.reports import identity, sr_content
from fetometry.reports.sr import structured_report
from fetometry.reports.sr_findings import findings
from tests.exams.made_up import SMALL, image, study
from tests.exams.test_edges_of_choosing import ABDOMEN, HEAD, SHEET, candidate, exam_of
from tests.sources.reports import report, section
from tests.support import finding

TYPED = {"hc_mm": 262, "ac_mm": 235, "fl_mm": 52, "bpd_mm": 73, "age": "28w"}


def every_item(items):
    for item in items:
        yield item
        yield from every_item(item.get("ContentSequence", ()))


def concepts(items):
    return [item.ConceptNameCodeSequence[0].CodeMeaning for item in every_item(items)]


def coded_values(items):
    coded = (item for item in every_item(items) if item.ValueType == "CODE")
    return [item.ConceptCodeSequence[0].CodeValue for item in coded]


def texts(items):
    return [item.TextValue for item in every_item(items) if item.ValueType == "TEXT"]


def unit_of(item):
    return item.MeasuredValueSequence[0].MeasurementUnitsCodeSequence[0].CodeValue


def test_an_sr_holds_one_exam_of_dicom_images_whose_patient_is_known():
    (one,), (other,) = assess_all(study()), assess_all(study(PatientID="P2"))
    with pytest.raises(UsageError, match="one exam"):
        structured_report([one, other])
    with pytest.raises(UsageError, match="needs DICOM scans"):
        structured_report(assess(hc_mm=175))
    with pytest.raises(UsageError, match=r"FL-33\.png is in none"):
        structured_report(assess([image("HC", 175), finding("FL", 33)]))
    with pytest.raises(UsageError, match="Measure again"):
        structured_report(assess([Result.from_json(image("HC", 175).to_json())]))


def test_a_scanners_report_is_no_image_and_hides_none_after_it():
    (exam,) = assess_all([report(section(FL=32)), *study()])
    assert len(identity.image_headers([exam])) == 3


def test_a_refused_picture_that_is_not_dicom_costs_no_sr():
    record = {"format": 1, "source": "study/logo.png", "reason": "not-ultrasound"}
    exam = assess([*study(), Result.from_json(json.dumps(record))])
    assert len(identity.image_headers([exam])) == 3


def test_an_sr_takes_the_uid_that_it_is_given():
    content = structured_report(assess(study()), instance_uid="1.2.9")
    assert pydicom.dcmread(io.BytesIO(content)).SOPInstanceUID == "1.2.9"


@pytest.mark.parametrize(
    ("chart", "is_converted"), [("hadlock", True), ("who", True), ("intergrowth", False)]
)
def test_a_bpds_centile_shows_the_bpd_that_its_chart_reads(chart, is_converted):
    *_, centile = sr_content.items_of(assess(**TYPED, chart=chart), "BPD")
    assert ("BPD-OI" in coded_values([centile])) == is_converted


def test_a_doppler_centile_cites_its_own_paper_and_is_given_once():
    exam = assess(values={"UA_PI": 1.1}, age="28w", chart="hadlock")
    (index,) = sr_content.items_of(exam, "UA_PI")
    assert texts([index]) == [exam.growth_chart.sources["UA_PI"]]
    assert unit_of(index) == "{ratio}"


def test_a_size_beyond_a_charts_curves_has_no_centile():
    exam = assess(hc_mm=262, ac_mm=190, fl_mm=45, age="30w", chart="who")
    written = concepts([*sr_content.items_of(exam, "AC"), *sr_content.fetus_summary(exam)])
    assert [name for name in written if "ercentile" in name] == []


def test_a_peak_velocity_has_its_mom_only_where_the_age_gives_one():
    def count(age):
        exam = assess(values={"MCA_PS": 40, "MCA_PI": 2}, age=age)
        return [len(list(sr_content.items_of(exam, name))) for name in ("MCA_PS", "MCA_PI")]

    assert (count("28w"), count(None)) == ([2, 1], [1, 1])


def test_a_flow_is_a_code_and_the_mean_of_two_sides_says_that_it_is_one():
    exam = assess(values={"UA_EDF": "absent", "UtA_left_PI": 1, "UtA_right_PI": 1.2}, age="28w")
    assert coded_values(sr_content.items_of(exam, "UA_EDF")) == ["ABSENT"]
    assert "Derivation" in concepts(sr_content.items_of(exam, "UtA_PI"))
    assert "Derivation" not in concepts(sr_content.items_of(exam, "UtA_left_PI"))


def test_the_summary_codes_the_heart_rate_and_growth_restriction():
    exam = assess(**TYPED | {"ac_mm": 190}, values={"FHR": 140})
    summary = list(sr_content.fetus_summary(exam))
    assert "Fetal Heart Rate" in concepts(summary) and "FGR-EARLY" in coded_values(summary)


def test_a_weight_whose_formula_has_no_code_cites_it():
    exam = assess(**TYPED, chart="intergrowth-2017")
    assert exam.weight.formula in texts(sr_content.fetus_summary(exam))


def test_an_lmp_is_written_only_if_it_dates_the_exam():
    def days(**dating):
        items = sr_content.dates([assess(fl_mm=31, scan_date=date(2026, 6, 15), **dating)])
        return {item.ConceptNameCodeSequence[0].CodeValue: str(item.Date) for item in items}

    assert days(lmp="2026-01-26").items() >= {("8665-2", "20260126"), ("11779-6", "20261102")}
    assert "8665-2" not in days(edd="2026-11-02") and "11778-8" in days(edd="2026-11-02")


def test_one_fetus_with_a_letter_is_not_counted_as_several():
    assert list(sr_content.shared_numbers([replace(assess(fl_mm=31), fetus="A")])) == []


def test_the_comments_say_what_was_corrected_what_was_reported_and_what_is_not_used():
    results = [image("HC", 182, review="corrected"), image("HC", 150, subplane="other")]
    said = texts(sr_content.comments([assess(results)]))
    assert "HC was corrected in review." in said
    assert [text[:7] for text in said if text.startswith("Scan")] == ["Scan 2:"]
    reported = texts(sr_content.comments([exam_of([], ("FL", 61, SHEET), ("NT", 2, SHEET))]))
    assert [text for text in reported if "as reported" in text] == [
        "FL is as reported in the sheet."
    ]
    assert not any("as reported" in text for text in texts(sr_content.comments([assess(fl_mm=61)])))


def test_the_mothers_values_are_written_once_and_each_fetuss_under_its_name():
    both = {"UtA_left_PI": 1.1, "cervix": 30, "DVP": 40, "MCA_PI": 2, "UA_PI": 1}
    first = replace(assess(values={"DVP": 50}, age="22w"), fetus="A")
    second = replace(assess(values=both, age="22w"), fetus="B")
    sections = findings([first, second])
    names = concepts(sections)
    assert (names.count("Cervix Length"), names.count("Laterality")) == (1, 1)
    assert names.count("Largest amniotic fluid pocket") == 2
    assert [text for text in texts(sections) if len(text) == 1] == ["A", "B", "B", "B", "B"]
    assert findings([assess(fl_mm=31)]) == []


def test_a_growth_restriction_is_told_of_in_a_comment_too():
    (exam,) = assess_all(study(LastMenstrualDate=SMALL))
    assert any("restriction" in text for text in texts(sr_content.comments([exam])))
    assert "FGR-UNKNOWN" not in coded_values(sr_content.fetus_summary(assess(fl_mm=31)))


def test_a_candidate_has_no_number_but_a_view_that_is_only_out_of_proportion_has():
    assert sr_content.coded_names(exam_of([HEAD, candidate("AC", 285)]), Section.BIOMETRY) == ["HC"]
    misfit = exam_of([HEAD, ABDOMEN, finding("FL", 40)])
    assert misfit.unconfirmed == ("FL",)
    assert "FL" in sr_content.coded_names(misfit, Section.BIOMETRY)


def test_the_cephalic_index_is_in_percent_and_the_other_ratios_are_not():
    items = sr_content.ratios(assess(hc_mm=262, bpd_mm=73, ofd_mm=92, ac_mm=235))
    assert [unit_of(item) for item in items] == ["{ratio}", "%"]


def test_each_twin_keeps_all_its_vessels():
    values = {"MCA_PI": 2, "UA_PI": 1, "UtA_left_PI": 1.1, "UtA_right_PI": 1.2}
    twins = [replace(assess(values=values, age="28w"), fetus=fetus) for fetus in "AB"]
    numbers = [item for item in every_item(findings(twins)) if item.ValueType == "NUM"]
    written = [float(item.MeasuredValueSequence[0].NumericValue) for item in numbers]
    counts = {value: written.count(value) for value in (2, 1, 1.1, 1.2, 1.15)}
    assert counts == {2: 4, 1: 2, 1.1: 1, 1.2: 1, 1.15: 1}  # The ratio is 2 as well.
