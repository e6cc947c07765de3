"""Visits linked into pregnancies, and each pregnancy dated once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import cache

from msgspec import Struct

from fetometry.exams.cohort.matching import Match
from fetometry.exams.fetuses import above_fetus
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.age import TERM_DAYS, redating_gap_days
from fetometry.obstetrics.dating import days_by_crl
from fetometry.scans.header import hashed, key_of_id
from fetometry.sources.dicom import reported_values, reports_several

_LONGEST_DAYS, _FARTHEST_APART_DAYS, _SAME_START_DAYS = 315, 200, 70
_TERM = timedelta(TERM_DAYS)
_EARLIEST_SCAN_DAYS = 28


class Start(Struct, frozen=True):
    """The day from which a pregnancy's age is counted, and the evidence for it."""

    day: date
    source: str
    measured_on: date | None = None
    """The day of the scan that it was measured on, if it was."""
    is_from_header: bool = False


class Pregnancy(Struct):
    label: str
    """The sheet's own name for it, if any."""
    identity: str
    matches: list[Match]
    start: Start | None = None
    notes: tuple[str, ...] = ()
    is_multiple: bool = False

    @property
    def id(self) -> str:
        return hashed(self.identity)[:10]


def _stated_starts(match: Match) -> Iterator[Start]:
    """Review comes before the sheet, and the sheet before the headers."""
    if saved := match.saved:
        if saved.lmp:
            yield Start(saved.lmp, "LMP")
        elif saved.edd:
            yield Start(saved.edd - _TERM, "due date")
        elif saved.age_days and match.scan_date:
            yield Start(match.scan_date - timedelta(saved.age_days), "stated age")
    if visit := match.visit:
        if visit.edd:
            yield Start(visit.edd - _TERM, "due date")
        if visit.lmp:
            yield Start(visit.lmp, "LMP")
    if match.headers:
        lmps = {header.lmp for header in match.headers if header.lmp}
        edds = {
            h.report.dates.due_date for h in match.headers if h.report and h.report.dates.due_date
        } - {lmp + _TERM for lmp in lmps}
        if len(edds) == 1:
            yield Start(edds.pop() - _TERM, "report's due date", is_from_header=True)
        if len(lmps) == 1:
            yield Start(lmps.pop(), "header's LMP", is_from_header=True)


def _crl_start(matches: Sequence[Match], formula: CrlFormula, notes: list[str]) -> Start | None:
    """From the earliest crown-rump length that the formula covers: of twins, the larger."""
    starts = []
    for match in matches:
        reported = (o.value for o in reported_values(match.headers) if o.quantity == "CRL")
        for crl_mm in filter(None, (match.visit and match.visit.crl_mm, *reported)):
            try:
                if match.scan_date is None:
                    raise UsageError("A CRL needs its scan date.")
                days = timedelta(days_by_crl(crl_mm, formula))
                starts.append(Start(match.scan_date - days, "CRL", match.scan_date))
            except UsageError as error:
                notes.append(f"{error} It is not used for dating.")
    return min(starts, key=lambda start: (start.measured_on, start.day), default=None)


@cache
def _allowed_days(menstrual_days: int) -> int:
    return int(redating_gap_days(menstrual_days))


def _is_possible(start: Start, match: Match) -> bool:
    return (
        not match.scan_date
        or _EARLIEST_SCAN_DAYS <= (match.scan_date - start.day).days < _LONGEST_DAYS
    )


def date_pregnancy(pregnancy: Pregnancy, formula: CrlFormula) -> None:
    """By the earliest reliable evidence. An LMP stands unless a CRL shows it wrong (ACOG 700)."""
    usable = [m for m in pregnancy.matches if not is_spoilt(m)]
    notes = list[str]()
    stated = [(start, match) for match in usable for start in _stated_starts(match)]
    possible = [pair for pair in stated if _is_possible(*pair)] or stated
    # What a person has given counts for more than a scanner's field, which may hold anything.
    reviewed = [pair for pair in possible if pair[1].saved]
    given = reviewed or [pair for pair in possible if not pair[0].is_from_header]
    start, where = next(iter(given or possible), (None, None))
    by_crl = _crl_start(usable, formula, notes)
    if by_crl and by_crl.measured_on and start and where and not where.saved:
        gap_days = abs((by_crl.day - start.day).days)
        if "LMP" not in start.source:
            is_replaced = bool(where.scan_date and where.scan_date > by_crl.measured_on)
        else:
            is_replaced = gap_days > _allowed_days((by_crl.measured_on - start.day).days)
        if is_replaced and gap_days:
            notes.append(f"The CRL replaces the {start.source}, which is {gap_days} days from it.")
            start = by_crl
    pregnancy.start = start = start or by_crl
    if (
        start
        and start is not by_crl
        and any(s.day != start.day and s.source == start.source for s, _ in stated)
    ):
        notes.append(
            f"The visits disagree on the {start.source}. The earliest that can be right is used."
        )
    elif start and any(s.day != start.day and "due" in s.source for s, _ in stated):
        notes.append("A later due date is not used: a pregnancy is dated once.")
    pregnancy.notes = tuple(notes)
    pregnancy.is_multiple = len({m.visit.fetus for m in usable if m.visit} - {None}) > 1 or any(
        (m.visit and ((m.visit.fetuses or 1) > 1 or m.visit.fetus in ("B", "C", "D")))
        or (m.headers and reports_several(m.headers))
        for m in pregnancy.matches
    )


def is_spoilt(match: Match) -> bool:
    return bool(match.ambiguity or (match.visit and match.visit.problem))


def _fits(days: list[date], start: date | None, day: date, its_start: date | None) -> bool:
    """Whether a visit can be of the pregnancy that these other visits are of."""
    starts, days = [each for each in (start, its_start) if each], [*days, day]
    if not starts:
        return (max(days) - min(days)).days <= _FARTHEST_APART_DAYS
    if (max(days) - min(starts)).days > _LONGEST_DAYS:
        return False
    # One pregnancy is over before the next begins.
    return max(starts) < min(days) or (
        len(starts) == 2 and (max(starts) - min(starts)).days <= _SAME_START_DAYS
    )


def _patients(matches: Sequence[Match]) -> list[str]:
    """A key for each. An ID that the headers give to several names is told apart by those."""
    names = defaultdict(set)
    for header in (match.headers[0] for match in matches if match.headers):
        names[header.id_key].add(header.patient_key)

    def patient(match: Match) -> str:
        if match.visit and match.visit.patient_id:
            return key_of_id(match.visit.patient_id)
        if not (match.headers and (header := match.headers[0]).id_key) or match.groups[0].key.part:
            return ""
        return header.id_key if len(names[header.id_key]) == 1 else header.patient_key

    return [patient(m) if m.headers or (m.visit and m.visit.patient_id) else "" for m in matches]


def _by_date(match: Match) -> date:
    return match.scan_date or date.max


def _identity_alone(match: Match, number: int) -> str:
    """Of a visit that nothing links to another. Twins' folders share the folder above them."""
    if not match.groups:
        return f"row {number}"
    key = match.groups[0].key
    if match.visit and match.visit.fetus:
        key = key._replace(name=above_fetus(key.name, True))
    return f"exam {key.id}"


def linked(
    matches: Sequence[Match], starts_by_size: Callable[[list[Match]], list[date | None]]
) -> list[Pregnancy]:
    """By the sheet's `pregnancy`, or else by the patient and by what the dates allow."""
    patients, ids = _patients(matches), defaultdict(set)
    for visit in (m.visit for m in matches if m.visit and m.visit.pregnancy and m.visit.patient_id):
        ids[visit.pregnancy].add(key_of_id(visit.patient_id))
    pregnancies: dict[str, Pregnancy] = {}
    of_patient: dict[str, dict[str, Pregnancy]] = defaultdict(dict)
    unlabelled = []
    for number, (match, patient) in enumerate(zip(matches, patients, strict=True)):
        label = match.visit.pregnancy if match.visit else ""
        if label:  # A label that several patients have counts each one's pregnancies.
            identity = f"label {label} {patient if len(ids.get(label, ())) > 1 else ''}"
        elif patient and match.scan_date:
            unlabelled.append((match, patient))
            continue
        else:
            identity = _identity_alone(match, number)
        if (pregnancy := pregnancies.get(identity)) is None:
            pregnancy = pregnancies[identity] = Pregnancy(label, identity, [])
        pregnancy.matches.append(match)
        if patient:
            of_patient[patient][identity] = pregnancy

    known = [
        m
        for p in {p for _, p in unlabelled}
        for each in of_patient[p].values()
        for m in each.matches
    ]
    known += [match for match, _ in unlabelled]
    starts = {
        id(m): next((s.day for s in _stated_starts(m) if _is_possible(s, m)), None) for m in known
    }
    undated = [match for match in known if starts[id(match)] is None]
    starts |= zip(map(id, undated), starts_by_size(undated), strict=True)
    for match, patient in sorted(unlabelled, key=lambda pair: _by_date(pair[0])):
        for pregnancy in of_patient[patient].values():
            start = next(filter(None, (starts.get(id(other)) for other in pregnancy.matches)), None)
            days = [other.scan_date for other in pregnancy.matches if other.scan_date]
            if _fits(days, start, _by_date(match), starts[id(match)]):
                break
        else:
            identity = f"patient {patient} {len(of_patient[patient])}"
            pregnancy = pregnancies[identity] = of_patient[patient][identity] = Pregnancy(
                "", identity, []
            )
        pregnancy.matches.append(match)
    for pregnancy in pregnancies.values():
        pregnancy.matches.sort(key=_by_date)
    return list(pregnancies.values())
