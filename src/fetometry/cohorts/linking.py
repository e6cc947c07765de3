"""Visits linked into pregnancies: by a label or an ID, and only as far as the evidence allows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import product

from msgspec.structs import replace

from fetometry.cohorts.kinship import LONGEST_PREGNANCY_DAYS, Kinship, VisitSighting, kinship
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.sightings import sightings_of
from fetometry.cohorts.study import Study
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.pseudonyms import pseudonym
from fetometry.model.notices import Notice, NoticeKind
from fetometry.scans.header import key_of_id, key_of_name

NOT_LINKED = NoticeKind(
    "not-linked",
    "Other visits have the same ID or label, but their dates or sizes cannot be of one pregnancy "
    "with this one's, so they are not linked. Check the ID, the dates and the lengths.",
)
SHARED_ID = NoticeKind(
    "shared-id",
    "Its ID or label is shared by visits that cannot be of one woman, so it links none of them.",
)
_STAND_IN = re.compile(
    r"(anon|unknown|patient|test|dummy|temp|default|study|case)[a-z]*[\W_]*\d*"
    r"|(?P<digit>\d)(?P=digit){2,}|1234(5|56|567|5678|56789)?"
)
_STAND_IN_WORDS = (
    "",
    "anon",
    "anonymous",
    "anonymised",
    "anonymized",
    "unknown",
    "patient",
    "name",
)
_STAND_IN_NAME_KEYS = {
    key_of_name(f"{family}^{given}") for family, given in product(_STAND_IN_WORDS, repeat=2)
}
_WORD = r"[^\W\d_]{2}\D*"
_NAME = re.compile(rf"{_WORD} \D*[^\W\d_]{{2}}|{_WORD}[,^] ?{_WORD}")
"""As in "Jane M Roe" and "Roe, Jane M". A last lone letter, as in "North site B", may be an ID."""
_LONGEST_NAME = 64
_SHORT_LABEL = re.compile(r"\d?\d|[a-z]")
_MOST_CLASHES = 1
"""One clash may be a slip in one visit. More show an ID that is given to many."""
_MOST_PREGNANCIES = 20
_MOST_ROWS, _MOST_LMPS = 200, 3
_USUAL_MOST_ROWS = 12
"""More rows than this with one LMP, under a shared ID, are likely of several women."""
_VISITS_SEARCHED, _VISITS_COMPARED = 20, 2
"""The latest only, since a restricted fetus falls ever further behind the first."""

Cluster = list[VisitSighting]


def linked(matches: Sequence[Match], study: Study) -> list[Pregnancy]:
    pregnancies = []
    for identity, group in _by_identity(matches).items():
        if len(group) == 1:
            pregnancies.append(_pregnancy(study, f"{identity} 0", group))
        else:
            pregnancies += _pregnancies_of(study, identity, group)
    _number_repeated_labels(pregnancies)
    return pregnancies


@lru_cache(maxsize=1024)
def _plain(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def _key_of_patient(text: str) -> str:
    """A sheet may give her name in place of a number."""
    plain = _plain(text)
    is_name = len(plain) <= _LONGEST_NAME and _NAME.fullmatch(plain)
    return key_of_name(plain) if is_name else key_of_id(plain)


def _label(match: Match) -> str:
    return match.visit.pregnancy if match.visit else ""


def _patients(matches: Sequence[Match]) -> list[str]:
    """A key for each. An ID that the headers give to several names is told apart by those."""
    people = defaultdict(set)
    for match in matches:
        for header in match.headers[:1]:
            people[header.id_key].add(header.person_key)

    def patient(match: Match) -> str:
        if match.visit and match.visit.patient_id:
            return _key_of_patient(match.visit.patient_id)
        if not match.headers or match.groups[0].key.part:
            return ""
        header = match.headers[0]
        is_shared = header.id_key and len(people[header.id_key]) > 1
        return header.person_key if is_shared else header.id_key

    return [patient(match) for match in matches]


def _by_identity(matches: Sequence[Match]) -> dict[str, list[Match]]:
    """The visits that a label or an ID would link. A patient's labels count her pregnancies."""
    patients = _patients(matches)
    labels = [_plain(_label(match)) for match in matches]
    in_sheet: dict[str, set[str]] = defaultdict(set)
    labels_of: dict[str, list[tuple[date, str]]] = defaultdict(list)
    for match, patient, label in zip(matches, patients, labels, strict=True):
        if label and patient:
            labels_of[patient].append((_by_date(match), label))
            if match.visit and match.visit.patient_id:
                in_sheet[label].add(patient)

    def labelled(label: str, patient: str) -> str:
        is_shared = len(in_sheet.get(label, ())) > 1
        return f"label {label} {patient if is_shared else ''}"

    groups: dict[str, list[Match]] = defaultdict(list)
    for match, patient, label in zip(matches, patients, labels, strict=True):
        if label:
            identity = labelled(label, patient)
        elif patient and patient in labels_of:
            identity = labelled(_nearest_label(match, labels_of[patient]), patient)
        elif patient:
            identity = f"patient {patient}"
        else:
            identity = _identity_alone(match)
        groups[identity].append(match)
    return groups


def _nearest_label(match: Match, labels: Sequence[tuple[date, str]]) -> str:
    """For a visit with none, among its patient's. Whether it fits is tested like any other's."""
    return min(labels, key=lambda dated: abs(dated[0] - _by_date(match)))[1]


def _identity_alone(match: Match) -> str:
    """Of a visit that nothing links to another. Twins' folders share the folder above them."""
    if not match.groups:
        assert match.visit
        return f"row {match.visit.sheet} {match.visit.line}"
    key = match.groups[0].key
    if match.visit and match.visit.fetus:
        key = key._replace(name=above_fetus(key.name, True))
    return f"exam {key.unkeyed_id}"


def _by_date(match: Match) -> date:
    return match.scan_date or date.max


def _is_sure(group: Sequence[Match]) -> bool:
    """Whether the ID looks like one woman's, and not like what is typed for want of one."""
    match = group[0]
    if match.visit and match.visit.patient_id:
        return not _STAND_IN.fullmatch(_plain(match.visit.patient_id))
    if label := _plain(_label(match)):
        return not (_SHORT_LABEL.fullmatch(label) or _STAND_IN.fullmatch(label))
    return any(header.name_key not in _STAND_IN_NAME_KEYS for header in match.headers[:1])


def _pregnancies_of(study: Study, identity: str, group: list[Match]) -> Iterator[Pregnancy]:
    group.sort(key=_by_date)
    sightings, misdated = _without_misdated(sightings_of(group, study.crl_formula))
    for sighting in misdated:
        alone = f"{identity} {_identity_alone(sighting.match)}"
        yield _pregnancy(study, alone, [sighting.match], NOT_LINKED())
    clusters, clashes = _clustered(sightings, _is_sure(group))
    if clashes:
        clusters, clashes = _clustered(sightings, is_sure_id=False)
    if clashes > _MOST_CLASHES or any(map(_is_of_many_women, clusters)):
        yield from _each_alone(study, identity, sightings)
        return
    pregnancies: list[Pregnancy] = []
    for number, cluster in enumerate(clusters):
        is_in_doubt = clashes or (number and _may_go_on(clusters[number - 1], cluster))
        matches = [sighting.match for sighting in cluster]
        pregnancy = _pregnancy(study, f"{identity} {number}", matches)
        if is_in_doubt:
            pregnancy.doubt, pregnancy.earlier = NOT_LINKED(), tuple(pregnancies)
            pregnancy.has_others_date = _has_others_date(cluster, clusters)
        pregnancies.append(pregnancy)
    yield from pregnancies


def _each_alone(
    study: Study, identity: str, sightings: Sequence[VisitSighting]
) -> Iterator[Pregnancy]:
    """Under an ID that is given to many. The same LMP links nothing, but it can cast a doubt."""
    by_lmp: dict[date | None, Cluster] = defaultdict(list)
    for sighting in sightings:
        by_lmp[_first_lmp(sighting.match)].append(sighting)
    alike = {
        lmp: [sighting.match for sighting in cluster]
        for lmp, cluster in by_lmp.items()
        if lmp and _could_be_one(cluster)
    }
    for match in (sighting.match for sighting in sightings):
        pregnancy = _pregnancy(study, f"{identity} {_identity_alone(match)}", [match], SHARED_ID())
        if lmp := _first_lmp(match):
            pregnancy.with_same_lmp = alike.get(lmp, ())
        yield pregnancy


def _first_lmp(match: Match) -> date | None:
    in_sheet = match.visit.lmps() if match.visit else []
    return next(filter(None, (*in_sheet, *(header.lmp for header in match.headers))), None)


def _could_be_one(cluster: Cluster) -> bool:
    if not 1 < len(cluster) <= _USUAL_MOST_ROWS:
        return False
    clusters, _ = _clustered(cluster, is_sure_id=False)
    return len(clusters) == 1


def _has_others_date(cluster: Cluster, clusters: Sequence[Cluster]) -> bool:
    others = (sighting for other in clusters if other is not cluster for sighting in other)
    starts = {start for sighting in others for start in sighting.starts}
    return any(not starts.isdisjoint(sighting.starts) for sighting in cluster)


def _without_misdated(
    sightings: list[VisitSighting],
) -> tuple[list[VisitSighting], list[VisitSighting]]:
    """Apart, those whose dates are other visits' too, and cannot go with their own scan date."""
    starts = {start for sighting in sightings for start in sighting.starts}
    sound: list[VisitSighting] = []
    misdated: list[VisitSighting] = []
    for sighting in sightings:
        if sighting.starts or starts.isdisjoint(sighting.unfitting_starts):
            sound.append(sighting)
        else:
            misdated.append(sighting)
    return sound, misdated


def _clustered(sightings: Sequence[VisitSighting], is_sure_id: bool) -> tuple[list[Cluster], int]:
    """Each visit joins the latest pregnancy that it fits. Also counts those that overlap."""
    clusters: list[Cluster] = []
    clashes = 0
    for sighting in sightings:
        found = set[Kinship]()
        is_placeless = sighting.day is None and not sighting.starts
        for cluster in () if is_placeless and len(clusters) > 1 else reversed(clusters):
            kinships = _kinships(cluster, sighting, is_sure_id)
            if kinships == {Kinship.SAME}:
                cluster.append(sighting)
                break
            found |= kinships
        else:
            clusters.append([sighting])
            clashes += Kinship.CLASHING in found
        if clashes > _MOST_CLASHES or len(clusters) > _MOST_PREGNANCIES:
            return clusters, _MOST_CLASHES + 1
    return clusters, clashes


def _kinships(cluster: Cluster, sighting: VisitSighting, is_sure_id: bool) -> set[Kinship]:
    telling = [each for each in cluster[-_VISITS_SEARCHED:] if each.day and each.start]
    if sighting.fetus:
        telling = [each for each in telling if each.fetus == sighting.fetus] or telling
    compared = telling[-_VISITS_COMPARED:] or cluster[:1]
    kinships = {kinship(other, sighting, is_sure_id) for other in compared}
    if Kinship.CLASHING in kinships and is_sure_id and _is_outvoted(sighting, cluster):
        by_size_alone = replace(sighting, starts=(), lmp=None)
        return {kinship(compared[-1], by_size_alone, is_sure_id)}
    return kinships


def _is_outvoted(sighting: VisitSighting, cluster: Cluster) -> bool:
    """Whether it gives another date than two visits agree on. Then only its size can part them."""
    earlier = (each for each in cluster[-_VISITS_SEARCHED:] if each.day != sighting.day)
    said = {(each.day, each.starts[0]) for each in earlier if each.starts}
    starts = {start for _, start in said}
    has_other_date = bool(sighting.starts) and starts.isdisjoint(sighting.starts)
    return has_other_date and bool(sighting.start_by_size) and len(starts) < len(said)


def _is_of_many_women(cluster: Cluster) -> bool:
    """One woman does not come hundreds of times, or give a new LMP at every visit."""
    if len(cluster) > _MOST_ROWS:
        return True
    lmps = {(each.day, each.lmp) for each in cluster if each.lmp}
    return len(lmps) > _MOST_LMPS and len({lmp for _, lmp in lmps}) == len(lmps)


def _may_go_on(earlier: Cluster, later: Cluster) -> bool:
    """Whether a pregnancy with no dates of its own could be the one before, hardly grown."""
    start, day = earlier[0].start, later[0].day
    has_dates = any(sighting.starts for sighting in later)
    return bool(start and day and day - start <= LONGEST_PREGNANCY_DAYS and not has_dates)


def _pregnancy(
    study: Study, identity: str, matches: list[Match], doubt: Notice | None = None
) -> Pregnancy:
    label = next(filter(None, map(_label, matches)), "")
    return Pregnancy(label, pseudonym(study.key, identity), matches, doubt or study.doubt)


def _number_repeated_labels(pregnancies: Sequence[Pregnancy]) -> None:
    """So that a table's `pregnancy` never joins what is not linked."""
    seen: dict[str, int] = defaultdict(int)
    for pregnancy in pregnancies:
        if pregnancy.label:
            seen[pregnancy.label] += 1
            if seen[pregnancy.label] > 1:
                pregnancy.label += f" ({seen[pregnancy.label]})"
