"""The studies of the soak test, with their senders' mistakes, and what is right for each."""

from dataclasses import dataclass

from pydicom import uid

from fetometry.pacs.documents import study_key
from tests.pacs import studies

VIEW_OF = {"HC": "head", "AC": "abdomen", "FL": "femur"}
_ODD_HEADERS = (
    {},
    {"PatientSex": "U", "StudyTime": "10:15:30", "PatientBirthDate": "00000000"},
    {"IssuerOfPatientID": "H1"},
    {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "王^小测".encode("gb18030")},
)
_USELESS_CLASSES = (
    uid.EncapsulatedPDFStorage,
    uid.KeyObjectSelectionDocumentStorage,
    uid.EnhancedUSVolumeStorage,
    "1.3.46.670589.2.5.1.1",
)
_WRONG_ID = "ID-wrong"
POISON = "poison"
"""The archive aborts on every report with this accession number."""


@dataclass
class Case:
    rounds: list
    """Each is the whole study as its sender then has it. The last is right."""
    lengths: set
    is_twins: bool

    @classmethod
    def at_random(cls, rng):
        lengths = rng.sample(sorted(VIEW_OF), rng.randint(1, 3))
        header = rng.choice(_ODD_HEADERS) | {"PatientID": f"ID-{rng.randrange(10**9)}"}
        header["AccessionNumber"] = rng.choices(["", POISON], [12, 1])[0]
        header["ContentTime"] = f"101530.{rng.randrange(10**6):06}"
        images = studies.study(*(VIEW_OF[name] for name in lengths), **header)
        others = [studies.beside(images[0], rng.choice(_USELESS_CLASSES), "OT")]
        if rng.random() < 0.1:
            others += studies.study(StudyInstanceUID="")
        is_twins = rng.random() < 0.1
        if is_twins:
            others.append(studies.twins_report(images[0], StudyDate="20260616"))
        right = [images[0], *others, *images[1:]]
        mistakes = [
            right[:1],
            right,
            studies.changed(right, LastMenstrualDate=studies.WRONG_LMP),
            studies.changed(right, PatientID=_WRONG_ID),
            studies.modified(images, PatientID=_WRONG_ID),
        ]
        return cls([*rng.sample(mistakes, rng.randint(0, 2)), right], set(lengths), is_twins)

    @property
    def image(self):
        return self.rounds[-1][0]

    def fault_in(self, reports, true_mm):
        ours = [each for each in reports if each.StudyInstanceUID == self.image.StudyInstanceUID]
        standing = studies.current(ours)
        if len(standing) != 1:
            return f"{len(standing)} current reports"
        (report,) = standing
        expected = {} if self.is_twins else {name: true_mm[name] for name in self.lengths}
        found = studies.lengths_mm(report)
        if found.keys() != expected.keys() or any(abs(found[n] - expected[n]) > 0.1 for n in found):
            return f"lengths of {found}, not {expected}"
        if not self.is_twins and studies.age_days(report) != studies.RIGHT_AGE_DAYS:
            return "a wrong age"
        if report.PatientID != self.image.PatientID:
            return "a wrong patient"
        if "incomplete" in studies.comments(report):
            return "a report that calls it incomplete"
        return None


def left_under_the_wrong_patient(reports):
    """Her own record must end in a withdrawal, whatever other patients' reports name."""
    hers = [report for report in reports if report.PatientID == _WRONG_ID]
    standing = [report for report in studies.current(hers) if not studies.is_withdrawal(report)]
    return [study_key(report.StudyInstanceUID) for report in standing]
