"""Twins compared with each other, and each fetus with itself at earlier visits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fetometry.cohorts.pregnancy import Entry
from fetometry.cohorts.same_day import JOINED_TO_OTHER
from fetometry.exams.exam import Exam, Flag, Growth
from fetometry.exams.fetuses import with_discordance
from fetometry.model.flags import FlagCode
from fetometry.model.notices import NoticeKind
from fetometry.obstetrics.proportions import CHARTED

FALLING = NoticeKind("falling", "{name} has fallen from centile {before} on {day} to {now}.")
SAME_DAY = NoticeKind(
    "same-day",
    "Another row has this pregnancy and day, and nothing tells the two apart. If they are twins, "
    "say which is which in a column called fetus.",
)
TOO_FAST = NoticeKind(
    "grew-too-fast",
    "Since {day} the fetus has grown {days:.0f} days more than have passed. Check both scan dates "
    "and their lengths.",
)
MAY_STILL_BE = NoticeKind("possible-flag", "This visit's date is in doubt, and on {day}: {flag}")
_MAX_GAINED_DAYS = 14
_SMALL = (FlagCode.BELOW_3RD, FlagCode.BELOW_10TH)
FALL_CENTILES = 50
FALL_FROM_WEEKS = 32
"""The Delphi consensus counts a fall across two quartiles for late restriction only."""
_JUDGED = ("EFW", "AC")
_SIZES = ("EFW", *CHARTED)
_OUTERMOST_CENTILES = {"below": 1, "above": 99}


def compare(entries: Sequence[Entry]) -> None:
    """One pregnancy's entries, in order of date. Their exams gain what the comparison shows."""
    by_visit: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.match.fault:
            dating = entry.exam.dating
            age_days = dating.age_days if dating else None
            by_visit[entry.match.scan_date or age_days or entry.evidence.id].append(entry)
    for visit, own in by_visit.items():
        if len(own) > 1 and visit:
            _compare_twins(own)
    _compare_with_earlier(entries)


def _is_joined_to_other(entry: Entry) -> bool:
    return any(notice.kind is JOINED_TO_OTHER for notice in entry.evidence.notices)


def _compare_twins(entries: Sequence[Entry]) -> None:
    entries = [entry for entry in entries if not _is_joined_to_other(entry)]
    fetuses = [entry.evidence.fetus for entry in entries if entry.exam.measurements]
    if len(set(fetuses)) < len(fetuses):
        for entry in entries:
            entry.exam = replace(entry.exam, notices=(*entry.exam.notices, SAME_DAY()))
        return
    compared = with_discordance([entry.exam for entry in entries])
    for entry, exam in zip(entries, compared, strict=True):
        entry.exam = exam


def _compare_with_earlier(entries: Sequence[Entry]) -> None:
    is_multiple = entries[0].pregnancy.is_multiple or any(
        entry.evidence.fetus not in (None, "A") for entry in entries
    )
    compared = with_earlier([entry.exam for entry in entries], is_multiple)
    for entry, (exam, previous) in zip(entries, compared, strict=True):
        entry.exam, entry.previous = exam, previous


def with_earlier(exams: Sequence[Exam], is_multiple: bool) -> Iterator[tuple[Exam, Exam | None]]:
    """One pregnancy's exams in order of date, each compared, and with its fetus's previous one."""
    histories: dict[str | None, list[Exam]] = defaultdict(list)
    for exam in exams:
        has_size_centile = not exam.growth.keys().isdisjoint(_SIZES)
        if not (has_size_centile and exam.scan_date) or (is_multiple and not exam.fetus):
            yield exam, None
            continue
        history = histories[exam.fetus if is_multiple else None]
        earlier = [each for each in history if each.scan_date != exam.scan_date]
        history.append(exam)
        yield (_compared(exam, earlier), earlier[-1]) if earlier else (exam, None)


def _compared(exam: Exam, earlier: Sequence[Exam]) -> Exam:
    names = tuple(name for name in _JUDGED if any(name in each.growth for each in earlier))
    exam = replace(exam, flags=(*exam.flags, *_falls(exam, earlier)), compared_with_earlier=names)
    if _days_gained(exam, earlier[-1]) > _MAX_GAINED_DAYS:
        return _with_doubt_of_its_day(exam, earlier[-1])
    return exam


def _days_gained(exam: Exam, previous: Exam) -> float:
    """By how much more the fetus has grown than the time between the two scans."""
    if not (exam.age and previous.age and exam.scan_date and previous.scan_date):
        return 0
    return exam.age.days - previous.age.days - (exam.scan_date - previous.scan_date).days


def _with_doubt_of_its_day(exam: Exam, previous: Exam) -> Exam:
    """If this visit's date is the wrong one, a fetus that was small may be so still."""
    too_fast = TOO_FAST(days=_days_gained(exam, previous), day=previous.scan_date)
    known = {(flag.measure, flag.code) for flag in (*exam.flags, *exam.possible_flags)}
    small = [flag for flag in previous.flags if flag.measure in _JUDGED and flag.code in _SMALL]
    possible = [
        replace(flag, notice=MAY_STILL_BE(day=previous.scan_date, flag=flag.notice))
        for flag in small
        if (flag.measure, flag.code) not in known
    ]
    return replace(
        exam, notices=(*exam.notices, too_fast), possible_flags=(*exam.possible_flags, *possible)
    )


def _centile(growth: Growth) -> float:
    if growth.centile is None:
        return _OUTERMOST_CENTILES[growth.beyond or "above"]
    return growth.centile


def _falls(exam: Exam, earlier: Sequence[Exam]) -> Iterator[Flag]:
    if exam.dating is None or exam.dating.age_days < 7 * FALL_FROM_WEEKS:
        return
    for name in _JUDGED:
        placed = [each for each in earlier if name in each.growth]
        if name not in exam.growth or not placed:
            continue
        peak = max(placed, key=lambda each: _centile(each.growth[name]))
        before, now = peak.growth[name], exam.growth[name]
        if _centile(before) - _centile(now) > FALL_CENTILES:
            notice = FALLING(
                name=name, before=before.centile_text, day=peak.scan_date, now=now.centile_text
            )
            yield Flag(FlagCode.FALLING, name, notice)
