"""What is said of an exam's dates: each claim that lost, and how the size compares."""

from collections.abc import Iterator
from datetime import date

from fetometry.exams.dates import LostClaim, SettledDates
from fetometry.exams.exam import Exam
from fetometry.model.claims import DatingClaim, Objection
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import SOURCE_NAMES, Source
from fetometry.obstetrics.dating import weeks_and_days

_WHOSE = {
    Source.REVIEW: "reviewer's",
    Source.TYPED: "typed",
    Source.ENGINE: "measured",
    Source.SHEET: "sheet's",
    Source.SR: "report's",
    Source.SCREEN: "screen's",
    Source.HEADER: "header's",
}
_NOT_USED = "The {loser}{age} is not used"
_WHY_LOST = {
    Objection.UNREADABLE: "A date in {origin} is not used: it cannot be read, or may mean "
    "something else.",
    Objection.SUPERSEDED: f"{_NOT_USED}: an amended report replaces it.",
    Objection.FROM_SIZE: f"{_NOT_USED}: it comes from size, and would hide growth.",
    Objection.OTHER_CALENDAR: f"{_NOT_USED}: it is from {{origin}} and the scan date is not, "
    "and an anonymiser may have shifted one of the two.",
    Objection.NOT_OF_VISIT: "The {loser} is not used: it cannot be of its visit, whose other "
    "lengths are of a much older fetus.",
    Objection.NO_SCAN_DATE: f"{_NOT_USED} yet, as the day of the scan is not known.",
    Objection.IMPOSSIBLE: "The {loser} is not used. By it, the scan is on day {own_days} of the "
    "pregnancy, which cannot be. Check the dates.",
    Objection.REPLACED: "The {whose} {winner} replaces the {loser}{age}.",
    Objection.RETYPED: f"{_NOT_USED}, as a date was typed after it, at another visit.",
    Objection.OUTRANKED: f"{_NOT_USED}: the {{whose}} {{winner}} outranks it.",
    Objection.FITS_WORSE: f"{_NOT_USED}, as an early scan bears out another LMP.",
    Objection.SMALLER_CRL: f"{_NOT_USED}, as the largest CRL of a visit dates the pregnancy.",
    Objection.TOO_YOUNG: f"{_NOT_USED}: the fetus is far too large for it. Check its date.",
    Objection.AGREED_LATER: f"{_NOT_USED}: it was given later, and a pregnancy is dated once.",
    Objection.MEASURED_LATER: f"{_NOT_USED}, as an earlier one was measured.",
    Objection.OUTVOTED: f"{_NOT_USED}, as more visits give another.",
    Objection.CONTRADICTED: f"{_NOT_USED}: there are different dates, and nothing says which "
    "is right.",
    Objection.UNSUPPORTED: f"{_NOT_USED}: the size is far from it, and the visit does not fit "
    "the others of its ID. Check the ID and the dates.",
    Objection.LMP_FITS: "The LMP stands: the CRL{age} is {gap} from it, within what ACOG allows.",
    Objection.CRL_DIFFERS: "The CRL replaces the {loser}{age}, which is {gap} from it.",
}
_REMEDIES = {
    Objection.OTHER_CALENDAR: (
        "Give --scan-date and the date of the pregnancy from one source, even if the header has "
        "the right day.",
        "If the exam has no age, type both the scan date and the date of the pregnancy.",
    ),
    Objection.NOT_OF_VISIT: ("Give the day on which it was measured.", ""),
    Objection.NO_SCAN_DATE: ("Give --scan-date.", "Type it under Scan date."),
    Objection.CONTRADICTED: ("Give the right one.", "Type the right one."),
}
_LOST = {
    objection: NoticeKind(f"date-{objection}", finding, *_REMEDIES.get(objection, ()))
    for objection, finding in _WHY_LOST.items()
}
_TO_A_WINNER = (Objection.REPLACED, Objection.OUTRANKED, Objection.LMP_FITS, Objection.CRL_DIFFERS)
LOST_TO_NONE = NoticeKind(
    "date-replaced", f"{_NOT_USED}: other dates come before it, though none of those stands."
)
TYPED_BESIDE_HEADERS_DAY = NoticeKind(
    "date-other-calendar",
    f"{_NOT_USED} yet: it is counted to the scan date in the headers, which an anonymiser may "
    "have shifted.",
    command="Add --scan-date {scan_date} if that day is right, or else give the true day.",
)
LOST_WITH_ITS_DAY = NoticeKind("date-contradicted", f"{_NOT_USED}, as another date was typed.")
TYPED_AT_OTHER_VISIT = NoticeKind(
    "dated-at-other-visit", "The {method}{stated} was typed in review, at the visit of {day}."
)
IMPOSSIBLE_DATES = NoticeKind(
    "impossible-dates",
    "By the {source}, the scan is on day {age_days} of the pregnancy, which cannot be. "
    "Check the dates.",
)
NEEDS_SCAN_DATE = NoticeKind(
    "no-scan-date", "A due date needs the day of the scan{remedy}.", command=" (--scan-date)"
)
UNDATED = NoticeKind(
    "undated",
    "Centiles need an LMP, a due date or a known age{remedy}.",
    command=" (--lmp, --edd or --age)",
)
UNSETTLED = NoticeKind("undated", "There are no centiles until a date stands.")
DATED_BY_THIS_SCAN = NoticeKind(
    "dated-by-this-scan",
    "The age comes from this scan, so it gives no centiles. Later scans can have them.",
)
_GAP = "The size is {days} days {side} the {source}; ACOG allows {allowed_days}. "
REDATING_ADVISED = NoticeKind(
    "redating-advised",
    _GAP + "As this is the first scan, that supports re-dating. Consider abnormal growth too.",
)
READ_AS_GROWTH = NoticeKind(
    "size-differs-from-dates",
    _GAP + "Read that as growth. The due date stays because moving it could hide a problem.",
)
FAR_AHEAD = NoticeKind("size-differs-from-dates", _GAP.rstrip())
ALL_FAR_OUT = NoticeKind(
    "check-dates", "Every length is far out, so check the dates and the scale as well."
)


def _day_text(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def _other_visit_of(claim: DatingClaim, scan_date: date | None) -> date | None:
    """A date that was typed in review can only be cleared at the visit where it was typed."""
    return claim.visit if claim.source == Source.REVIEW and claim.visit != scan_date else None


def _name_of(claim: DatingClaim) -> str:
    if claim.source in (Source.SR, Source.HEADER):
        return f"{_WHOSE[claim.source]} {claim.method_label}"
    return claim.label


def _awaits_scan_date(lost: LostClaim) -> bool:
    return lost.objection == Objection.OTHER_CALENDAR and lost.claim.source == Source.TYPED


def lost_notice(lost: LostClaim, dates: SettledDates, scan_date: date | None) -> Notice:
    claim, winner = lost.claim, dates.winner
    is_apart = lost.objection == Objection.OTHER_CALENDAR
    age_days = claim.age_on(claim.visit if is_apart else scan_date)
    day = claim.stated_day
    details = [_day_text(day)] if day else []
    if age_days and age_days > 0:
        details.append(weeks_and_days(age_days))
    if visit := _other_visit_of(claim, scan_date):
        details.append(f"typed at the visit of {_day_text(visit)}")
    facts: dict[str, object] = {
        "loser": _name_of(claim),
        "origin": SOURCE_NAMES[claim.source],
        "age": f" ({', '.join(details)})" if details else "",
        "own_days": claim.age_on(claim.visit),
    }
    if winner:
        facts["winner"] = winner.method_label
        facts["whose"] = _WHOSE[winner.source]
        if winner.start and claim.start:
            gap_days = abs((winner.start - claim.start).days)
        else:
            gap_days = abs((winner.age_days or 0) - (claim.age_days or 0))
        facts["gap"] = "1 day" if gap_days == 1 else f"{gap_days} days"
    elif lost.objection in _TO_A_WINNER:
        return LOST_TO_NONE(**facts)
    if _awaits_scan_date(lost) and scan_date:
        return TYPED_BESIDE_HEADERS_DAY(**facts, scan_date=scan_date)
    if lost.objection == Objection.CONTRADICTED and any(map(_awaits_scan_date, dates.losers)):
        return LOST_WITH_ITS_DAY(**facts)
    return _LOST[lost.objection](**facts)


def _why_undated(exam: Exam) -> Iterator[Notice]:
    winner = exam.dates.winner
    age_days = winner.age_on(exam.scan_date) if winner else None
    if winner and age_days is not None:
        yield IMPOSSIBLE_DATES(source=winner.label, age_days=age_days)
        return
    if exam.age and exam.scan_date is None:
        yield NEEDS_SCAN_DATE()
    yield UNSETTLED() if any(map(_awaits_scan_date, exam.dates.losers)) else UNDATED()


def claim_notices(exam: Exam) -> Iterator[Notice]:
    for lost in exam.dates.losers:
        yield lost_notice(lost, exam.dates, exam.scan_date)
    winner = exam.dates.winner
    if winner and (visit := _other_visit_of(winner, exam.scan_date)):
        stated = f" ({_day_text(winner.stated_day)})" if winner.stated_day else ""
        yield TYPED_AT_OTHER_VISIT(method=winner.method_label, stated=stated, day=_day_text(visit))
    if exam.dating is None:
        yield from _why_undated(exam)
    elif exam.dating.is_from_this_scan:
        yield DATED_BY_THIS_SCAN()


def size_notices(exam: Exam, is_all_far_out: bool) -> Iterator[Notice]:
    redating = exam.redating
    if exam.dating and redating and redating.is_beyond_limit:
        kind = REDATING_ADVISED if redating.is_advised else READ_AS_GROWTH
        if is_all_far_out and redating.gap_days > 0 and not redating.is_advised:
            kind = FAR_AHEAD  # Growth makes no fetus that large in every length.
        yield kind(
            days=abs(redating.gap_days),
            side="behind" if redating.gap_days < 0 else "ahead of",
            source=exam.dating.source,
            allowed_days=redating.allowed_days,
        )
        if is_all_far_out:
            yield ALL_FAR_OUT()
