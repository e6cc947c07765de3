"""What the user says about an exam. It takes the place of what the headers say."""

from dataclasses import dataclass, field
from datetime import date
from typing import Self, TypedDict, Unpack

from fetometry.model.anatomy import EXAM_LENGTHS
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import ChartName, CrlFormula, Sex
from fetometry.obstetrics.charts import chart_named, sex_of
from fetometry.obstetrics.dating import days_by_crl, parse_age_days, parse_date
from fetometry.settings import is_missing, positive_number


class ExamOptions(TypedDict, total=False):
    hc_mm: float | None
    bpd_mm: float | None
    """Outer edge to outer edge."""
    ofd_mm: float | None
    ac_mm: float | None
    fl_mm: float | None
    scan_date: date | str | None
    lmp: date | str | None
    edd: date | str | None
    age: str | None
    """On the day of the scan, such as "20w3d"."""
    crl_mm: float | None
    crl_date: date | str | None
    """The day on which the CRL was measured, if not that of this scan."""
    crl_formula: CrlFormula | str
    first_scan: bool
    fetuses: int | None
    sex: Sex | str | None
    chart: ChartName | str


_TYPED = {f"{name.lower()}_mm": name for name in EXAM_LENGTHS}


def crl_formula_of(name: object) -> CrlFormula:
    if name not in (None, *CrlFormula):
        raise UsageError(f"The crown-rump formula should be one of {', '.join(CrlFormula)}.")
    return CrlFormula(str(name or CrlFormula.ROBINSON))


@dataclass(frozen=True, slots=True)
class Stated:
    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    age_days: int | None = None
    is_first_scan: bool = False
    chart: ChartName = ChartName.INTERGROWTH
    typed_mm: dict[str, float] = field(default_factory=dict)
    crl_age_days: int | None = None
    crl_date: date | None = None
    is_multiple: bool = False
    sex: Sex | None = None

    @classmethod
    def of(cls, **options: Unpack[ExamOptions]) -> Self:
        """Fails on a bad date or age now, before any scan is measured."""
        if unknown := options.keys() - ExamOptions.__annotations__ - _TYPED.keys():
            raise UsageError(f"Unknown options: {', '.join(sorted(unknown))}.")
        given = {
            key: value
            for key, value in options.items()
            if not is_missing(value) and not (isinstance(value, str) and not value.strip())
        }
        if len(given.keys() & {"lmp", "edd", "age", "crl_mm"}) > 1:
            raise UsageError("Give only one of --lmp, --edd, --age and --crl.")
        chart_named(chart := options.get("chart", ChartName.INTERGROWTH))
        days = {
            key: parse_date(given[key])
            for key in given.keys() & {"scan_date", "lmp", "edd", "crl_date"}
        }
        typed = {name: positive_number(given.get(key), name) for key, name in _TYPED.items()}
        crl_mm = positive_number(given.get("crl_mm"), "The CRL")
        if "crl_date" in given and not crl_mm:
            raise UsageError("--crl-date needs --crl.")
        return cls(
            days.get("scan_date"),
            days.get("lmp"),
            days.get("edd"),
            parse_age_days(given["age"]) if "age" in given else None,
            bool(given.get("first_scan")),
            ChartName(chart),
            {name: mm for name, mm in typed.items() if mm},
            days_by_crl(crl_mm, crl_formula_of(given.get("crl_formula"))) if crl_mm else None,
            days.get("crl_date"),
            (positive_number(given.get("fetuses"), "The number of fetuses") or 1) > 1,
            sex_of(given.get("sex")),
        )

    @property
    def has_dating(self) -> bool:
        return bool(self.lmp or self.edd or self.crl_age_days or self.age_days is not None)
