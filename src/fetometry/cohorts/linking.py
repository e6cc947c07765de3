"""Visits linked into pregnancies: by a label or an ID, and only as far as the evidence allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from msgspec.structs import replace

from fetometry.cohorts.identities import (
    by_identity,
    day_or_last,
    has_sure_id,
    identity_alone,
    is_nobodys_id,
    label_in_sheet,
)
from fetometry.cohorts.lone_dates import relatives_of_lone_dates
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.timings import timings_of
from fetometry.cohorts.visit_pairs import LONGEST_PREGNANCY_DAYS, Linkage, VisitTiming, linkage
from fetometry.exams.pseudonyms import pseudonym
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.vocabulary import CrlFormula

NOT_LINKED = NoticeKind(
    "not-linked",
    "Other visits have the same ID or label, but their dates or sizes cannot be of one pregnancy "
    "with this one's, so they are not linked. Check the ID, the dates and the lengths.",
)
SHARED_ID = NoticeKind(
    "shared-id",
    "Its ID or label is a placeholder, or is shared by several women, so it links none of them.",
)
_MOST_CLASHES = 1
"""One clash may be a slip in one visit. More show an ID that is given to many."""
_MOST_PREGNANCIES = 20
_MOST_ROWS, _MOST_LMPS = 200, 3
_USUAL_MOST_ROWS = 12
"""More rows than this with one LMP, under a shared ID, are likely of several women."""
_VISITS_SEARCHED, _VISITS_COMPARED = 20, 2
"""The latest only, since a restricted fetus falls ever further behind the first."""

Cluster = list[VisitTiming]


class Linking(NamedTuple):
    crl_formula: CrlFormula
    key: bytes = b""
    """Of the pseudonyms, where those are shown."""
    as_linked: Pregnancy | None = None
    """If the visits are one pregnancy of a larger study, that one, with its doubts."""


def linked(matches: Sequence[Match], linking: Linking) -> list[Pregnancy]:
    pregnancies = []
    for identity, group in by_identity(matches).items():
        if len(group) == 1:
            pregnancies.append(_pregnancy(linking, identity, "0", group))
        else:
            pregnancies += _pregnancies_of(linking, identity, group)
    _number_repeated_labels(pregnancies)
    return pregnancies


def _pregnancies_of(linking: Linking, identity: str, group: list[Match]) -> Iterator[Pregnancy]:
    group.sort(key=day_or_last)
    timings, misdated = _without_misdated(timings_of(group, linking.crl_formula))
    for timing in misdated:
        alone = identity_alone(timing.match)
        yield _pregnancy(linking, identity, alone, [timing.match], NOT_LINKED())
    clusters, clashes = _clustered(timings, has_sure_id(group))
    if clashes:
        clusters, clashes = _clustered(timings, is_sure_id=False)
    is_unproven = is_nobodys_id(group) and not all(map(_has_one_date, clusters))
    if is_unproven or clashes > _MOST_CLASHES or any(map(_is_of_many_women, clusters)):
        yield from _each_alone(linking, identity, timings)
        return
    pregnancies: list[Pregnancy] = []
    for number, cluster in enumerate(clusters):
        may_be_the_last = number > 0 and _may_go_on(clusters[number - 1], cluster)
        matches = [timing.match for timing in cluster]
        pregnancy = _pregnancy(linking, identity, str(number), matches)
        if clashes or may_be_the_last:
            pregnancy.doubt, pregnancy.earlier = NOT_LINKED(), tuple(pregnancies)
            pregnancy.has_others_date = _has_others_date(cluster, clusters)
        if clashes and number > 0 and has_sure_id(group):
            pregnancy.possible_relatives = _may_have_grown_from(clusters[number - 1], cluster)
        pregnancies.append(pregnancy)
    yield from pregnancies


def _each_alone(
    linking: Linking, identity: str, timings: Sequence[VisitTiming]
) -> Iterator[Pregnancy]:
    """Under an ID that is given to many. The same LMP links nothing, but it can cast a doubt."""
    by_lmp: dict[date | None, Cluster] = defaultdict(list)
    for timing in timings:
        by_lmp[_first_lmp(timing.match)].append(timing)
    alike = {
        lmp: [timing.match for timing in cluster]
        for lmp, cluster in by_lmp.items()
        if lmp and _could_be_one(cluster)
    }
    relatives = relatives_of_lone_dates(timings)
    for timing in timings:
        match = timing.match
        pregnancy = _pregnancy(linking, identity, identity_alone(match), [match], SHARED_ID())
        if lmp := _first_lmp(match):
            pregnancy.with_same_lmp = alike.get(lmp, ())
        pregnancy.possible_relatives = relatives.get(match.number, ())
        yield pregnancy


def _first_lmp(match: Match) -> date | None:
    in_sheet = match.visit.lmps() if match.visit else []
    return next(filter(None, (*in_sheet, *(header.lmp for header in match.headers))), None)


def _could_be_one(cluster: Cluster) -> bool:
    if not 1 < len(cluster) <= _USUAL_MOST_ROWS:
        return False
    clusters, _ = _clustered(cluster, is_sure_id=False)
    return len(clusters) == 1


def may_include(pregnancy: Pregnancy, visit: Match, formula: CrlFormula) -> bool:
    """Whether another visit of the same patient would have been linked to it."""
    timings = timings_of(sorted([*pregnancy.matches, visit], key=day_or_last), formula)
    clusters, _ = _clustered(timings, has_sure_id(pregnancy.matches))
    return len(clusters) == 1


def _may_have_grown_from(earlier: Cluster, later: Cluster) -> list[Match]:
    """The earlier one's last visit, if only the date of one visit keeps the two apart."""
    last, first = earlier[-1], later[0]
    is_one_visit = len({timing.day for timing in later}) == 1
    if not (is_one_visit and last.start_by_size and first.start_by_size and last.day != first.day):
        return []
    has_fallen_behind = first.start_by_size > last.start_by_size
    by_size_alone = replace(first, starts=(), lmp=None)
    can_be_one = linkage(last, by_size_alone, is_sure_id=True) == Linkage.SAME
    return [last.match] if has_fallen_behind and can_be_one else []


def _has_others_date(cluster: Cluster, clusters: Sequence[Cluster]) -> bool:
    others = (timing for other in clusters if other is not cluster for timing in other)
    starts = {start for timing in others for start in timing.starts}
    return any(not starts.isdisjoint(timing.starts) for timing in cluster)


def _without_misdated(
    timings: list[VisitTiming],
) -> tuple[list[VisitTiming], list[VisitTiming]]:
    """Apart, those whose dates are other visits' too, and cannot go with their own scan date."""
    starts = {start for timing in timings for start in timing.starts}
    sound: list[VisitTiming] = []
    misdated: list[VisitTiming] = []
    for timing in timings:
        if timing.starts or starts.isdisjoint(timing.unfitting_starts):
            sound.append(timing)
        else:
            misdated.append(timing)
    return sound, misdated


def _clustered(timings: Sequence[VisitTiming], is_sure_id: bool) -> tuple[list[Cluster], int]:
    """Each visit joins the latest pregnancy that it fits. Also counts those that overlap."""
    clusters: list[Cluster] = []
    clashes = 0
    for timing in timings:
        found = set[Linkage]()
        has_no_date = timing.day is None and not timing.starts
        may_be_of_any = has_no_date and len(clusters) > 1
        joinable = [] if may_be_of_any else clusters
        for cluster in reversed(joinable):
            linkages = _linkages(cluster, timing, is_sure_id)
            if linkages == {Linkage.SAME}:
                cluster.append(timing)
                break
            found |= linkages
        else:
            clusters.append([timing])
            if Linkage.CLASHING in found:
                clashes += 1
        if clashes > _MOST_CLASHES or len(clusters) > _MOST_PREGNANCIES:
            return clusters, _MOST_CLASHES + 1
    return clusters, clashes


def _linkages(cluster: Cluster, timing: VisitTiming, is_sure_id: bool) -> set[Linkage]:
    telling = [each for each in cluster[-_VISITS_SEARCHED:] if each.day and each.start]
    if timing.fetus:
        telling = [each for each in telling if each.fetus == timing.fetus] or telling
    compared = telling[-_VISITS_COMPARED:] or cluster[:1]
    linkages = {linkage(other, timing, is_sure_id) for other in compared}
    if Linkage.CLASHING in linkages and is_sure_id and _is_outvoted(timing, cluster):
        by_size_alone = replace(timing, starts=(), lmp=None)
        return {linkage(compared[-1], by_size_alone, is_sure_id)}
    return linkages


def _is_outvoted(timing: VisitTiming, cluster: Cluster) -> bool:
    """Whether it gives another date than two visits agree on. Then only its size can part them."""
    earlier = (each for each in cluster[-_VISITS_SEARCHED:] if each.day != timing.day)
    said = {(each.day, each.starts[0]) for each in earlier if each.starts}
    starts = {start for _, start in said}
    has_other_date = bool(timing.starts) and starts.isdisjoint(timing.starts)
    return has_other_date and bool(timing.start_by_size) and len(starts) < len(said)


def _has_one_date(cluster: Cluster) -> bool:
    """Whether its visits are linked by a date that they all give, and not just by their ID."""
    return len(cluster) == 1 or bool(set.intersection(*(set(each.starts) for each in cluster)))


def _is_of_many_women(cluster: Cluster) -> bool:
    """One woman does not come hundreds of times, or give a new LMP at every visit."""
    if len(cluster) > _MOST_ROWS:
        return True
    lmps = {(each.day, each.lmp) for each in cluster if each.lmp}
    return len(lmps) > _MOST_LMPS and len({lmp for _, lmp in lmps}) == len(lmps)


def _may_go_on(earlier: Cluster, later: Cluster) -> bool:
    """Whether a pregnancy with no dates of its own could be the one before, hardly grown."""
    start, day = earlier[0].start, later[0].day
    has_dates = any(timing.starts for timing in later)
    return bool(start and day and day - start <= LONGEST_PREGNANCY_DAYS and not has_dates)


def _pregnancy(
    linking: Linking, identity: str, mark: str, matches: list[Match], doubt: Notice | None = None
) -> Pregnancy:
    """`mark` tells it from the others of that identity."""
    label = next(filter(None, map(label_in_sheet, matches)), "")
    name = pseudonym(linking.key, f"{identity} {mark}")
    pregnancy = Pregnancy(label, name, identity, matches, doubt)
    if whole := linking.as_linked:
        pregnancy.doubt, pregnancy.earlier = doubt or whole.doubt, whole.earlier
        pregnancy.has_others_date = whole.has_others_date
        pregnancy.with_same_lmp = whole.with_same_lmp
        pregnancy.possible_relatives = whole.possible_relatives
    return pregnancy


def _number_repeated_labels(pregnancies: Sequence[Pregnancy]) -> None:
    """So that a table's `pregnancy` never joins what is not linked."""
    seen: dict[str, int] = defaultdict(int)
    for pregnancy in pregnancies:
        if pregnancy.label:
            seen[pregnancy.label] += 1
            if seen[pregnancy.label] > 1:
                pregnancy.label += f" ({seen[pregnancy.label]})"
