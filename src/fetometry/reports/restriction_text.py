"""Growth restriction in words, as every report gives it."""

from fetometry.exams.exam import Exam
from fetometry.obstetrics.restriction import Delphi, RestrictionVerdict

VERDICTS = {
    RestrictionVerdict.EARLY: "Early growth restriction",
    RestrictionVerdict.LATE: "Late growth restriction",
    RestrictionVerdict.NO: "No growth restriction",
    RestrictionVerdict.UNKNOWN: "Growth restriction is not known",
}
CRITERIA = {
    Delphi.SIZE_BELOW_3RD: "weight or AC below the 3rd centile",
    Delphi.SIZE_BELOW_10TH: "weight or AC below the 10th centile",
    Delphi.ABSENT_FLOW: "absent or reversed umbilical flow",
    Delphi.UA_PI_ABOVE_95TH: "umbilical PI above the 95th centile",
    Delphi.UTA_PI_ABOVE_95TH: "uterine PI above the 95th centile",
    Delphi.CPR_BELOW_5TH: "cerebroplacental ratio below the 5th centile",
    Delphi.FALLING: "a fall of over 50 centiles since an earlier scan",
    Delphi.WEIGHT_BELOW_3RD: "weight below the 3rd centile",
    Delphi.WEIGHT_BELOW_10TH: "weight below the 10th centile",
    Delphi.AC_BELOW_10TH: "AC below the 10th centile in a monochorionic twin",
    Delphi.DISCORDANT: "the smaller twin by 25% or more",
    Delphi.AGE: "every criterion, as the age by dates is not known",
}
METHOD = (
    "Growth restriction follows the Delphi consensus (doi:10.1002/uog.15884; for twins, "
    "doi:10.1002/uog.19013), which presumes that there is no anomaly. Doppler, fluid and the "
    "further lengths are the operator's or a reviewer's: none is measured automatically."
)
_BEARING_ON_IT = ("AC", "UA_PI", "UA_EDF", "CPR")


def is_restricted(exam: Exam) -> bool:
    return exam.restriction.verdict in (RestrictionVerdict.EARLY, RestrictionVerdict.LATE)


def restriction_text(exam: Exam) -> str:
    """Nothing for an exam that is not about growth, such as a dating scan."""
    if not any(name in exam.measurements or name in exam.withheld for name in _BEARING_ON_IT):
        return ""
    restriction = exam.restriction
    whose = " for twins" if exam.is_multiple else ""
    text = f"{VERDICTS[restriction.verdict]}, by the Delphi criteria{whose}."
    lists = ("Met", restriction.met), ("Nothing shows whether these hold", restriction.not_judged)
    for heading, criteria in lists:
        if criteria:
            text += f" {heading}: {'; '.join(CRITERIA[each] for each in criteria)}."
    return text
