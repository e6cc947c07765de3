"""A group of scans and what the user states, to the evidence of each of its fetuses."""

from collections.abc import Sequence, Set
from datetime import date

from fetometry.cohorts.match import Match
from fetometry.cohorts.scan_facts import add_what_scans_show
from fetometry.exams.dating_notices import IMPOSSIBLE_DATES
from fetometry.exams.evidence import Evidence
from fetometry.exams.fetuses import by_fetus
from fetometry.exams.grouping import ExamKey, Group
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import PreferredValues
from fetometry.obstetrics.dating import days_by_crl
from fetometry.results import Result
from fetometry.services.options import Options
from fetometry.sources import dicom, screens
from fetometry.sources.dicom import is_of
from fetometry.sources.review import reviewed_values
from fetometry.sources.typed import Stated

SCAN_DATE_REPLACED = NoticeKind(
    "scan-date-replaced", "The {whose} scan date replaces {other}, {day}."
)
REPORT_NOT_READ = NoticeKind(
    "report-not-read",
    "The dates and lengths in the scanner's report are not used.",
    command="Use assess_all to read them.",
)
MORE_FETUSES = NoticeKind(
    "fetus-count", "One fetus was stated, but the report or the folders show more, and they count."
)
OTHER_COUNT = NoticeKind(
    "fetus-count", "{stated} fetuses were stated, but the scans and reports name {named}."
)
NO_SCAN_DATE = NoticeKind(
    "no-scan-date",
    "On what day was the scan made? The age is counted to it.",
    command="Give --scan-date.",
    page="Type it under Scan date.",
)


def check_possible(claims: Sequence[DatingClaim], scan_date: date | None) -> None:
    """A typed date that gives no age is a wrong call, where a file's is only not used."""
    for claim in claims:
        age_days = claim.age_on(scan_date)
        if age_days is None:
            raise UsageError(NO_SCAN_DATE())
        if age_days not in PREGNANCY_DAYS:
            raise UsageError(IMPOSSIBLE_DATES(source=claim.label, age_days=age_days))


def visits_of(
    groups: Sequence[Group], stated: Stated, options: Options, reads_headers: bool = True
) -> list[Match]:
    """Each exam as a visit of a cohort that has no sheet, with the dates that the user states."""
    matches = [
        Match(
            number, None, [group], scan_date=stated.scan_date, has_typed_day=bool(stated.scan_date)
        )
        for number, group in enumerate(groups)
    ]
    add_what_scans_show(matches)
    for match in matches:
        if not reads_headers:
            match.headers, match.header_date, match.scan_date = (), None, stated.scan_date
        match.typed_claims = stated.claims(match.scan_date, options.crl_formula)
        check_possible(match.typed_claims, match.scan_date)
    return matches


def _fetuses(
    group: Group, reported: list[Observation], is_multiple: bool
) -> dict[str | None, list[Result]]:
    """Each fetus that the scans or the reports name, and then the scans of none."""
    found = by_fetus(group.results, is_multiple)
    if not is_multiple:
        return found or {None: []}
    names = {*found, *(observation.fetus for observation in reported)}
    fetuses: dict[str | None, list[Result]] = {
        name: found.get(name, []) for name in sorted(filter(None, names))
    }
    unassigned = found.get(None, [])
    if not fetuses or any(result.was_examined for result in unassigned):
        fetuses[None] = unassigned
    else:
        next(iter(fetuses.values())).extend(unassigned)
    return fetuses


def _count_notices(stated: int | None, named: Set[str | None], is_multiple: bool) -> list[Notice]:
    if stated == 1 and is_multiple:
        return [MORE_FETUSES()]
    if stated and named and len(named) != stated:
        return [OTHER_COUNT(stated=stated, named=len(named))]
    return []


def _typed_key(stated: Stated, options: Options) -> ExamKey:
    """An exam without scans is known by its values, so that its report is not another's."""
    values = dict(stated.values)
    crl_mm = values.pop("CRL", None)
    crl_days = days_by_crl(crl_mm, options.crl_formula) if crl_mm else None
    return ExamKey(repr((sorted(values.items()), crl_days)))


def evidence_of(match: Match, stated: Stated, options: Options) -> list[Evidence]:
    """One for each fetus, and one more for twins' scans that nobody has assigned. None is dated."""
    (group,) = match.groups
    headers, header_date, scan_date = match.headers, match.header_date, match.scan_date
    notices = list(group.notices)
    if stated.scan_date not in (None, scan_date):
        notices.append(
            SCAN_DATE_REPLACED(whose="reviewer's", other="the given one", day=stated.scan_date)
        )
    if header_date not in (None, scan_date):
        notices.append(SCAN_DATE_REPLACED(whose="given", other="the header's", day=header_date))

    reported = dicom.reported_values(headers, options.bpd_convention)
    every_header = dicom.headers_of(group.results)
    if not headers and dicom.current_reports(every_header):
        notices.append(REPORT_NOT_READ())
    is_multiple = stated.is_multiple or dicom.reports_several(every_header)
    is_multiple = is_multiple or screens.screens_name_several(group.results)
    fetuses = _fetuses(group, reported, is_multiple)
    is_multiple = is_multiple or len(fetuses) > 1
    notices += _count_notices(stated.fetuses, fetuses.keys() - {None}, is_multiple)
    notices += dicom.report_notices(headers, options.crl_formula, is_multiple)
    of_a_fetus = {name for name in stated.values if not QUANTITIES[name].is_maternal}
    if len(fetuses) > 1 and (of_a_fetus - {"CRL"} or stated.sex):
        raise UsageError("Typed values and a sex hold for one fetus. Give its scans alone.")
    typed = stated.observations(scan_date, options.bpd_convention)
    if len(fetuses) > 1:
        typed = [each for each in typed if each.quantity not in of_a_fetus]

    cases = []
    for fetus, results in fetuses.items():
        own = [each for each in reported if not is_multiple or is_of(each, fetus)]
        is_unassigned = is_multiple and fetus is None
        if not is_unassigned:
            own += screens.printed_values(results, options.bpd_convention)
        reviewed = reviewed_values(group.saved, group.results, results, fetus, is_multiple)
        evidence = Evidence(
            results=tuple(results),
            observations=(*reviewed.observations, *typed, *own),
            ranges=screens.doubtful_pulses(results),
            scan_date=scan_date,
            is_first_scan=stated.is_first_scan,
            fetus=fetus,
            is_unassigned=is_unassigned,
            prefers_reported=options.prefer == PreferredValues.REPORTED,
            is_multiple=is_multiple,
            chorionicity=stated.chorionicity,
            sex=stated.sex,
            name=group.key.name,
            id=group.key.id if group.results else _typed_key(stated, options).unkeyed_id,
            notices=(*notices, *reviewed.notices, *screens.screen_notices(results, is_unassigned)),
        )
        cases.append(evidence)
    return cases
