"""What the node reads from its own SRs, and how it files each as a version."""

import hashlib
from collections.abc import Iterator, Sequence

from pydicom import Dataset

from fetometry.pacs.spool.reports import ReportFacts
from fetometry.reports import identity
from fetometry.scans.dicom_identity import SEQUENCE_KEYWORDS, TEXT_KEYWORDS, value_bytes
from fetometry.scans.header import hashed

_STUDY_KEY_LENGTH = 12
_ANSWER_KEYWORDS = (
    *TEXT_KEYWORDS,
    *SEQUENCE_KEYWORDS,
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "ContentSequence",
)


def study_key(study_uid: str) -> str:
    """What the log and `--status` call a study."""
    return hashed(study_uid)[:_STUDY_KEY_LENGTH]


def object_key(study_uid: str, instance_uid: str) -> str:
    return hashed(study_uid, instance_uid)


def _referenced_uids(report: Dataset, keyword: str) -> Iterator[str]:
    for study in report.get(keyword, ()):
        for series in study.ReferencedSeriesSequence:
            for instance in series.ReferencedSOPSequence:
                yield str(instance.ReferencedSOPInstanceUID)


def predecessor_uids(report: Dataset) -> list[str]:
    return list(_referenced_uids(report, "PredecessorDocumentsSequence"))


def facts_of(report: Dataset) -> ReportFacts:
    """Of an SR that was just read from its file. Two SRs that say the same have one `answer`."""
    identity.pin_identity(report)
    answer = hashlib.sha256()
    for keyword in _ANSWER_KEYWORDS:
        if keyword in report:
            answer.update(keyword.encode() + value_bytes(report, keyword))
    study_uid = str(report.StudyInstanceUID)
    images = _referenced_uids(report, "CurrentRequestedProcedureEvidenceSequence")
    # With the study's UID in it, the hash cannot be matched against a list of IDs.
    patient = hashed(study_uid, value_bytes(report, "PatientID").strip(b" \0").hex())
    return ReportFacts(
        str(report.SOPInstanceUID),
        str(report.SeriesInstanceUID),
        int(report.InstanceNumber),
        patient,
        answer.hexdigest(),
        frozenset(object_key(study_uid, image) for image in images),
        stamp=f"{report.ContentDate}{report.ContentTime}",
    )


def file_as_successor(
    report: Dataset, facts: ReportFacts, predecessors: Sequence[ReportFacts]
) -> ReportFacts:
    """Name the predecessors in the SR, and put it in their series if they are this patient's."""
    references = [
        identity.InstanceReference(each.series_uid, report.SOPClassUID, each.instance_uid)
        for each in predecessors
    ]
    if references:
        study_uid = report.StudyInstanceUID
        report.PredecessorDocumentsSequence = identity.references_to(study_uid, references)
    of_this_patient = [each for each in predecessors if each.patient == facts.patient]
    if not of_this_patient:
        return facts
    latest = max(of_this_patient, key=lambda each: each.version)
    report.SeriesInstanceUID = latest.series_uid
    report.InstanceNumber = latest.version + 1
    return facts._replace(series_uid=latest.series_uid, version=latest.version + 1)
