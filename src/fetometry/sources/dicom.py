"""DICOM headers and scanners' reports, as observations and dating claims."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from fetometry.model.claims import TERM_DAYS, DatingClaim, DatingMethod, Objection
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import BpdConvention, CrlFormula
from fetometry.results import Result
from fetometry.scans.header import Header, Report, hashed
from fetometry.sources.fetus_names import LABELS, label_of
from fetometry.sources.typed import crl_claim

_POSITIONS = ("LEFT", "RIGHT", "UPPER", "LOWER", "L", "R")
MIDNIGHT_DAYS = 1
"""A scan may run past midnight."""
_LATEST_REPORT_DAYS = 7
"""A report may be dated by the day on which it was written."""

AMENDED = NoticeKind(
    "amended-report", "The scanner's report was amended. Only the last one counts."
)
UNREAD_VALUE = NoticeKind(
    "unread-value", "The scanner's report gives {names} without a number or a known unit."
)
UNNAMED_VALUES = NoticeKind(
    "unnamed-values",
    "The scanner's report does not say whose {values} it gives, so that is given to no fetus.",
)
CRL_NOT_USED = NoticeKind("crl-out-of-range", "{why} It is not used for dating.")


def headers_of(results: Iterable[Result]) -> list[Header]:
    return [result.origin.header for result in results if result.origin.header]


def _superseded(headers: Sequence[Header]) -> set[str]:
    reports = (header.report for header in headers if header.report)
    return {uid for report in reports for uid in report.predecessors if uid != report.uid}


def current_reports(headers: Sequence[Header]) -> list[Report]:
    """An amended report replaces its predecessor."""
    reports = [header.report for header in headers if header.report]
    superseded = _superseded(headers) if reports else ()
    return [report for report in reports if report.uid not in superseded]


def reports_several(headers: Sequence[Header]) -> bool:
    """Whether the reports, taken together, tell of more than one fetus."""
    reports = current_reports(headers)
    labels = {label_of(name) for report in reports for name in report.fetus_names}
    counts = [report.fetuses for report in reports if report.fetuses]
    if len(labels) > 1 or max(counts, default=1) > 1:
        return True
    is_stated_as_one = any(report.fetuses == 1 for report in reports)
    return not is_stated_as_one and not labels.isdisjoint(LABELS[1:])


def _anonymous_label(name: str) -> str:
    """A label goes into reports and their file names, and a report may name a fetus by an ID."""
    label = label_of(name)
    if label in LABELS or label in _POSITIONS:
        return label
    return "X" + hashed(label)[:4].upper()


def reported_values(
    headers: Sequence[Header], bpd_convention: BpdConvention | None = None
) -> list[Observation]:
    """With each fetus's label. `bpd_convention` is that of a BPD that states none."""
    observations = []
    for report in current_reports(headers):
        for observation in report.observations:
            fetus = observation.fetus and _anonymous_label(observation.fetus)
            if QUANTITIES[observation.quantity].is_maternal:
                fetus = None
            calipers = observation.calipers
            if observation.quantity == "BPD" and calipers is None:
                calipers = bpd_convention
            observations.append(replace(observation, fetus=fetus, calipers=calipers))
    return list(dict.fromkeys(observations))


def is_of(observation: Observation, fetus: str | None) -> bool:
    """With several fetuses. The mother's values hold for each, and a value of none for neither."""
    is_maternal = QUANTITIES[observation.quantity].is_maternal
    return fetus is not None and (observation.fetus == fetus or is_maternal)


def _report_claims(
    header: Header, report: Report, visit: date | None, crl_formula: CrlFormula
) -> Iterator[DatingClaim]:
    dates = report.dates
    if dates.conception:
        yield DatingClaim.of_conception(dates.conception, Source.SR, visit)
    if header.lmp:
        yield DatingClaim.of_lmp(header.lmp, Source.SR, visit)
    elif dates.due_date_by_lmp:
        yield DatingClaim.of_lmp(dates.due_date_by_lmp - timedelta(TERM_DAYS), Source.SR, visit)
    elif dates.age_by_lmp_days:
        yield DatingClaim.of_age(DatingMethod.LMP, dates.age_by_lmp_days, Source.SR, visit)
    if dates.due_date and dates.due_date != dates.due_date_by_lmp:
        yield DatingClaim.of_due_date(dates.due_date, Source.SR, visit)
    by_size = [DatingClaim.of_due_date(day, Source.SR, visit) for day in dates.due_dates_by_size]
    for age_days in dates.ages_by_size_days:
        by_size.append(DatingClaim.of_age(DatingMethod.DUE_DATE, age_days, Source.SR, visit))
    for claim in by_size:
        yield replace(claim, objection=Objection.FROM_SIZE)
    if dates.has_unreadable:
        yield DatingClaim.unreadable(DatingMethod.DUE_DATE, Source.SR, visit)
    for observation in report.observations:
        if observation.quantity == "CRL" and not _why_not_dating(observation, crl_formula):
            yield crl_claim(observation.value, crl_formula, Source.SR, visit)


def _why_not_dating(crl: Observation, crl_formula: CrlFormula) -> str | None:
    try:
        crl_claim(crl.value, crl_formula, crl.source, None)
    except UsageError as error:
        return str(error)
    return None


def _is_of_that_day(header: Header, scan_date: date | None) -> bool:
    if header.scan_date is None or scan_date is None:
        return True
    days_later = (header.scan_date - scan_date).days
    latest_days = _LATEST_REPORT_DAYS if header.report else MIDNIGHT_DAYS
    return -MIDNIGHT_DAYS <= days_later <= latest_days


def header_claims(
    headers: Sequence[Header], scan_date: date | None, crl_formula: CrlFormula
) -> list[DatingClaim]:
    """All that one visit's files say. `scan_date` is the day to which its age will be counted.

    A header's dates are never paired with a scan date that contradicts its own.
    """
    superseded = _superseded(headers)
    amendments = [
        header
        for header in headers
        if header.report and header.report.predecessors and header.report.uid not in superseded
    ]
    has_amended_lmp = any(header.lmp for header in amendments)
    claims = []
    for header in headers:
        is_of_that_day = _is_of_that_day(header, scan_date)
        visit = scan_date if is_of_that_day else header.scan_date
        if header.report:
            own = list(_report_claims(header, header.report, visit, crl_formula))
            is_superseded = header.report.uid in superseded
        elif header.lmp:
            own = [DatingClaim.of_lmp(header.lmp, Source.HEADER, visit)]
            is_superseded = has_amended_lmp  # The images keep what was typed before the scan.
        else:
            continue
        for claim in own:
            if claim.objection is None and is_superseded:
                claim = replace(claim, objection=Objection.SUPERSEDED)
            elif claim.objection is None and not is_of_that_day:
                claim = replace(claim, objection=Objection.OTHER_CALENDAR)
            claims.append(claim)
    return list(dict.fromkeys(claims))


def report_notices(
    headers: Sequence[Header], crl_formula: CrlFormula, is_multiple: bool = False
) -> list[Notice]:
    """What the reports hold that is not used."""
    reports = current_reports(headers)
    notices = []
    if len(reports) < sum(header.report is not None for header in headers):
        notices.append(AMENDED())
    if unread := tuple(dict.fromkeys(name for report in reports for name in report.unread)):
        notices.append(UNREAD_VALUE(names=unread))
    observations = reported_values(headers)
    unnamed = [
        f"{each.quantity} {each.value:g}"
        for each in observations
        if not (each.fetus or QUANTITIES[each.quantity].is_maternal)
    ]
    if is_multiple and unnamed:
        notices.append(UNNAMED_VALUES(values=tuple(unnamed)))
    crls = [each for each in observations if each.quantity == "CRL"]
    for crl in crls:
        if why := _why_not_dating(crl, crl_formula):
            notices.append(CRL_NOT_USED(why=why))
    return notices
