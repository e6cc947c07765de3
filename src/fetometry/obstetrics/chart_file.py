"""A chart, and reading one from its file. The built-in charts are such files too."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.model.errors import UsageError
from fetometry.model.geometry import Floats
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import BpdConvention, ChartName, Sex
from fetometry.obstetrics.chart_sections import ChartFault, check_curve, curve_of
from fetometry.obstetrics.curves import Curve

HADLOCK_WEIGHT = "Hadlock 1985 (HC, AC, FL)"
HADLOCK_BPD_WEIGHT = "Hadlock 1985 (BPD, AC, FL)"
HADLOCK_HEADLESS_WEIGHT = "Hadlock 1985 (AC, FL)"
INTERGROWTH_WEIGHT = "INTERGROWTH-21st 2017 (HC, AC)"
OUTER_OUTER, OUTER_INNER = "outer to outer", "outer to inner"
BUILT_IN_FOLDER = Path(__file__).with_name("chart_files")
_COMMON = "common"
_FORMULAS = {
    "hadlock-hc-ac-fl": HADLOCK_WEIGHT,
    "hadlock-bpd-ac-fl": HADLOCK_BPD_WEIGHT,
    "hadlock-ac-fl": HADLOCK_HEADLESS_WEIGHT,
    "intergrowth-hc-ac": INTERGROWTH_WEIGHT,
}
_CALIPERS = {BpdConvention.OUTER_OUTER: OUTER_OUTER, BpdConvention.OUTER_INNER: OUTER_INNER}
_HEAD_KEYS = ("title", "source", "based_on", "bpd_calipers", "weight_formula")
_MEDIAN_WEIGHTS_G = (5, 6000)
_MAX_KILOBYTES = 256
_BYTES_PER_KILOBYTE = 1024
_MOST_TIMES_USUAL = 2
"""No population's median is this many times another's. A wrong unit or age is."""
_MOST_TIMES_USUAL_SPREAD = 4
_MEDIAN = 50


@dataclass(frozen=True, slots=True, repr=False)
class Chart:
    name: str
    """A built-in chart's name, or a file's."""
    text: str
    title: str
    citation: str
    bpd_convention: str
    weight_formulas: tuple[str, ...]
    """Those whose weights may be placed on it, the one that it was built on first."""
    curves: dict[str, Curve] = field(compare=False)
    weight_by_sex: dict[str, Curve] = field(compare=False)
    sources: dict[str, str] = field(compare=False)
    """Of the curves that `citation` does not cover."""

    def __repr__(self) -> str:
        return f"<Chart {self.name}>"

    @property
    def weight_formula(self) -> str:
        return self.weight_formulas[0]

    def takes(self, formula: str) -> bool:
        return formula in self.weight_formulas


ChartLike = Chart | str | os.PathLike[str]


def _spread(curve: Curve, weeks: Floats) -> Floats:
    return curve.size_at(90, weeks) - curve.size_at(10, weeks)


def _most_times_apart(first: Floats, second: Floats) -> float:
    return float(np.nanmax(np.maximum(first / second, second / first), initial=1))


def _check_against(usual: Curve, curve: Curve) -> None:
    """Compare a user's curve with INTERGROWTH-21st's, over the weeks that both cover."""
    first_week, last_week = usual.weeks
    weeks = np.linspace(*curve.weeks)
    weeks = weeks[(weeks >= first_week) & (weeks <= last_week)]
    medians = curve.size_at(_MEDIAN, weeks), usual.size_at(_MEDIAN, weeks)
    if _most_times_apart(*medians) > _MOST_TIMES_USUAL:
        problem = "Its median is under half or over twice the usual one. Check its units."
        raise ChartFault("", problem)
    if _most_times_apart(_spread(curve, weeks), _spread(usual, weeks)) > _MOST_TIMES_USUAL_SPREAD:
        raise ChartFault("", "Its spread is under a quarter or over four times the usual.")


def _lower_keys(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _next_match(pattern: str, lines: list[str], start: int, stays_in_section: bool) -> int:
    """The index of the first line from `start` on that matches, or `start` if none does."""
    for index in range(start, len(lines)):
        if re.match(pattern, lines[index], re.IGNORECASE):
            return index
        starts_next_section = index > start and lines[index].startswith("[")
        if stays_in_section and starts_next_section:
            break
    return start


def _check_head(head: dict[str, Any]) -> None:
    """The head is the keys above a file's first section."""
    if unknown := head.keys() - _HEAD_KEYS:
        problem = f"Above the sections, a key is one of {', '.join(_HEAD_KEYS)}."
        raise ChartFault(min(unknown), problem)
    for key in ("title", "source"):
        if not (isinstance(head.get(key), str) and head[key].strip()):
            raise ChartFault(key, f'A chart needs its {key}, as in {key} = "Smith 2020".')


class _ChartReader:
    def __init__(self, name: str, text: str, is_built_in: bool) -> None:
        self._name = name
        self._text = text
        self._is_built_in = is_built_in
        self._section = ""
        """The heading of the section that is being read, for finding a fault's line."""
        self._curves: dict[str, Curve] = {}
        self._weight_by_sex: dict[str, Curve] = {}
        self._sources: dict[str, str] = {}

    def line_of(self, fault: ChartFault) -> int:
        """TOML's reader keeps no positions, so the section, key and row are looked for in turn."""
        patterns = []
        if self._section:
            patterns.append(rf"\s*\[\s*{re.escape(self._section)}\s*\]")
        if fault.key:
            patterns.append(rf"\s*[\"']?{re.escape(fault.key)}[\"']?\s*[=.]")
        if fault.row:
            patterns.append(rf"\s*{re.escape(fault.row.strip())}\s*(\"\"\")?$")
        lines = self._text.splitlines()
        index = 0
        for step, pattern in enumerate(patterns):
            index = _next_match(pattern, lines, index, stays_in_section=step > 0)
        return index + 1

    def _inherit(self, based_on: object) -> Chart | None:
        """Start from the curves that all charts share, and those of the chart that is named."""
        if self._name != _COMMON or not self._is_built_in:
            self._curves |= _built_in(_COMMON).curves
            self._sources |= _built_in(_COMMON).sources
        if based_on is None:
            return None
        name = str(based_on).lower()
        if name not in list(ChartName):
            raise ChartFault("based_on", f"It should be one of {', '.join(ChartName)}.")
        base = _built_in(name)
        self._curves |= base.curves
        self._weight_by_sex |= base.weight_by_sex
        if not self._is_built_in:  # A built-in chart's own citation covers its base.
            self._sources = dict.fromkeys(base.curves, base.title) | base.sources
        return base

    def _curve(self, name: str, section: dict[str, Any]) -> Curve:
        curve = curve_of(section)
        if self._is_built_in:  # The tests check those. It would load SciPy at every start.
            return curve
        check_curve(curve, _MEDIAN_WEIGHTS_G if name == "EFW" else QUANTITIES[name].plausible)
        if usual := _built_in(ChartName.INTERGROWTH).curves.get(name):
            _check_against(usual, curve)
        return curve

    def _add(self, heading: str, section: dict[str, Any]) -> str:
        """Read one section, and give the name of its quantity."""
        self._section = heading
        names = {name.lower(): name for name in ("EFW", *QUANTITIES)}
        if heading.lower() not in names:
            raise ChartFault("", f"A section is one of {', '.join(names.values())}.")
        name = names[heading.lower()]
        by_sex = {}
        if name == "EFW":
            by_sex = {sex: section.pop(sex) for sex in Sex if isinstance(section.get(sex), dict)}
            self._weight_by_sex.clear()
            if by_sex and not section:
                raise ChartFault("", "Add [EFW], for a fetus whose sex is not known.")
        self._curves[name] = self._curve(name, section)
        self._sources.pop(name, None)
        if "source" in section:
            self._sources[name] = str(section["source"])
        for sex, of_sex in by_sex.items():
            self._section = f"{heading}.{sex}"
            self._weight_by_sex[sex] = self._curve(name, _lower_keys(of_sex))
            if self._weight_by_sex[sex].weeks != self._curves[name].weeks:
                raise ChartFault("weeks", "The weeks should be those of [EFW].")
        self._section = ""
        return name

    def chart(self) -> Chart:
        document = tomllib.loads(self._text)
        sections = {key: value for key, value in document.items() if isinstance(value, dict)}
        head = _lower_keys({key: document[key] for key in document.keys() - sections.keys()})
        _check_head(head)
        if not sections:
            raise ChartFault("", "A chart needs a section, such as [EFW].")
        base = self._inherit(head.get("based_on"))
        own = [self._add(heading, _lower_keys(section)) for heading, section in sections.items()]
        calipers = base.bpd_convention if base else OUTER_OUTER
        formulas = base.weight_formulas if base else (HADLOCK_WEIGHT,)
        return Chart(
            name=self._name,
            text=self._text,
            title=" ".join(head["title"].split()),
            citation=" ".join(head["source"].split()).rstrip("."),
            bpd_convention=_calipers(head.get("bpd_calipers")) if "BPD" in own else calipers,
            weight_formulas=_formulas(head.get("weight_formula")) if "EFW" in own else formulas,
            curves=self._curves,
            weight_by_sex=self._weight_by_sex,
            sources=self._sources,
        )


def _calipers(stated: object) -> str:
    if stated not in list(BpdConvention):
        choices = " or ".join(f'"{each}"' for each in BpdConvention)
        raise ChartFault("bpd_calipers", f"A chart with BPD needs bpd_calipers = {choices}.")
    return _CALIPERS[BpdConvention(str(stated))]


def _formulas(stated: object) -> tuple[str, ...]:
    names = [str(each) for each in stated] if isinstance(stated, list) else [str(stated)]
    if not names or not set(names) <= _FORMULAS.keys():
        problem = f"A chart with EFW needs a weight_formula, one of {', '.join(_FORMULAS)}."
        raise ChartFault("weight_formula", problem)
    return tuple(_FORMULAS[name] for name in names)


def _read(path: Path, name: str, is_built_in: bool = False) -> Chart:
    try:
        if path.stat().st_size > _MAX_KILOBYTES * _BYTES_PER_KILOBYTE:
            raise UsageError(f"{path} is over {_MAX_KILOBYTES} kB, so it is no chart.")
        reader = _ChartReader(name, path.read_text("utf-8-sig"), is_built_in)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"Cannot read {path} as a text file in UTF-8.") from error
    try:
        return reader.chart()
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not a chart in TOML: {error}.") from error
    except ChartFault as fault:
        raise UsageError(f"{path}, line {reader.line_of(fault)}: {fault}") from fault


@cache
def _built_in(name: str) -> Chart:
    return _read(BUILT_IN_FOLDER / f"{name}.toml", str(name), is_built_in=True)


def chart_of(chart: object) -> Chart:
    """By a built-in name or from a file. Raises `UsageError`, with the line of a file's fault."""
    if isinstance(chart, Chart):
        return chart
    if isinstance(chart, str) and chart.lower() in list(ChartName):
        return _built_in(chart.lower())
    if isinstance(chart, str | os.PathLike) and os.path.isfile(chart):
        path = Path(chart)
        is_taken = path.name.lower() in list(ChartName)
        return _read(path, f"./{path.name}" if is_taken else path.name)
    raise UsageError(f"The chart should be one of {', '.join(ChartName)}, or a chart's file.")
