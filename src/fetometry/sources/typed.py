"""What a person types, as options or on the review page, as observations and dating claims."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Self

from fetometry.decisions.decision import ExamReview
from fetometry.model.arguments import is_missing, positive_number
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.errors import UsageError
from fetometry.model.observations import Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity
from fetometry.model.vocabulary import BpdConvention, Chorionicity, CrlFormula, Sex
from fetometry.obstetrics.charts import sex_of
from fetometry.obstetrics.dating import days_by_crl, parse_age_days, parse_date
from fetometry.sources.fetus_names import chorionicity_in

EMBRYO_DAYS = range(1, 8)


def crl_claim(
    crl_mm: float, formula: CrlFormula, source: Source, visit: date | None
) -> DatingClaim:
    """Raises `UsageError` for a length that the formula does not cover."""
    return DatingClaim.of_age(DatingMethod.CRL, days_by_crl(crl_mm, formula), source, visit)


def _claims(
    source: Source, visit: date | None, lmp: date | None, edd: date | None, age_days: int | None
) -> list[DatingClaim]:
    claims = []
    if lmp:
        claims.append(DatingClaim.of_lmp(lmp, source, visit))
    if edd:
        claims.append(DatingClaim.of_due_date(edd, source, visit))
    if age_days is not None:
        claims.append(DatingClaim.of_age(DatingMethod.STATED_AGE, age_days, source, visit))
    return claims


def saved_claims(saved: ExamReview | None, scan_date: date | None) -> list[DatingClaim]:
    if saved is None:
        return []
    return _claims(Source.REVIEW, scan_date, saved.lmp, saved.edd, saved.age_days)


def _is_blank(value: object) -> bool:
    return is_missing(value) or (isinstance(value, str) and not value.strip())


def _date(value: object) -> date | None:
    return None if _is_blank(value) else parse_date(value)


def _values(typed: Mapping[str, object]) -> dict[str, float]:
    if unknown := typed.keys() - QUANTITIES.keys():
        raise UsageError(
            f"There is no quantity {', '.join(sorted(unknown))}. There are {', '.join(QUANTITIES)}."
        )
    given = {name: value for name, value in typed.items() if not _is_blank(value)}
    return {name: _number(QUANTITIES[name], value) for name, value in given.items()}


def read_word(quantity: Quantity, text: object) -> float:
    """The number that stands for a finding such as "absent"."""
    number = quantity.unit.words.get(str(text).strip().lower())
    if number is None:
        choices = ", ".join(quantity.unit.usual_words)
        raise UsageError(f"{quantity.title} should be one of {choices}, not {text!r}.")
    return number


def _number(quantity: Quantity, value: object) -> float:
    if quantity.unit.words:
        return read_word(quantity, value)
    if quantity.may_be_zero and value == 0 and not isinstance(value, bool):
        return 0
    return positive_number(value, quantity.name) or 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Stated:
    """What the user says of an exam. It comes before what the files say."""

    values: dict[str, float] = field(default_factory=dict)
    """By quantity, each in its own unit."""
    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    age_days: int | None = None
    conception: date | None = None
    embryo_days: int = 0
    """The embryo's age on the day that `conception` names, if that is the day of a transfer."""
    crl_date: date | None = None
    is_first_scan: bool = False
    is_multiple: bool = False
    fetuses: int | None = None
    sex: Sex | None = None
    chorionicity: Chorionicity | None = None

    @classmethod
    def of(
        cls,
        *,
        values: Mapping[str, object] | None = None,
        scan_date: date | str | None = None,
        lmp: date | str | None = None,
        edd: date | str | None = None,
        age: str | None = None,
        conception: date | str | None = None,
        transfer: date | str | None = None,
        embryo_days: int | None = None,
        crl_date: date | str | None = None,
        first_scan: bool = False,
        fetuses: int | None = None,
        sex: Sex | str | None = None,
        chorionicity: str | None = None,
    ) -> Self:
        """Fails on a bad date or age now, before any scan is measured."""
        if not _is_blank(age) and not (_is_blank(lmp) and _is_blank(edd)):
            raise UsageError("Give only one of an age (--age) and dates (--lmp or --edd).")
        if _date(conception) and _date(transfer):
            raise UsageError("Give only one of --conception and --transfer.")
        if _is_blank(transfer) != _is_blank(embryo_days):
            raise UsageError("--transfer and --embryo-days, which is mostly 3 or 5, go together.")
        if not _is_blank(embryo_days) and embryo_days not in EMBRYO_DAYS:
            raise UsageError(f"An embryo is transferred on day 1 to 7, not {embryo_days!r}.")
        numbers = _values(values or {})
        if not _is_blank(crl_date) and "CRL" not in numbers:
            raise UsageError("--crl-date needs --crl.")
        placenta = None if _is_blank(chorionicity) else chorionicity_in(str(chorionicity))
        if placenta is None and not _is_blank(chorionicity):
            raise UsageError("The chorionicity should be monochorionic or dichorionic.")
        count = positive_number(fetuses, "The number of fetuses")
        return cls(
            chorionicity=placenta,
            values=numbers,
            scan_date=_date(scan_date),
            lmp=_date(lmp),
            edd=_date(edd),
            age_days=None if _is_blank(age) else parse_age_days(age),
            conception=_date(conception) or _date(transfer),
            embryo_days=int(embryo_days or 0) if _date(transfer) else 0,
            crl_date=_date(crl_date),
            is_first_scan=not _is_blank(first_scan) and bool(first_scan),
            fetuses=int(count) if count else None,
            is_multiple=bool(placenta) or (count or 1) > 1,
            sex=None if _is_blank(sex) else sex_of(sex),
        )

    @property
    def has_dating(self) -> bool:
        has_dates = bool(self.lmp or self.edd or self.conception)
        return has_dates or self.age_days is not None or "CRL" in self.values

    @property
    def is_of_one_day(self) -> bool:
        """Whether any of it would be untrue at another visit."""
        of_this_scan = self.values.keys() - ({"CRL"} if self.crl_date else set())
        return bool(of_this_scan) or self.age_days is not None or self.is_first_scan

    def observations(
        self, scan_date: date | None, bpd_convention: BpdConvention | None
    ) -> list[Observation]:
        """A typed BPD is outer to outer, as its option says, unless the user says otherwise."""
        observations = []
        for name, value in self.values.items():
            if name == "CRL" and self.crl_date not in (None, scan_date):
                continue
            calipers = (bpd_convention or BpdConvention.OUTER_OUTER) if name == "BPD" else None
            observations.append(Observation(name, value, Source.TYPED, calipers=calipers))
        return observations

    def claims(self, scan_date: date | None, crl_formula: CrlFormula) -> list[DatingClaim]:
        claims = _claims(Source.TYPED, scan_date, self.lmp, self.edd, self.age_days)
        if self.conception:
            claims.append(
                DatingClaim.of_conception(
                    self.conception, Source.TYPED, scan_date, self.embryo_days
                )
            )
        if crl_mm := self.values.get("CRL"):
            claims.append(crl_claim(crl_mm, crl_formula, Source.TYPED, self.crl_date or scan_date))
        return claims
