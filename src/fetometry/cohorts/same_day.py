"""A visit whose Doppler or fluid stands in a row of its own, as in a second sheet."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.exams.evidence import Evidence
from fetometry.model.notices import NoticeKind
from fetometry.obstetrics.proportions import CHARTED

JOINED = NoticeKind("rows-joined", "It includes the values of another row of this fetus and day.")
JOINED_TO_OTHER = NoticeKind(
    "rows-joined", "Its values are also assessed with the lengths in another row of this day."
)


def _has_lengths(case: Evidence) -> bool:
    return bool(case.results) or any(each.quantity in CHARTED for each in case.observations)


def with_rows_joined(cases: Sequence[Evidence]) -> Sequence[Evidence]:
    """Of one pregnancy. With twins, a row that names no fetus is joined to neither."""
    if len({case.scan_date for case in cases}) == len(cases):
        return cases
    by_visit = defaultdict(list)
    for row, case in enumerate(cases):
        if case.scan_date and case.dates.winner and (case.fetus or not case.is_multiple):
            by_visit[case.scan_date, case.fetus].append(row)
    joined = list(cases)
    for rows in by_visit.values():
        with_lengths = [row for row in rows if _has_lengths(cases[row])]
        if len(with_lengths) != 1:
            continue
        (main,) = with_lengths
        for row in rows:
            other = cases[row]
            if row != main and (other.observations or other.ranges or other.has_unread_flow):
                joined[main] = _with_values_of(joined[main], other)
                joined[row] = replace(other, notices=(*other.notices, JOINED_TO_OTHER()))
    return joined


def _with_values_of(main: Evidence, other: Evidence) -> Evidence:
    return replace(
        main,
        observations=main.observations + other.observations,
        ranges=main.ranges + other.ranges,
        has_unread_flow=main.has_unread_flow or other.has_unread_flow,
        notices=(*main.notices, JOINED()),
    )
