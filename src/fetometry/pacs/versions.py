"""Which SRs a study needs now, given those that it has had. Each exam ends with one that stands."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydicom import Dataset, dcmread

from fetometry.pacs import documents
from fetometry.pacs.assessing import StudyExam
from fetometry.pacs.logs import cause_of, log_sparingly
from fetometry.pacs.spool.reports import Kind, NewReport, PastReport, ReportFacts
from fetometry.reports import identity
from fetometry.reports.dicom_objects import encapsulated_pdf, secondary_capture
from fetometry.reports.withdrawal import withdrawal_pdf, withdrawal_picture, withdrawal_report


def _opened(content: bytes) -> Dataset:
    return dcmread(io.BytesIO(content))


@dataclass(slots=True)
class _DraftReport:
    """An exam's SR as it would be now."""

    exam: StudyExam
    report: Dataset
    facts: ReportFacts
    replaces: list[PastReport] = field(default_factory=list)

    @classmethod
    def of(cls, exam: StudyExam) -> "_DraftReport":
        report = _opened(exam.structured_report())
        return cls(exam, report, documents.facts_of(report))

    @property
    def is_news(self) -> bool:
        if not self.replaces:
            return self.exam.has_findings
        return [past.facts.answer for past in self.replaces] != [self.facts.answer]


def _standing(history: Sequence[PastReport], held: set[str]) -> list[PastReport]:
    """Once a study has expired, its report gives way only if all its images have come again.

    Otherwise one late image would replace the report of a whole exam.
    """
    return [
        past
        for past in history
        if past.superseded_by is None and (not past.is_expired or past.facts.images <= held)
    ]


def _closest(drafts: Sequence[_DraftReport], past: PastReport) -> _DraftReport:
    return max(drafts, key=lambda draft: len(draft.facts.images & past.facts.images))


def _to_name(replaced: Sequence[PastReport], history: Sequence[PastReport]) -> list[ReportFacts]:
    """The oldest first. Where the archive may lack one, the one before it is named too."""
    named = []
    for past in replaced:
        if not past.is_delivered:
            before = [each for each in history if each.superseded_by == past.facts.instance_uid]
            named += _to_name(before, history)
        named.append(past.facts)
    return named


def _withdrawal(
    past: PastReport, history: Sequence[PastReport], with_picture: bool, with_pdf: bool
) -> NewReport:
    assert past.path is not None
    earlier = past.path.read_bytes()
    report = _opened(withdrawal_report(earlier))
    facts = documents.facts_of(report)._replace(images=past.facts.images, is_withdrawal=True)
    facts = documents.file_as_successor(report, facts, _to_name([past], history))
    files = {Kind.SR: identity.encoded(report)}
    if with_picture:
        files[Kind.PICTURE] = secondary_capture(withdrawal_picture(earlier), files[Kind.SR])
    if with_pdf:
        files[Kind.PDF] = encapsulated_pdf(withdrawal_pdf(earlier), files[Kind.SR])
    return NewReport(facts, (past.facts.instance_uid,), files)


def _successor(
    draft: _DraftReport, history: Sequence[PastReport], with_picture: bool, with_pdf: bool
) -> NewReport:
    named = _to_name(draft.replaces, history)
    of_this_patient = [past.facts for past in history if past.facts.patient == draft.facts.patient]
    for latest in of_this_patient[-1:]:
        if latest.is_withdrawal and latest not in named:  # The images have come back to her.
            named.insert(0, latest)
    facts = documents.file_as_successor(draft.report, draft.facts, named)
    files = {Kind.SR: identity.encoded(draft.report)}
    if with_picture:
        try:
            picture = draft.exam.picture(facts.version)
            files[Kind.PICTURE] = secondary_capture(picture, files[Kind.SR])
        except Exception as error:  # The SR is the report, and must not be lost with it.
            log_sparingly(logging.ERROR, f"An SR goes without its picture: {cause_of(error)}")
    if with_pdf:
        try:
            files[Kind.PDF] = encapsulated_pdf(draft.exam.pdf(facts.version), files[Kind.SR])
        except Exception as error:
            log_sparingly(logging.ERROR, f"An SR goes without its PDF: {cause_of(error)}")
    return NewReport(facts, tuple(past.facts.instance_uid for past in draft.replaces), files)


def new_reports(
    exams: Sequence[StudyExam],
    history: Sequence[PastReport],
    held: set[str],
    with_picture: bool,
    with_pdf: bool = False,
) -> list[NewReport]:
    """In the order of sending. `held` has the keys of the study's objects.

    A report whose patient has no images left in the study is withdrawn, under that patient.
    """
    standing = _standing(history, held)
    drafts = [_DraftReport.of(exam) for exam in exams if exam.has_findings or standing]
    known = list(history)
    reports = []
    for past in standing:
        of_its_patient = [draft for draft in drafts if draft.facts.patient == past.facts.patient]
        if of_its_patient:
            _closest(of_its_patient, past).replaces.append(past)
            continue
        latest = past
        if past.path is not None and not past.facts.is_withdrawal:
            withdrawal = _withdrawal(past, history, with_picture, with_pdf)
            reports.append(withdrawal)
            latest = PastReport(withdrawal.facts, None, is_delivered=False, path=None)
            known.append(PastReport(past.facts, latest.facts.instance_uid, past.is_delivered, None))
        if drafts:
            _closest(drafts, past).replaces.append(latest)
    return reports + [
        _successor(draft, known, with_picture, with_pdf) for draft in drafts if draft.is_news
    ]
