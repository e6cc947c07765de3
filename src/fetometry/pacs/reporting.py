"""A quiet study's results to the objects that go back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydicom import dcmread

from fetometry.exams.exam import Exam
from fetometry.exams.gathering import assess_all, headers_of
from fetometry.model.vocabulary import ChartName
from fetometry.pacs.spool import Report
from fetometry.reports.capture import secondary_capture
from fetometry.reports.sr import structured_report
from fetometry.results import Result
from fetometry.scans.header import hashed


def _basis(fetuses: Sequence[Exam]) -> str:
    headers = headers_of(result for exam in fetuses for result in exam.results)
    return hashed(*sorted({header.elements["SOPInstanceUID"] for header in headers}))


def reports_of(
    results: Sequence[Result],
    earlier: dict[str, tuple[str, Path]],
    chart: ChartName,
    with_picture: bool,
) -> Iterator[Report]:
    """For each exam that has something new. Patients who share a study's UID stay apart."""
    by_exam = defaultdict(list)
    for exam in assess_all(results, chart=chart):
        by_exam[exam.id].append(exam)
    for exam_id, fetuses in by_exam.items():
        basis = _basis(fetuses)
        old_basis, old_file = earlier.get(exam_id, (None, None))
        has_news = any(exam.measurements or exam.conflicts for exam in fetuses)
        if basis == old_basis or not (has_news or old_file):
            continue
        before = dcmread(old_file) if old_file else None
        series_uid = before.SeriesInstanceUID if before else None
        report = structured_report(fetuses, series_uid=series_uid, predecessor=before)
        yield Report(exam_id, basis, False, report)
        if with_picture:
            version = before.InstanceNumber + 1 if before else 1
            yield Report(exam_id, basis, True, secondary_capture(fetuses, version))
