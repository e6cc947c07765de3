"""Reading a scanner's OB-GYN report (TID 5000). Any item may be missing, or out of its place."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import zip_longest

from pydicom import Dataset

from fetometry.model.claims import TERM_DAYS
from fetometry.model.observations import Observation, Source
from fetometry.model.quantities import PEAK_SYSTOLIC, QUANTITIES, UMBILICAL_ARTERY
from fetometry.model.quantity import Quantity
from fetometry.model.units import CM_PER_SECOND, MILLIMETRES, Flow
from fetometry.model.vocabulary import BpdConvention
from fetometry.scans.dicom_elements import items_of
from fetometry.scans.dicom_vessels import END_DIASTOLIC, SITE_MODIFIERS, Site
from fetometry.scans.header import Report, ReportDates

_LMP = ("8665-2", "11955-2")
_LMP_FROM_DUE_DATE = ("33066-2",)
_DUE_DATE = ("11778-8",)
_DUE_DATE_BY_LMP = ("11779-6",)
_DUE_DATE_BY_OVULATION = ("11780-4",)
_DUE_DATE_BY_SIZE = ("11781-2",)
_CONCEPTION = ("33067-0", "11976-8")
_AGE_BY_LMP = ("11885-1",)
_AGE_BY_SIZE = ("11888-5", "11884-4")
_FETUS_NAMES = ("11951-1", "121030", "121037")
_FETUS_COUNTS = ("11878-6", "55281-0")
_VESSELS_FETUS = "112050"
"""A pelvic vessel's section has no fetus context, so writers name the fetus as its identifier."""
_QUADRANTS = ("11624-4", "11626-9", "11625-1", "11623-6")
_OBSERVER = ("121008",)
_SELECTION, _DERIVATION = "121404", "121401"
_MEANS = ("373098007", "R-00317")
_METHODS = ("370129005", "G-C036")
_FETUS_SUMMARY = "125008"
_FETAL_SECTIONS = ("125002", "125003", "125004", _FETUS_SUMMARY, "125009")
_CALIPERS = {
    BpdConvention.OUTER_OUTER: re.compile(r"outer\W*(edge\W*)?(to\W*)?outer|\bo-?o\b", re.I),
    BpdConvention.OUTER_INNER: re.compile(r"outer\W*(edge\W*)?(to\W*)?inner|\bo-?i\b", re.I),
}
_DAYS_PER_UNIT = {"d": 1, "wk": 7}
_CONCEPTION_TO_TERM = timedelta(266)
_YEARS = range(1951, 2200)
_DEEPEST = 12


def date_of(value: object) -> date | None:
    """As YYYYMMDD, or with the dots or dashes that older systems and reports' text have."""
    with suppress(ValueError):
        day = date.fromisoformat(re.sub(r"[-./ ]", "", str(value))[:8])
        return day if day.year in _YEARS else None
    return None


def _code(item: Dataset, keyword: str = "ConceptNameCodeSequence") -> str:
    return next((str(code.get("CodeValue")) for code in items_of(item, keyword)), "")


def _children(item: Dataset) -> list[Dataset]:
    return items_of(item, "ContentSequence")


def _site_codes(item: Dataset) -> list[str]:
    modifiers = (child for child in _children(item) if _code(child) in SITE_MODIFIERS)
    return [_code(item), *(_code(each, "ConceptCodeSequence") for each in modifiers)]


def _number(item: Dataset, factors: dict[str, float] | dict[str, int] | None = None) -> float:
    """In the unit whose `factors` are given. NaN if there is no number, or no such unit."""
    for value in items_of(item, "MeasuredValueSequence"):
        unit = _code(value, "MeasurementUnitsCodeSequence")
        factor = 1 if factors is None else factors.get(unit, math.nan)
        with suppress(TypeError, ValueError):
            return float(value.get("NumericValue")) * factor
    return math.nan


def _text(item: Dataset) -> str:
    number = _number(item)
    if not math.isnan(number):
        return f"{number:g}"
    for keyword in ("TextValue", "Date", "DateTime", "PersonName"):
        if value := item.get(keyword):
            return str(value).strip()
    return ""


def _calipers(item: Dataset) -> BpdConvention | None:
    """The standard has no code for them, so writers say it in words."""
    codes = items_of(item, "ConceptNameCodeSequence")
    words = []
    methods = [child for child in _children(item) if _code(child) in _METHODS]
    for method in methods:
        codes += items_of(method, "ConceptCodeSequence")
        words.append(_text(method))
    said = " ".join(words + [str(code.get("CodeMeaning")) for code in codes])
    return next((kind for kind, pattern in _CALIPERS.items() if pattern.search(said)), None)


def _chosen(repeats: list[Dataset]) -> list[Dataset]:
    """The selected value, else the mean, else all. A scanner may repeat one as a mean."""

    def is_selected(item: Dataset) -> bool:
        return any(_code(child) == _SELECTION for child in _children(item))

    def is_mean(item: Dataset) -> bool:
        derivations = (child for child in _children(item) if _code(child) == _DERIVATION)
        return any(_code(child, "ConceptCodeSequence") in _MEANS for child in derivations)

    return list(filter(is_selected, repeats)) or list(filter(is_mean, repeats)) or repeats


@dataclass(frozen=True, slots=True)
class _Placed:
    item: Dataset
    code: str
    fetus: str
    container: str
    """The code of the container that holds it."""
    section: int | None
    """Which of the report's fetal sections it lies in."""
    site: Site


class ReportReader:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._sections: list[str] = []
        self._items = list(self._walk(dataset, "", None, Site(), 0))

    def _walk(
        self, parent: Dataset, fetus: str, section: int | None, site: Site, depth: int
    ) -> Iterator[_Placed]:
        children, container = _children(parent), _code(parent)
        if container in _FETAL_SECTIONS:
            section = len(self._sections)
            self._sections.append(container)
        is_vessel = site.vessel is not None
        for child in children:
            if _code(child) in _FETUS_NAMES or (is_vessel and _code(child) == _VESSELS_FETUS):
                fetus = _text(child)
                break
        for child in children:
            own_site = site.narrowed(_site_codes(child))
            yield _Placed(child, _code(child), fetus, container, section, own_site)
            if child.get("ValueType") == "CONTAINER" and depth < _DEEPEST:
                yield from self._walk(child, fetus, section, own_site, depth + 1)

    def _coded(self, codes: tuple[str, ...]) -> list[Dataset]:
        return [placed.item for placed in self._items if placed.code in codes]

    def _texts(self, codes: tuple[str, ...]) -> list[str]:
        return list(filter(None, map(_text, self._coded(codes))))

    def _days(self, codes: tuple[str, ...]) -> list[date]:
        return list(filter(None, map(date_of, self._texts(codes))))

    def _day(self, codes: tuple[str, ...]) -> date | None:
        return next(iter(self._days(codes)), None)

    def _ages_days(self, codes: tuple[str, ...]) -> list[int]:
        ages = (_number(item, _DAYS_PER_UNIT) for item in self._coded(codes))
        return [round(days) for days in ages if 0 < days < 2 * TERM_DAYS]

    def lmp(self) -> date | None:
        return self._day(_LMP)

    def observer(self) -> str:
        return next(iter(self._texts(_OBSERVER)), "")

    def _dates(self) -> ReportDates:
        worked_back = self._day(_LMP_FROM_DUE_DATE)
        by_ovulation = self._day(_DUE_DATE_BY_OVULATION)
        conception = self._day(_CONCEPTION) or (by_ovulation and by_ovulation - _CONCEPTION_TO_TERM)
        written = self._texts(_LMP + _DUE_DATE + _CONCEPTION)
        return ReportDates(
            due_date=self._day(_DUE_DATE) or (worked_back and worked_back + timedelta(TERM_DAYS)),
            due_date_by_lmp=self._day(_DUE_DATE_BY_LMP),
            due_dates_by_size=tuple(self._days(_DUE_DATE_BY_SIZE)),
            ages_by_size_days=tuple(self._ages_days(_AGE_BY_SIZE)),
            age_by_lmp_days=next(iter(self._ages_days(_AGE_BY_LMP)), None),
            conception=conception,
            has_unreadable=any(text.strip("0") and not date_of(text) for text in written),
        )

    def _measured(self) -> Iterator[tuple[_Placed, Quantity]]:
        for placed in self._items:
            quantity = placed.site.quantity(placed.code)
            if quantity and placed.item.get("ValueType") == "NUM":
                yield placed, quantity

    def _flows(self) -> Iterator[Observation]:
        """By the umbilical artery's velocities. Each end-diastolic one goes with its own peak."""
        velocities: dict[tuple[str, str], list[float]] = defaultdict(list)
        for placed in self._items:
            if placed.site.vessel == UMBILICAL_ARTERY.code:
                velocities[placed.fetus, placed.code].append(_number(placed.item))
        for fetus in dict.fromkeys(fetus for fetus, _ in velocities):
            peaks, ends = velocities[fetus, PEAK_SYSTOLIC.code], velocities[fetus, END_DIASTOLIC]
            for peak, end in zip_longest(peaks, ends, fillvalue=math.nan):
                if flow := Flow.of_velocities(peak, end):
                    yield Observation("UA_EDF", flow.value, Source.SR, fetus or None)

    def _fluid_by_quadrants(self) -> Iterator[Observation]:
        """Their sum is the fluid index, for a fetus that has all four."""
        depths_mm: dict[str, dict[str, float]] = defaultdict(dict)
        quadrants = [placed for placed in self._items if placed.code in _QUADRANTS]
        for placed in quadrants:
            depths_mm[placed.fetus][placed.code] = _number(placed.item, MILLIMETRES.factors)
        for fetus, own in depths_mm.items():
            if len(own) == len(_QUADRANTS) and all(mm >= 0 for mm in own.values()):
                yield Observation("AFI", round(sum(own.values()), 3), Source.SR, fetus or None)

    def _fetus_names(self) -> tuple[str, ...]:
        """A name that the root alone has is the patient's Subject ID as often as a fetus's."""
        names = {placed.fetus for placed in self._items if placed.section is not None}
        elsewhere = {placed.fetus for placed, each in self._measured() if not each.is_maternal}
        if not any(names) and len(elsewhere - {""}) > 1 and self._fetuses() != 1:
            names = elsewhere
        return tuple(sorted(names - {""}))

    def _fetuses(self) -> int | None:
        counts = [int(text) for text in self._texts(_FETUS_COUNTS) if text.isdecimal()]
        if counts:
            return max(counts)
        # Sections that name no fetus show that there are two by each giving the same thing.
        in_summaries = (
            placed
            for placed in self._items
            if placed.container == _FETUS_SUMMARY and placed.item.get("ValueType") == "NUM"
        )
        givers: dict[tuple[str, str], set[int | None]] = defaultdict(set)
        for placed in (*in_summaries, *(placed for placed, _ in self._measured())):
            if placed.section is not None:
                giver = None if placed.fetus else placed.section  # Names are counted apart.
                givers[self._sections[placed.section], placed.code].add(giver)
        most = max(map(len, givers.values()), default=0)
        return most if most > 1 else None

    def _predecessors(self) -> Iterator[str]:
        for study in items_of(self._dataset, "PredecessorDocumentsSequence"):
            for series in items_of(study, "ReferencedSeriesSequence"):
                for instance in items_of(series, "ReferencedSOPSequence"):
                    yield str(instance.get("ReferencedSOPInstanceUID"))

    def report(self) -> Report:
        repeats: dict[tuple[str, str], list[Dataset]] = defaultdict(list)
        for placed, quantity in self._measured():
            repeats[placed.fetus, quantity.name].append(placed.item)
        observations, unread = list(self._flows()), []
        for index in self._fluid_by_quadrants():
            if (index.fetus or "", index.quantity) not in repeats:
                observations.append(index)
        for (fetus, name), items in repeats.items():
            for item in _chosen(items):
                value = round(_number(item, QUANTITIES[name].unit.factors), 3)
                calipers = _calipers(item) if name == "BPD" else None
                if QUANTITIES[name].unit == CM_PER_SECOND:
                    value = abs(value)  # Flow away from the probe is written as negative.
                if 0 < value < math.inf or (value == 0 and QUANTITIES[name].may_be_zero):
                    observations.append(
                        Observation(name, value, Source.SR, fetus or None, calipers)
                    )
                else:
                    unread.append(name)
        return Report(
            observations=tuple(dict.fromkeys(observations)),
            dates=self._dates(),
            fetus_names=self._fetus_names(),
            fetuses=self._fetuses(),
            unread=tuple(dict.fromkeys(unread)),
            uid=str(self._dataset.get("SOPInstanceUID") or ""),
            predecessors=tuple(self._predecessors()),
        )
