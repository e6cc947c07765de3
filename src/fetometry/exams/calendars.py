"""A typed LMP that is not the header's, where only the header gives the day of the scan.

Mostly it corrects the header's. But if an anonymiser has shifted the header's dates, the typed LMP
and the header's scan date are of two calendars, and the age between them is wrong.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.exams.assessing import size_claims
from fetometry.exams.dating import allowed_gap_days
from fetometry.exams.evidence import Evidence
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim, DatingMethod, Objection
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Source
from fetometry.scans.header import Header

MAY_BE_SHIFTED = NoticeKind(
    "header-scan-date",
    "The typed LMP is counted to the header's scan date, though the header has another LMP.",
    command="If an anonymiser may have shifted the header's dates, give --scan-date too.",
)
_IN_HEADERS = (Source.HEADER, Source.SR)


def with_calendars_apart(
    claims: list[DatingClaim], headers: Sequence[Header], cases: Sequence[Evidence]
) -> tuple[list[DatingClaim], list[Notice]]:
    """Where there is a sign of a shift, neither LMP stands. Both are tried for possible flags."""
    lmps = [c for c in claims if c.method == DatingMethod.LMP and not c.objection]
    typed = next((claim for claim in lmps if claim.source == Source.TYPED), None)
    own = [c for c in lmps if c.source in _IN_HEADERS and c.age_on(c.visit) in PREGNANCY_DAYS]
    if typed is None or not own or any(claim.start == typed.start for claim in own):
        return claims, []
    is_anonymised = any(header.may_have_shifted_dates for header in headers)
    if not (is_anonymised or _size_sides_with_header(typed, own[0], cases)):
        return claims, [MAY_BE_SHIFTED()]
    apart = {typed: Objection.OTHER_CALENDAR} | dict.fromkeys(own, Objection.CONTRADICTED)
    return [replace(claim, objection=apart.get(claim, claim.objection)) for claim in claims], []


def _size_sides_with_header(
    typed: DatingClaim, own: DatingClaim, cases: Sequence[Evidence]
) -> bool:
    """Only a fetus that is too large for the typed LMP tells. One that is too small may be so."""
    starts = [claim.start for claim in size_claims(cases) if claim and claim.start]
    if not (starts and typed.start and own.start):
        return False
    allowed_days = allowed_gap_days(own.age_on(own.visit) or 0)
    by_size = min(starts)
    return abs((own.start - by_size).days) <= allowed_days < (typed.start - by_size).days
