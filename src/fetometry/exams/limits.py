"""Flags for the quantities that have a fixed limit in place of a chart."""

import math
from collections.abc import Iterable, Iterator

from fetometry.exams.choice import Choice
from fetometry.exams.exam import Flag
from fetometry.exams.flagging import BANDS, DOPPLER_TAILS
from fetometry.model.flags import FlagCode
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import SOURCE_NAMES, StatedRange
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.doppler import PEAK_VELOCITY_WEEKS, peak_velocity_mom

PEAK_VELOCITY, PEAK_VELOCITY_MOM = "MCA_PS", "MCA_PS_MoM"
ANAEMIC_MOM = 1.5
LIMITS = {name: each.limits for name, each in QUANTITIES.items() if each.limits}
_JUDGED = (*LIMITS, PEAK_VELOCITY)
_FLOW_FINDINGS = {
    FlagCode.ABSENT_FLOW: "End-diastolic flow in the umbilical artery is absent.",
    FlagCode.REVERSED_FLOW: "End-diastolic flow in the umbilical artery is reversed.",
}
_FINDINGS = {bound.code: bound.finding for each in LIMITS.values() for bound in each.bounds}
_FINDINGS[FlagCode.HIGH_VELOCITY] = "a high velocity"
_BEYOND = {
    code: NoticeKind(code, f"{{title}} is {{value}}: {finding} (usually {{usual}}).")
    for code, finding in _FINDINGS.items()
} | {code: NoticeKind(code, text) for code, text in _FLOW_FINDINGS.items()}
_IN_WORDS = {
    code: NoticeKind(code, "{title} is given as {words}: {finding}.") for code in _FINDINGS
}
MAY_BE_BEYOND = NoticeKind(
    "possible-flag", "{title} is given as {words}, which may mean {finding}."
)
HIGH_VELOCITY = NoticeKind(
    FlagCode.HIGH_VELOCITY,
    f"Middle cerebral peak velocity is {{mom:.2f}} MoM: over {ANAEMIC_MOM} suggests anaemia.",
)
NO_LIMIT = NoticeKind("no-limit", "{title} is not judged, as its limits do not hold at this age.")
NO_MOM = NoticeKind(
    "no-limit", "The peak velocity is not judged: its MoM needs an age of {first} to {last} weeks."
)
WOULD_BE_BEYOND = NoticeKind("possible-flag", "By an unused value from {origin}: {flag}")


def holds_at(name: str, weeks: float) -> bool:
    first, last = LIMITS[name].weeks
    return math.isnan(weeks) or first <= weeks < last


def _flag(name: str, value: float, weeks: float, dated_weeks: float) -> Flag | None:
    if name == PEAK_VELOCITY:
        mom = float(peak_velocity_mom(value, dated_weeks))
        return (
            Flag(FlagCode.HIGH_VELOCITY, name, HIGH_VELOCITY(mom=mom))
            if mom > ANAEMIC_MOM
            else None
        )
    limits, quantity = LIMITS[name], QUANTITIES[name]
    for bound in limits.bounds:
        if bound.compare(value, bound.limit) and holds_at(name, weeks):
            text = quantity.unit.text(value)
            notice = _BEYOND[bound.code](title=quantity.title, value=text, usual=limits.usual)
            return Flag(bound.code, name, notice)
    return None


def apply_limits(choice: Choice, weeks: float, dated_weeks: float, mom: float) -> None:
    """Add the flags, and say what could not be judged. `weeks` may be an age by size."""
    for name in _JUDGED:
        pooled = choice.values.get(name)
        if pooled is None:
            continue
        if name == PEAK_VELOCITY and math.isnan(mom):
            first, last = PEAK_VELOCITY_WEEKS
            choice.notices.append(NO_MOM(first=first, last=last))
        elif name in LIMITS and not holds_at(name, weeks):
            choice.notices.append(NO_LIMIT(title=QUANTITIES[name].title))
        elif name in LIMITS or (name == PEAK_VELOCITY and mom > ANAEMIC_MOM):
            flag = _flag(name, pooled.value, weeks, dated_weeks)
            choice.flags += [flag] if flag else []


def possible_limit_flags(choice: Choice, weeks: float, dated_weeks: float) -> Iterator[Flag]:
    """Those that a value which lost, or is withheld, would raise."""
    raised = {(flag.measure, flag.code) for flag in choice.flags}
    for lost in choice.reported:
        name = lost.quantity
        if name not in _JUDGED:
            continue
        low, high = QUANTITIES[name].plausible
        flag = _flag(name, lost.value, weeks, dated_weeks) if low <= lost.value <= high else None
        if flag and (name, flag.code) not in raised:
            raised.add((name, flag.code))
            notice = WOULD_BE_BEYOND(origin=SOURCE_NAMES[lost.source], flag=flag.notice)
            yield Flag(flag.code, name, notice)


def _index_flag(stated: StatedRange) -> Flag | None:
    """A Doppler index has no fixed limit, so any range that reaches its abnormal end may tell."""
    tail = DOPPLER_TAILS.get(stated.quantity)
    if tail is None:
        return None
    quantity = QUANTITIES[stated.quantity]
    least, most = quantity.plausible
    reaches_tail = stated.most >= most if tail == FlagCode.ABOVE_95TH else stated.least <= least
    if not reaches_tail:
        return None
    finding = f"{BANDS[tail]} centile"
    notice = MAY_BE_BEYOND(title=quantity.title, words=stated.words, finding=finding)
    return Flag(tail, stated.quantity, notice)


def range_flags(
    ranges: Iterable[StatedRange], weeks: float, dated_weeks: float
) -> Iterator[tuple[Flag, bool]]:
    """Those that hold throughout a stated range, each with whether it is sure."""
    for stated in ranges:
        name = stated.quantity
        if index := _index_flag(stated):
            yield index, False
        if name not in _JUDGED:
            continue
        least, most = (_flag(name, end, weeks, dated_weeks) for end in (stated.least, stated.most))
        if least and most and least.code == most.code:
            kind = _IN_WORDS[least.code] if stated.is_sure else MAY_BE_BEYOND
            finding = _FINDINGS[least.code]
            notice = kind(title=QUANTITIES[name].title, words=stated.words, finding=finding)
            yield Flag(least.code, name, notice), stated.is_sure
