"""The one table of dating: which of a pregnancy's claims stands, and why each other does not.

A date that was typed in review comes first, then one that was typed as an option, and then what
the files and sheets say. Among the claims of one such rank, the first of these stands:

1. Conception, or an embryo's transfer.
2. The first agreed due date or stated age.
3. The earliest crown-rump length, where ACOG Committee Opinion 700 lets it replace the LMP.
4. The LMP that most visits give.
5. The age in a screen's banner, whose own source is not known.
6. The size at the first scan, if that was before 22 weeks and no other date was ever given.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import cache

from fetometry.exams.dates import LostClaim, SettledDates
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim, DatingMethod, Objection
from fetometry.model.observations import Source
from fetometry.obstetrics.age import redating_gap_days

LATEST_DATING_BY_SIZE_DAYS = 22 * 7
"""From here on, ACOG calls a pregnancy that is dated by its size suboptimally dated."""
_MAX_CRL_TO_SIZE_DAYS = 21
"""A CRL whose age is further than this from that of its visit's other lengths is an older one."""
_UNLIKELY_DAYS_AHEAD, _IMPOSSIBLE_DAYS_AHEAD = 28, 56
_MAX_EARLY_LAG = 0.15
"""The share by which a restricted fetus's size can be behind its age before 22 weeks."""
_HARMLESS_GAP_DAYS = 5
"""ACOG's narrowest allowance. LMPs that lie this close tell the same story."""
_NAEGELE_EXTRA_DAYS = 3
_AGREED = (DatingMethod.DUE_DATE, DatingMethod.STATED_AGE)
_MEASURED = (DatingMethod.CRL, DatingMethod.SIZE)
_COMPARED_BY_ACOG = {DatingMethod.LMP, DatingMethod.CRL}
FROM_PEOPLE = (Source.REVIEW, Source.TYPED)
_SOURCE_ORDER = {source: place for place, source in enumerate(Source)}
_METHOD_ORDER = {method: place for place, method in enumerate(DatingMethod)}

Claims = list[DatingClaim]


@cache
def allowed_gap_days(menstrual_age_days: int) -> int:
    return int(redating_gap_days(menstrual_age_days))


def _day_zero(claim: DatingClaim) -> int:
    """A number that is equal for claims that agree, and lower for an older fetus."""
    return claim.start.toordinal() if claim.start else -(claim.age_days or 0)


def _gap_days(claim: DatingClaim, other: DatingClaim) -> int:
    return abs(_day_zero(claim) - _day_zero(other))


def _first_stated(claim: DatingClaim) -> tuple[date, int, int]:
    return claim.visit or date.max, _SOURCE_ORDER[claim.source], _METHOD_ORDER[claim.method]


def _first_measured(claim: DatingClaim) -> tuple[date, int, int]:
    """The earliest visit's and, of twins, the larger's."""
    return claim.visit or date.max, _SOURCE_ORDER[claim.source], _day_zero(claim)


def _is_early_size(claim: DatingClaim) -> bool:
    age_days = claim.age_on(claim.visit)
    return age_days is not None and age_days < LATEST_DATING_BY_SIZE_DAYS


def _fits(lmp: DatingClaim, measured: DatingClaim) -> bool:
    menstrual_age_days = lmp.age_on(measured.visit)
    if menstrual_age_days is None:
        return False
    return _gap_days(lmp, measured) <= allowed_gap_days(menstrual_age_days)


def _is_by_naegele(agreed: DatingClaim, lmp: DatingClaim) -> bool:
    """Nine months and seven days come to 280 to 283 days, by the lengths of those months."""
    days_later = _day_zero(agreed) - _day_zero(lmp)
    return agreed.method == DatingMethod.DUE_DATE and 0 <= days_later <= _NAEGELE_EXTRA_DAYS


def _may_be_small(lmp: DatingClaim, size: DatingClaim) -> bool:
    """Whether that LMP could be right, and the fetus restricted."""
    lag_days = _day_zero(size) - _day_zero(lmp)
    return 0 <= lag_days <= _MAX_EARLY_LAG * (lmp.age_on(size.visit) or 0)


class _DatingTable:
    """Takes claims out of the running, one rule at a time, and remembers why."""

    def __init__(self, claims: Iterable[DatingClaim]) -> None:
        self.claims = list(dict.fromkeys(claims))
        self.objections = {claim: claim.objection for claim in self.claims if claim.objection}

    def running(self, *methods: DatingMethod) -> Claims:
        return [
            claim
            for claim in self.claims
            if claim.method in methods and claim not in self.objections
        ]

    def reject(self, claims: Iterable[DatingClaim], objection: Objection) -> None:
        for claim in claims:
            self.objections.setdefault(claim, objection)

    def is_one_lmp(self) -> bool:
        said = {(claim.method, claim.source, claim.start) for claim in self.claims}
        if len(said) != 1 or self.objections or self.claims[0].method != DatingMethod.LMP:
            return False
        return all(claim.age_on(claim.visit) in PREGNANCY_DAYS for claim in self.claims)

    def reject_unfit(self) -> None:
        """Those that cannot be right, whatever the others say."""
        for claim in self.running(*_METHOD_ORDER):
            age_days = claim.age_on(claim.visit)
            if age_days is not None and age_days not in PREGNANCY_DAYS:
                self.reject([claim], Objection.IMPOSSIBLE)
        for crl in self.running(DatingMethod.CRL):
            sizes = [size for size in self.running(DatingMethod.SIZE) if size.visit == crl.visit]
            if sizes and min(_gap_days(crl, size) for size in sizes) > _MAX_CRL_TO_SIZE_DAYS:
                self.reject([crl], Objection.NOT_OF_VISIT)
            elif any(self._is_too_young(crl, size) for size in self.running(DatingMethod.SIZE)):
                self.reject([crl], Objection.TOO_YOUNG)

    def _is_too_young(self, crl: DatingClaim, size: DatingClaim) -> bool:
        """A fetus may be far too small for its CRL's date, but never far too large."""
        days_ahead = _day_zero(crl) - _day_zero(size)
        if days_ahead <= _UNLIKELY_DAYS_AHEAD:
            return False
        if days_ahead > _IMPOSSIBLE_DAYS_AHEAD:
            return True
        return any(_gap_days(lmp, size) < days_ahead for lmp in self.running(DatingMethod.LMP))

    def reject_copies_of_size(self) -> None:
        """A due date that the same visit's size gave is no claim at all, whoever wrote it down."""
        by_size = {(c.visit, c.start) for c in self.claims if c.objection == Objection.FROM_SIZE}
        lmps = {claim.start for claim in self.running(DatingMethod.LMP)}
        for claim in self.running(*_AGREED):
            is_copy = (claim.visit, claim.start) in by_size and claim.start not in lmps
            if is_copy and claim.source not in FROM_PEOPLE:
                self.reject([claim], Objection.FROM_SIZE)

    def keep_best_rank(self) -> None:
        running = self.running(*_METHOD_ORDER)
        source = next((s for s in FROM_PEOPLE if any(c.source == s for c in running)), None)
        if source is None:
            return
        # A typed LMP or CRL still meets the files' other one, for ACOG's rule to decide.
        methods = {claim.method for claim in running if claim.source == source}
        is_half_a_pair = source == Source.TYPED and methods < _COMPARED_BY_ACOG
        spared = _COMPARED_BY_ACOG - methods if is_half_a_pair else set()
        replaced = (c for c in running if c.source != source and c.method not in spared)
        self.reject(replaced, Objection.REPLACED)

    def commonest_lmp(self, lmps: Claims) -> DatingClaim | None:
        """A sheet counts for more than a scanner's field, which may hold anything."""
        voters = [claim for claim in lmps if claim.source == Source.SHEET] or lmps
        visits: dict[int, set[date | None]] = defaultdict(set)
        first_of: dict[int, DatingClaim] = {}
        for claim in sorted(voters, key=_first_stated):
            visits[_day_zero(claim)].add(claim.visit)
            first_of.setdefault(_day_zero(claim), claim)
        most_votes = max(map(len, visits.values()))
        tied = [claim for day, claim in first_of.items() if len(visits[day]) == most_votes]
        chosen = tied[0] if len(tied) == 1 else self._break_tie(tied)
        if chosen is None:
            self.reject(lmps, Objection.CONTRADICTED)
            return None
        others = [claim for claim in lmps if _day_zero(claim) != _day_zero(chosen)]
        tied_losers = [claim for claim in others if claim in tied]
        for claim in tied_losers:
            is_later = _first_stated(claim) > _first_stated(chosen)
            is_close = is_later and _gap_days(claim, chosen) <= _HARMLESS_GAP_DAYS
            self.reject([claim], Objection.AGREED_LATER if is_close else Objection.FITS_WORSE)
        self.reject((claim for claim in others if claim in voters), Objection.OUTVOTED)
        self.reject(others, Objection.OUTRANKED)
        return chosen

    def _break_tie(self, tied: Claims) -> DatingClaim | None:
        """The one that an early scan leaves possible. A visit's size never picks among its own."""
        is_of_one_visit = len({claim.visit for claim in tied}) == 1
        witnesses = self.running(DatingMethod.CRL)
        if witnesses:
            crl = min(witnesses, key=_first_measured)
            return next((claim for claim in tied if _fits(claim, crl)), None)
        if is_of_one_visit:
            return None
        if sizes := list(filter(_is_early_size, self.running(DatingMethod.SIZE))):
            size = min(sizes, key=_first_measured)
            if not any(_fits(claim, size) for claim in tied):
                return None
            tied = [claim for claim in tied if _fits(claim, size) or _may_be_small(claim, size)]
        are_close = all(_gap_days(claim, tied[0]) <= _HARMLESS_GAP_DAYS for claim in tied)
        return tied[0] if are_close else None

    def _first(self, claims: Claims) -> DatingClaim:
        first = min(claims, key=_first_stated)
        later = (claim for claim in claims if claim.visit != first.visit)
        self.reject(later, Objection.AGREED_LATER)
        return first

    def _is_of_a_replaced_lmp(self, agreed: DatingClaim) -> bool:
        """Whether it is an LMP's due date by the calendar, where the CRL replaces that LMP."""
        crl = min(self.running(DatingMethod.CRL), key=_first_measured, default=None)
        if crl is None or _fits(agreed, crl):
            return False
        lmps = self.running(DatingMethod.LMP)
        return any(_is_by_naegele(agreed, lmp) and not _fits(lmp, crl) for lmp in lmps)

    def winner(self) -> DatingClaim | None:
        if conceptions := self.running(DatingMethod.CONCEPTION):
            return self._first(conceptions)
        # A due date or an age that just follows from an LMP is that LMP, and no agreement.
        lmps = self.running(DatingMethod.LMP)
        lmp_days = set(map(_day_zero, lmps))
        agreed = [claim for claim in self.running(*_AGREED) if _day_zero(claim) not in lmp_days]
        agreed = [claim for claim in agreed if claim.source != Source.SCREEN]
        agreed = [claim for claim in agreed if not self._is_of_a_replaced_lmp(claim)]
        if agreed:
            return self._first(agreed)
        lmp = self.commonest_lmp(lmps) if lmps else None
        crls = self.running(DatingMethod.CRL)
        if not crls:
            return lmp or self._first_banner() or self._first_size()
        crl = min(crls, key=_first_measured)
        self.reject((claim for claim in crls if claim.visit != crl.visit), Objection.MEASURED_LATER)
        smaller = (c for c in crls if c.source == crl.source and _day_zero(c) > _day_zero(crl))
        self.reject(smaller, Objection.SMALLER_CRL)
        if lmp and _fits(lmp, crl):
            self.reject([crl], Objection.LMP_FITS)
            return lmp
        self.reject(lmps, Objection.CRL_DIFFERS)
        return crl

    def _first_banner(self) -> DatingClaim | None:
        """The dates that lost to it are listed, so it stands in for none of them silently."""
        banners = [claim for claim in self.running(*_AGREED) if claim.source == Source.SCREEN]
        return self._first(banners) if banners else None

    def _first_size(self) -> DatingClaim | None:
        """Size never stands in for a date that was given: it would hide a small fetus."""
        for claim, objection in self.objections.items():
            if claim.method not in _MEASURED and objection != Objection.FROM_SIZE:
                return None
            if objection == Objection.UNREADABLE:
                return None
        early = filter(_is_early_size, self.running(DatingMethod.SIZE))
        return min(early, key=_first_measured, default=None)

    def losers(self, winner: DatingClaim | None) -> tuple[LostClaim, ...]:
        lost: dict[tuple[int, bool], LostClaim] = {}
        # An LMP is listed in preference to a due date that follows from it.
        for claim in sorted(self.claims, key=lambda claim: claim.method != DatingMethod.LMP):
            agrees = winner is not None and _day_zero(claim) == _day_zero(winner)
            is_moot = winner is not None and claim.objection == Objection.FROM_SIZE
            if claim.method == DatingMethod.SIZE or agrees or is_moot:
                continue
            objection = self.objections.get(claim, Objection.OUTRANKED)
            key = _day_zero(claim), claim.method == DatingMethod.CRL
            lost.setdefault(key, LostClaim(claim, objection))
        return tuple(lost.values())

    def sized_on(self, winner: DatingClaim | None) -> tuple[date | None, ...]:
        if winner is None or winner.method == DatingMethod.LMP or winner.source in FROM_PEOPLE:
            copied: tuple[date | None, ...] = ()
        else:
            by_size = (c for c in self.claims if c.objection == Objection.FROM_SIZE)
            copied = tuple(claim.visit for claim in by_size if claim.start == winner.start)
        return (winner.visit, *copied) if winner and winner.method in _MEASURED else copied


def settle(claims: Iterable[DatingClaim]) -> SettledDates:
    """Decide between all that is claimed of one pregnancy, at any of its visits.

    Claims by size serve as witnesses too, so give one for every visit that has a size, or at
    least wherever `needs_sizes` says so.
    """
    table = _DatingTable(claims)
    if table.is_one_lmp():  # As in most pregnancies of a cohort.
        return SettledDates(min(table.claims, key=_first_stated))
    table.reject_unfit()
    table.reject_copies_of_size()
    table.keep_best_rank()
    winner = table.winner()
    return SettledDates(winner, table.losers(winner), table.sized_on(winner))


def needs_sizes(claims: Claims) -> bool:
    """Whether claims by size could change the outcome. They take time to work out."""
    stated = [claim for claim in claims if claim.objection is None]
    lmps = {claim.start for claim in stated if claim.method == DatingMethod.LMP}
    has_crl = any(claim.method == DatingMethod.CRL for claim in stated)
    return not stated or has_crl or len(lmps) > 1
