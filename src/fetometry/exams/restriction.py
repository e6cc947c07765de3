"""Which of the Delphi criteria of growth restriction an exam meets, and which it leaves open."""

from fetometry.exams.exam import Exam
from fetometry.model.flags import FlagCode
from fetometry.model.units import Flow
from fetometry.model.vocabulary import Chorionicity
from fetometry.obstetrics import restriction
from fetometry.obstetrics.restriction import Answers, Delphi, Restriction, RestrictionVerdict

Answer = bool | None
"""None where the exam cannot tell."""
_BELOW_3RD = (FlagCode.BELOW_3RD,)
_BELOW_10TH = (FlagCode.BELOW_3RD, FlagCode.BELOW_10TH)
_ABOVE_95TH = (FlagCode.ABOVE_95TH,)
_BELOW_5TH = (FlagCode.BELOW_5TH,)
_LOWEST_WITHOUT_A_FALL = 50
"""Nothing at this centile or above can have fallen by more than two quartiles."""


def _either(first: Answer, second: Answer) -> Answer:
    if first or second:
        return True
    return None if first is None or second is None else False


def _both(first: Answer, second: Answer) -> Answer:
    if first is False or second is False:
        return False
    return None if first is None or second is None else True


def _is_flagged(exam: Exam, name: str, codes: tuple[FlagCode, ...]) -> Answer:
    """By the flags, since one is also raised past the chart's last week."""
    if name in exam.unconfirmed:
        return None
    for flag in exam.flags:
        if flag.measure == name and flag.code in codes:
            return True
    return False if name in exam.growth else None


def _is_small(exam: Exam, codes: tuple[FlagCode, ...]) -> Answer:
    return _either(_is_flagged(exam, "EFW", codes), _is_flagged(exam, "AC", codes))


def _has_fallen(exam: Exam, name: str) -> Answer:
    flagged = _is_flagged(exam, name, (FlagCode.FALLING,))
    if flagged is not False or name in exam.compared_with_earlier:
        return flagged
    return None if exam.growth[name].is_below(_LOWEST_WITHOUT_A_FALL) else False


def _lacks_flow(exam: Exam, is_pi_high: Answer) -> Answer:
    """Without end-diastolic flow the PI is far above the 95th centile, so a usual PI denies it."""
    flow = exam.measurements.get("UA_EDF")
    if flow and flow.value != Flow.PRESENT:
        return True
    is_contradicted = any(flag.measure == "UA_EDF" for flag in exam.possible_flags)
    if is_contradicted or exam.has_unread_flow or "UA_EDF" in exam.withheld:
        return None
    return False if flow or is_pi_high is False else None


def _early_answers(exam: Exam) -> Answers:
    is_pi_high = _is_flagged(exam, "UA_PI", _ABOVE_95TH)
    return (
        (Delphi.SIZE_BELOW_3RD, _is_small(exam, _BELOW_3RD)),
        (Delphi.ABSENT_FLOW, _lacks_flow(exam, is_pi_high)),
        (Delphi.SIZE_BELOW_10TH, _is_small(exam, _BELOW_10TH)),
        (Delphi.UA_PI_ABOVE_95TH, is_pi_high),
        (Delphi.UTA_PI_ABOVE_95TH, _is_flagged(exam, "UtA_PI", _ABOVE_95TH)),
    )


def _late_answers(exam: Exam) -> Answers:
    return (
        (Delphi.SIZE_BELOW_3RD, _is_small(exam, _BELOW_3RD)),
        (Delphi.SIZE_BELOW_10TH, _is_small(exam, _BELOW_10TH)),
        (Delphi.FALLING, _either(_has_fallen(exam, "EFW"), _has_fallen(exam, "AC"))),
        (Delphi.UA_PI_ABOVE_95TH, _is_flagged(exam, "UA_PI", _ABOVE_95TH)),
        (Delphi.CPR_BELOW_5TH, _is_flagged(exam, "CPR", _BELOW_5TH)),
    )


def _twin_answers(exam: Exam) -> Answers:
    """The discordance and the Doppler count for the smaller twin alone."""
    is_discordant: Answer = None
    if exam.discordance_percent is not None:
        is_discordant = exam.discordance_percent >= restriction.TWIN_DISCORDANCE_PERCENT
    is_monochorionic: Answer = None
    if exam.chorionicity:
        is_monochorionic = exam.chorionicity == Chorionicity.MONOCHORIONIC
    is_pi_high = _is_flagged(exam, "UA_PI", _ABOVE_95TH)
    return (
        (Delphi.WEIGHT_BELOW_3RD, _is_flagged(exam, "EFW", _BELOW_3RD)),
        (Delphi.WEIGHT_BELOW_10TH, _is_flagged(exam, "EFW", _BELOW_10TH)),
        (Delphi.AC_BELOW_10TH, _both(is_monochorionic, _is_flagged(exam, "AC", _BELOW_10TH))),
        (Delphi.DISCORDANT, _both(exam.is_lightest, is_discordant)),
        (Delphi.UA_PI_ABOVE_95TH, _both(exam.is_lightest, is_pi_high)),
    )


def restriction_of(exam: Exam) -> Restriction:
    if exam.dating is None:
        return restriction.WITHOUT_AN_AGE
    is_late = exam.dating.age_days >= 7 * restriction.LATE_FROM_WEEKS
    onset = RestrictionVerdict.LATE if is_late else RestrictionVerdict.EARLY
    if exam.is_multiple:
        return restriction.judged(restriction.is_selective, _twin_answers(exam), onset)
    if is_late:
        return restriction.judged(restriction.is_late, _late_answers(exam), onset)
    return restriction.judged(restriction.is_early, _early_answers(exam), onset)
