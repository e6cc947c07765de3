"""The PDF, as a reader's program extracts it, and what it shares with the HTML page."""

import io
import re
import subprocess
from pathlib import Path

import pydicom
import pypdfium2
import pytest
import uharfbuzz as hb

import fetometry
from fetometry import UsageError
from fetometry.cohorts.audit import Audit
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.spool.reports import Kind
from fetometry.pacs.versions import new_reports
from fetometry.reports.audit_html import audit_page
from fetometry.reports.cohort_files import CohortFiles
from fetometry.reports.cohort_html import contents_of, index_page
from fetometry.reports.exam_files import ExamFiles
from fetometry.reports.exam_formats import RenderOptions
from fetometry.reports.html import html_report, page_of
from fetometry.reports.pdf import pdf_report
from fetometry.reports.pdf_fonts import fonts_for
from fetometry.reports.pdf_pages import Pages
from fetometry.review import downloads
from tests.cohorts.support import AT_20, AT_28, SMALL_AT_34, cohort_of
from tests.exams.made_up import FITS, SMALL, image, study
from tests.support import ROOT, needs_program

VISITS = (
    "pregnancy,scan_date,lmp,CRL,HC,AC,FL,UA PI",
    "calm,2026-04-02,2026-01-05,60,,,,",
    f"calm,2026-05-25,2026-01-05,,{AT_20},",
    f"worrying,2026-07-20,2026-01-05,,{AT_28},1.0",
    f"worrying,2026-08-31,2026-01-05,,{SMALL_AT_34},1.5",
    "worrying,2026-09-07,2026-01-05,,,260,59,",
)


def text_of(pdf):
    pages = pypdfium2.PdfDocument(pdf)
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())


def exam_of(name="ROE^JANE", lmp=SMALL):
    tags = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": name, "LastMenstrualDate": lmp}
    return fetometry.assess_all(study(**tags), values={"UA_PI": 1.9})[0]


def test_the_findings_come_first_and_the_signature_follows_the_comment():
    text = text_of(pdf_report(exam_of(), "See <b>**again**</b> {nb} in\ta week."))
    parts = "Early growth", "Estimated weight", "1.90", "<b>**again**</b> {nb} in a", "Signature"
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "ROE" not in text


@pytest.mark.parametrize("name", ["Müller^Zoë", "Иванова^Nguyễn", "山田^김민준", "สมร^አበበ"])
def test_a_name_in_any_script(name):
    text = text_of(pdf_report(exam_of(name), identify=True))
    assert name.replace("^", "") in text.replace(" ", "")


SHAPED_NAMES = {
    "Arabic": "علی\u200cزاده",  # noqa: RUF001
    "Bengali": "কৌশিক",
    "Devanagari": "क्षत्रिय",
    "Hebrew": "שָׂרָה",
    "Khmer": "ស្រីពៅ",
    "Malayalam": "കോട്ടയം",
    "Sinhala": "ශ්\u200dරී",
    "Tamil": "கோபால்",
    "Thai": "น้ำทิพย์",
}


def glyphs_of(text, font_file):
    """Each one's outline and place."""
    font, buffer = hb.Font(hb.Face(hb.Blob(font_file))), hb.Buffer()
    buffer.add_str(text)
    buffer.guess_segment_properties()
    hb.shape(font, buffer)
    outlines = [font.get_glyph_extents(glyph.codepoint) for glyph in buffer.glyph_infos]
    return outlines, [each.position for each in buffer.glyph_positions]


@pytest.mark.parametrize(("script", "name"), SHAPED_NAMES.items())
def test_a_name_is_shaped_as_by_its_scripts_whole_font(script, name):
    (_general, own), missing = fonts_for(f"ID 1 {name}")
    whole = (ROOT / f"src/fetometry/reports/fonts/{script}.ttf").read_bytes()
    assert (glyphs_of(name, own), missing) == (glyphs_of(name, whole), set())


def test_a_joiner_is_set_in_the_font_of_its_letters():
    pages = Pages("Names")
    pages.add_page()
    pages.styled(f"{SHAPED_NAMES['Arabic']} {SHAPED_NAMES['Sinhala']}", 10)
    consonant, virama, joiner = map(pages.get_fallback_font, SHAPED_NAMES["Sinhala"][:3])
    assert consonant == virama == joiner != pages.get_fallback_font(SHAPED_NAMES["Arabic"][0])


def test_several_scripts_and_stray_joiners_share_a_comment():
    comment = "\u200da\u200cb " + " ".join(SHAPED_NAMES.values())
    assert "[U+" not in text_of(pdf_report(exam_of(), comment))


def test_a_letter_that_no_font_has_is_spelled_out():
    assert "[U+10FFFD]" in text_of(pdf_report(exam_of(), "\U0010fffd"))


def test_a_long_comment_goes_on_over_pages_and_a_longer_is_refused():
    assert "Юлия END" in text_of(pdf_report(exam_of(), "Юлия\n" * 200 + "END"))
    with pytest.raises(UsageError, match="4,000"):
        pdf_report(exam_of(), "a" * 4001)


def test_twins_share_a_pdf_and_one_comment_is_not_put_on_two_patients():
    twins = fetometry.assess_all(study(folder="s/twin A") + study(ac=130, folder="s/twin B"))
    ExamFiles({"pdf": Path("twins.pdf")}, False, comment="Both well.").write(twins)
    assert re.search("fetus A.*fetus B.*Both well", text_of(Path("twins.pdf").read_bytes()))
    two = fetometry.assess_all(study() + study(folder="b", StudyInstanceUID="1.2.4"))
    with pytest.raises(UsageError, match="one exam"):
        ExamFiles({"pdf": Path("two.pdf")}, False, comment="Well.").write(two)


def test_a_report_shows_only_what_was_measured():
    page = html_report(exam_of())
    assert "Occipitofrontal diameter, mm" not in page
    assert "INTERGROWTH-21st 2017" not in page
    assert not re.search(r" --[a-z]", page.partition("<body>")[2])
    dating = html_report(fetometry.assess(crl_mm=60, values={"NT": 1.5}, scan_date="2026-04-02"))
    assert "60.0 mm" in dating
    assert not re.search("Estimated weight|Head circumference|Missing views|Delphi", dating)


def test_a_cohorts_pages_and_pdfs():
    cohort = cohort_of([], *VISITS)
    index = index_page(cohort)
    order = [index.index(part) for part in (">worrying<", "Late growth", ">calm<", "Overview")]
    assert order == sorted(order)
    assert "no-scans" not in index and "centile: no scans" not in index
    calm, worrying = (page_of(contents_of(entries, [])) for entries in cohort.pregnancies)
    assert "60.0 mm" in calm and "No weight centile" not in calm
    assert "<small>Hadlock 1985 (AC, FL)</small>" in worrying.partition("<table")[2]
    CohortFiles(None, None, None, [], False, pdfs=Path("pdfs")).write(cohort, "")
    (pdf,) = Path("pdfs").glob("worrying*.pdf")
    assert "Late growth restriction" in text_of(pdf.read_bytes())


def test_the_index_leads_to_review():
    cohort = cohort_of(study(LastMenstrualDate=FITS, folder=str(Path("export/a").absolute())))
    link, exam_id = "http://127.0.0.1:8000/token/", cohort.entries[0].exam.id
    assert f"Exam {exam_id}" in index_page(cohort)
    assert f'href="{link}#{exam_id}"' in index_page(cohort, link)
    with pytest.raises(UsageError, match="--review-link"):
        CohortFiles(None, Path("pages"), None, [], False, review_link="javascript:alert(1)")


@needs_program("dciodvfy")
def test_the_nodes_pdf_is_a_valid_object_of_the_same_patient_and_study():
    (report,) = new_reports([StudyExam([exam_of()])], [], set(), with_picture=False, with_pdf=True)
    document = pydicom.dcmread(io.BytesIO(report.files[Kind.PDF]))
    assert (document.PatientID, document.StudyInstanceUID) == ("P1", "1.2.3")
    assert "ROE JANE" in text_of(document.EncapsulatedDocument)
    Path("pdf.dcm").write_bytes(report.files[Kind.PDF])
    checked = subprocess.run(["dciodvfy", "pdf.dcm"], capture_output=True, text=True)
    assert "Error" not in checked.stderr, checked.stderr


def test_the_pages_pdf_of_a_pregnancy_has_every_visit_and_the_comment():
    exams = [entry.exam for entry in cohort_of([], *VISITS).pregnancies[1]]
    text = text_of(downloads._pregnancy_pdf(exams[-1:], exams, RenderOptions(comment="Deliver.")))
    assert all(part in text for part in ("20 Jul 2026", "31 Aug 2026", "Deliver.", "Signature"))


@pytest.mark.parametrize(("review", "word"), [(None, "automatic"), ("corrected", "as corrected")])
def test_an_audit_does_not_call_a_correction_automatic(review, word):
    scan = image("AC", 153, str(Path("export/a").absolute()), review=review)
    page = audit_page(Audit.of(cohort_of([scan], "folder,operator,AC", "a,Ann,160")))
    assert f"160.0 mm reported, 153.0 {word}" in page
