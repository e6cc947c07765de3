"""An archive's results, grouped into exams and dated from their headers."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from fetometry.errors import NoMeasurement, UsageError
from fetometry.obstetrics.charts import chart_named
from fetometry.obstetrics.dating import parse_age_days, parse_date
from fetometry.obstetrics.exam import Exam, assess
from fetometry.results import Result
from fetometry.scans.reading import read_header
from fetometry.scans.scan import decoding
from fetometry.vocabulary import ChartName

_SCAN_DATE_KEYWORDS = ("StudyDate", "AcquisitionDate", "SeriesDate", "ContentDate")


@dataclass(frozen=True, slots=True)
class ExamOptions:
    """What the user says about an exam. It takes the place of what the headers say."""

    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    age: str | None = None
    chart: ChartName = ChartName.INTERGROWTH
    typed_mm: dict[str, float | None] = field(default_factory=dict)

    @classmethod
    def parsed(
        cls, scan_date: str | None, lmp: str | None, edd: str | None, age: str | None, chart: str
    ) -> "ExamOptions":
        """Fails on a bad date or age now, before any scan is measured."""
        scan_day, lmp_day, edd_day = (
            parse_date(text) if text else None for text in (scan_date, lmp, edd)
        )
        chart_named(chart)
        if age:
            parse_age_days(age)
        return cls(scan_day, lmp_day, edd_day, age or None, ChartName(chart))


@dataclass(frozen=True, slots=True)
class Identity:
    """Whose scan a file is, and of when. This stays in memory; no output holds the patient."""

    exam: str
    """The study's UID or, without one, the folder."""
    patient: tuple[str, str] = ("", "")
    scan_date: date | None = None
    lmp: date | None = None

    @property
    def key(self) -> tuple[object, ...]:
        return self.exam, self.patient, self.scan_date


def _header_date(value: Any) -> date | None:
    try:
        return parse_date(str(value)) if value else None
    except UsageError:
        return None


def identify(source: str) -> Identity:
    folder = os.path.dirname(os.path.abspath(source))
    with suppress(NoMeasurement), decoding("header"):
        if (header := read_header(source)) is not None:
            scan_dates = (_header_date(header.get(keyword)) for keyword in _SCAN_DATE_KEYWORDS)
            return Identity(
                str(header.get("StudyInstanceUID") or folder),
                (
                    str(header.get("PatientID") or ""),
                    str(header.get("PatientName") or "").rstrip("^ "),
                ),
                next(filter(None, scan_dates), None),
                _header_date(header.get("LastMenstrualDate")),
            )
        return Identity(folder)
    # Whose scan this is cannot be told, so it joins no one else's exam.
    return Identity(os.path.abspath(source))


@dataclass(slots=True)
class Group:
    identities: list[Identity] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    def assessed(self, options: ExamOptions) -> Exam:
        first = self.identities[0] if self.identities else Identity("")
        lmps = {identity.lmp for identity in self.identities if identity.lmp}
        scan_date, warnings = options.scan_date or first.scan_date, []
        if first.scan_date not in (None, scan_date):
            warnings.append(f"The given scan date replaces the header's, {first.scan_date}.")

        def exam_with(**dates: Any) -> Exam:
            given: dict[str, Any] = dates | options.typed_mm
            return assess(self.results, scan_date=scan_date, chart=options.chart, **given)

        exam = exam_with(lmp=options.lmp, edd=options.edd, age=options.age)
        if exam.dating:
            if scan_date and any((scan_date - lmp).days != exam.dating.age_days for lmp in lmps):
                warnings.append(f"The given {exam.dating.source} replaces the header's LMP.")
        elif len(lmps) > 1:
            warnings.append("The headers give different LMPs, so none is used.")
        elif lmps:
            try:
                exam = exam_with(lmp=lmps.pop())
                exam = replace(
                    exam, dating=exam.dating and replace(exam.dating, source="header's LMP")
                )
            except UsageError as error:
                warnings.append(f"The header's LMP is not used. {error}")
        return replace(exam, name=first.exam, warnings=(*warnings, *exam.warnings))


def grouped(files: Iterable[list[Result]]) -> tuple[list[Group], list[Result]]:
    """Group each file's results by study, patient and day. Also give those of no exam."""
    groups: dict[object, Group] = defaultdict(Group)
    in_folder: dict[str, set[object]] = defaultdict(set)
    strays = []
    for results in files:
        # Only a file that was decoded can be trusted not to crash this process.
        if not results[0].was_examined:
            strays += results
            continue
        identity = identify(results[0].source)
        groups[identity.key].identities.append(identity)
        groups[identity.key].results += results
        in_folder[os.path.dirname(results[0].source)].add(identity.key)
    homeless: list[Result] = []
    for stray in strays:
        keys = in_folder[os.path.dirname(stray.source)]
        (groups[next(iter(keys))].results if len(keys) == 1 else homeless).append(stray)
    return list(groups.values()), homeless


def check_options_fit(options: ExamOptions, exams: list[Identity]) -> None:
    """A pregnancy's dates may cover one patient's several exams. Anything else covers one exam."""
    patients = {identity.patient for identity in exams}
    is_one_patient = len(patients) == 1 and any(patients.pop())
    is_of_one_day = options.age or any(mm is not None for mm in options.typed_mm.values())
    if len(exams) > 1 and (is_of_one_day or ((options.lmp or options.edd) and not is_one_patient)):
        raise UsageError(
            f"These scans are from {len(exams)} exams, and one date, age or typed value "
            "cannot hold for them all. Give one exam at a time."
        )


def assess_groups(groups: list[Group], options: ExamOptions) -> list[Exam]:
    check_options_fit(options, [group.identities[0] for group in groups if group.identities])
    return [group.assessed(options) for group in groups]
