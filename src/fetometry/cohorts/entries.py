"""From a pregnancy's visits to the evidence on each of its fetuses, dated and assessed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from fetometry.cohorts.absent_visits import add_absent_visits
from fetometry.cohorts.contradictions import mark_other_calendars
from fetometry.cohorts.dating import notices_on_winner
from fetometry.cohorts.fetuses import FetusScans, fetuses_of, speaks_of_several
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Entry, Pregnancy
from fetometry.cohorts.same_day import with_rows_joined
from fetometry.cohorts.settling import CHUNK, date_pregnancies, dates_at
from fetometry.cohorts.study import Study
from fetometry.exams.assessing import assess_each
from fetometry.exams.dating_notices import NEEDS_SCAN_DATE, UNDATED
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation, StatedRange
from fetometry.model.vocabulary import Chorionicity, Sex
from fetometry.obstetrics.chart_file import Chart
from fetometry.sources.dicom import is_of, report_notices, reported_values
from fetometry.sources.review import reviewed_values
from fetometry.sources.screens import doubtful_pulses, printed_values, screen_notices

WHOSE_VALUES = NoticeKind(
    "whose-values",
    "There is more than one fetus, and nothing says whose the reported {names} are, so they are "
    "not used.",
)
SEXES_DIFFER = NoticeKind("sexes-differ", "The visits disagree on the sex, so none is used.")


class Draft(Struct, gc=False):
    """An entry, before its pregnancy is dated."""

    match: Match
    evidence: Evidence
    reported: tuple[Observation, ...]


def entries_of(pregnancies: Sequence[Pregnancy], study: Study) -> list[list[Entry]]:
    """Each pregnancy's entries, in order of date."""
    if not study.trusts_sheet:
        for pregnancy in pregnancies:
            mark_other_calendars(pregnancy.matches)
    drafts = [_drafts(pregnancy, study) for pregnancy in pregnancies]
    add_absent_visits(pregnancies, study.decisions, study.crl_formula)
    undated = [[draft.evidence for draft in own] for own in drafts]
    date_pregnancies(pregnancies, undated, study.crl_formula)
    cases = [
        case
        for pregnancy, own in zip(pregnancies, drafts, strict=True)
        for case in with_rows_joined(list(_dated_evidence(pregnancy, own, study)))
    ]
    assessed = zip(cases, assess_in_chunks(cases, study.growth_chart), strict=True)
    return [
        [Entry(draft.match, pregnancy, *next(assessed), draft.reported) for draft in own]
        for pregnancy, own in zip(pregnancies, drafts, strict=True)
    ]


def assess_in_chunks(cases: Sequence[Evidence], chart: Chart) -> Iterator[Exam]:
    for first in range(0, len(cases), CHUNK):
        for exam in assess_each(cases[first : first + CHUNK], chart):
            yield exam if exam.dating else _without_advice_on_options(exam)


def _without_advice_on_options(exam: Exam) -> Exam:
    """A cohort has no --lmp or --scan-date, and its `excluded` says what is missing."""
    notices = (notice for notice in exam.notices if notice.kind not in (UNDATED, NEEDS_SCAN_DATE))
    return replace(exam, notices=tuple(notices))


def _drafts(pregnancy: Pregnancy, study: Study) -> list[Draft]:
    matches = pregnancy.matches
    names = {m.visit.fetus_as_written for m in matches if m.visit and m.visit.fetus}

    def drafted() -> list[Draft]:
        is_multiple = pregnancy.is_multiple
        return [draft for m in matches for draft in _drafts_of(m, is_multiple, names, study)]

    pregnancy.is_multiple = speaks_of_several(matches)
    drafts = drafted()
    if not pregnancy.is_multiple and len({d.evidence.fetus for d in drafts} - {None}) > 1:
        pregnancy.is_multiple = True  # Subfolders or review show it, if only at one visit.
        drafts = drafted()
    return drafts


def _drafts_of(match: Match, is_multiple: bool, names: set[str], study: Study) -> Iterator[Draft]:
    visit = match.visit
    stated = visit.fetus if visit else None
    in_sheet = _with_calipers(visit.observations, study) if visit else ()
    if match.fault or not match.groups:
        usable = () if match.fault else in_sheet
        yield Draft(match, _evidence(match, FetusScans(stated), usable), in_sheet)
        return
    is_multiple = is_multiple and not (visit and visit.fetuses == 1)
    in_reports = reported_values(match.headers, study.bpd_convention)
    parts = fetuses_of(match, is_multiple, names, in_reports)
    has_several = is_multiple or len(parts) > 1
    has_scans = any(result.was_examined for result in match.results)
    for part in parts:
        is_of_row = not has_several or (part.fetus == stated and bool(stated or not has_scans))
        reported = in_sheet if is_of_row else ()
        reported += tuple(each for each in in_reports if not has_several or is_of(each, part.fetus))
        if not part.is_unassigned:
            reported += tuple(printed_values(part.results, study.bpd_convention))
        notices = report_notices(match.headers, study.crl_formula, has_several)
        notices += screen_notices(part.results, part.is_unassigned)
        if in_sheet and stated is None and not is_of_row:
            notices.append(WHOSE_VALUES(names=tuple(each.quantity for each in in_sheet)))
        fetus = None if part.is_unassigned else part.fetus
        reviewed = reviewed_values(match.saved, match.results, part.results, fetus, has_several)
        evidence = _evidence(match, part, (*reviewed.observations, *reported))
        evidence = replace(evidence, notices=(*notices, *reviewed.notices))
        yield Draft(match, evidence, reported)


def _with_calipers(observations: tuple[Observation, ...], study: Study) -> tuple[Observation, ...]:
    if study.bpd_convention is None:
        return observations
    return tuple(
        replace(each, calipers=study.bpd_convention)
        if each.quantity == "BPD" and each.calipers is None
        else each
        for each in observations
    )


def _evidence(match: Match, part: FetusScans, observations: tuple[Observation, ...]) -> Evidence:
    key = match.groups[0].key if match.groups else None
    return Evidence(
        results=tuple(part.results),
        observations=observations,
        scan_date=match.scan_date,
        fetus=part.fetus,
        is_unassigned=part.is_unassigned,
        name=key.name if key else "",
        id=key.id if key else "",
    )


def _dated_evidence(
    pregnancy: Pregnancy, drafts: Sequence[Draft], study: Study
) -> Iterator[Evidence]:
    """A pregnancy's date, and each fetus's sex, hold for all its visits."""
    sexes = _sexes(pregnancy)
    chorionicity = _chorionicity(pregnancy) if pregnancy.is_multiple else None
    for draft in drafts:
        match, evidence = draft.match, draft.evidence
        of_row = match.visit.notices if match.visit else ()
        notices = (*of_row, *match.notices, *evidence.notices, *pregnancy.notices)
        dates = dates_at(match, pregnancy, study.crl_formula)
        if dates.winner and dates.winner != pregnancy.dates.winner:
            notices += tuple(notices_on_winner([match], dates.winner))
        own_sexes = sexes.get(evidence.fetus if pregnancy.is_multiple else None, set())
        if len(own_sexes) > 1:
            notices += (SEXES_DIFFER(),)
        yield replace(
            evidence,
            observations=_of_this_visit(evidence.observations, match),
            ranges=_ranges(match, evidence) + doubtful_pulses(evidence.results),
            dates=dates,
            is_multiple=pregnancy.is_multiple and not (match.visit and match.visit.fetuses == 1),
            chorionicity=chorionicity,
            has_unread_flow=bool(match.visit and match.visit.has_unread("UA_EDF")),
            prefers_reported=study.prefers_reported,
            sex=next(iter(own_sexes)) if len(own_sexes) == 1 else None,
            notices=notices,
        )


def _ranges(match: Match, evidence: Evidence) -> tuple[StatedRange, ...]:
    """Of a row that is withheld, or that may be another fetus's, they give only possible flags."""
    visit = match.visit
    if visit is None or not visit.ranges or visit.fetus not in (None, evidence.fetus):
        return ()
    if match.fault or visit.fetus != evidence.fetus:
        return tuple(replace(each, is_sure=False) for each in visit.ranges)
    return visit.ranges


def _chorionicity(pregnancy: Pregnancy) -> Chorionicity | None:
    """Not known where the visits disagree."""
    visits = (match.visit for match in pregnancy.matches if match.visit and not match.fault)
    stated = {visit.chorionicity for visit in visits if visit.chorionicity}
    return stated.pop() if len(stated) == 1 else None


def _sexes(pregnancy: Pregnancy) -> dict[str | None, set[Sex]]:
    sexes: dict[str | None, set[Sex]] = defaultdict(set)
    for match in pregnancy.matches:
        if match.visit and match.visit.sex and not match.fault:
            sexes[match.visit.fetus if pregnancy.is_multiple else None].add(match.visit.sex)
    return sexes


def _of_this_visit(observations: tuple[Observation, ...], match: Match) -> tuple[Observation, ...]:
    if match.visit and match.visit.crl_date not in (None, match.scan_date):
        return tuple(each for each in observations if each.quantity != "CRL")
    return observations
