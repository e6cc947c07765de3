"""`assess` and `assess_all`."""

from collections.abc import Iterable, Mapping
from datetime import date

from fetometry.api.calls import checking_arguments
from fetometry.exams.exam import Exam
from fetometry.model.arguments import PathLike
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import BpdConvention, ChartName, CrlFormula, PreferredValues, Sex
from fetometry.results import Result
from fetometry.services.exam import exam_of, exams_of
from fetometry.services.options import Options
from fetometry.sources.typed import Stated


def _listed(results: object) -> list[Result]:
    listed = list(results) if isinstance(results, Iterable) else [results]
    checked = [result for result in listed if isinstance(result, Result)]
    if len(checked) < len(listed):
        raise UsageError("Expected results, as `measure` and `measure_many` give them.")
    return checked


def _typed(values: object, **lengths_mm: float | None) -> dict[str, object]:
    if not isinstance(values, Mapping | None):
        raise UsageError('The values should be a mapping, such as {"HC": 175}.')
    named = {name: mm for name, mm in lengths_mm.items() if mm is not None}
    if twice := named.keys() & (values or {}):
        raise UsageError(f"{', '.join(sorted(twice))} is given both by keyword and in `values`.")
    return {**named, **(values or {})}


@checking_arguments
def assess(
    results: Iterable[Result] = (),
    *,
    hc_mm: float | None = None,
    bpd_mm: float | None = None,
    ofd_mm: float | None = None,
    ac_mm: float | None = None,
    fl_mm: float | None = None,
    crl_mm: float | None = None,
    values: Mapping[str, float | str] | None = None,
    scan_date: date | str | None = None,
    lmp: date | str | None = None,
    edd: date | str | None = None,
    age: str | None = None,
    conception: date | str | None = None,
    transfer: date | str | None = None,
    embryo_days: int | None = None,
    crl_date: date | str | None = None,
    crl_formula: CrlFormula | str = CrlFormula.ROBINSON,
    bpd_convention: BpdConvention | str | None = None,
    prefer: PreferredValues | str = PreferredValues.AUTOMATIC,
    first_scan: bool = False,
    fetuses: int | None = None,
    sex: Sex | str | None = None,
    chorionicity: str | None = None,
    chart: PathLike = ChartName.INTERGROWTH,
) -> Exam:
    """Assess one fetus on one day, from measured scans, typed values or both.

    No header is consulted, so centiles need an `age`, or a date with its `scan_date`. A date is a
    `date`, or text that can mean only one day. None and NaN mean that a value is not known.

    Args:
        results: One fetus's results, as `measure` and `measure_many` give them.
        hc_mm, bpd_mm, ofd_mm, ac_mm, fl_mm: Lengths that replace those of the scans.
        crl_mm: A crown-rump length. It replaces the LMP only where ACOG says so.
        values: Any quantities by name, each in its own unit, such as
            `{"UA_PI": 1.1, "UA_EDF": "present", "AFI": 120}`. Every length is in millimetres.
        scan_date: The day of the scan, to which the age is counted.
        lmp: The first day of the last menstrual period.
        edd: The agreed due date.
        age: The known age on the day of the scan, such as "20w3d".
        conception: The day of conception.
        transfer, embryo_days: The day of an embryo's transfer, and its age on that day.
        crl_date: The day on which the CRL was measured, if not that of this scan.
        crl_formula: "robinson" or "intergrowth".
        bpd_convention: "outer-inner" if `bpd_mm` is not outer edge to outer edge.
        prefer: "reported" takes the values that are printed on the screens before ours.
        first_scan: Whether this is the pregnancy's first scan, which may advise re-dating.
        fetuses: How many there are. With twins, scans that are assigned to neither give nothing.
        sex: "female" or "male", for a weight chart that differs by sex.
        chorionicity: "monochorionic" or "dichorionic", for growth restriction in twins.
        chart: "intergrowth", "intergrowth-2017", "who", "hadlock", "fmf", "marsal", or a file.

    Returns:
        The exam. A value that cannot be trusted is missing from it, and its `conflicts` say why.

    Raises:
        UsageError: An option is wrong, the dates give no possible age, or the results are of
            several studies, patients or fetuses.

    Example:
        >>> exam = fetometry.assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20w0d")
        >>> round(exam.weight.grams), round(exam.growth["HC"].centile), exam.flags
        (339, 63, ())
    """
    stated = Stated.of(
        values=_typed(values, HC=hc_mm, BPD=bpd_mm, OFD=ofd_mm, AC=ac_mm, FL=fl_mm, CRL=crl_mm),
        scan_date=scan_date,
        lmp=lmp,
        edd=edd,
        age=age,
        conception=conception,
        transfer=transfer,
        embryo_days=embryo_days,
        crl_date=crl_date,
        first_scan=first_scan,
        fetuses=fetuses,
        sex=sex,
        chorionicity=chorionicity,
    )
    options = Options.of(
        chart=chart, crl_formula=crl_formula, bpd_convention=bpd_convention, prefer=prefer
    )
    return exam_of(_listed(results), options, stated)


@checking_arguments
def assess_all(
    results: Iterable[Result],
    *,
    hc_mm: float | None = None,
    bpd_mm: float | None = None,
    ofd_mm: float | None = None,
    ac_mm: float | None = None,
    fl_mm: float | None = None,
    crl_mm: float | None = None,
    values: Mapping[str, float | str] | None = None,
    scan_date: date | str | None = None,
    lmp: date | str | None = None,
    edd: date | str | None = None,
    age: str | None = None,
    conception: date | str | None = None,
    transfer: date | str | None = None,
    embryo_days: int | None = None,
    crl_date: date | str | None = None,
    crl_formula: CrlFormula | str = CrlFormula.ROBINSON,
    bpd_convention: BpdConvention | str | None = None,
    prefer: PreferredValues | str = PreferredValues.AUTOMATIC,
    first_scan: bool = False,
    fetuses: int | None = None,
    sex: Sex | str | None = None,
    chorionicity: str | None = None,
    chart: PathLike = ChartName.INTERGROWTH,
    decisions: PathLike | None = None,
) -> list[Exam]:
    """Group results into exams and fetuses, and assess each, as `fetometry exam` does.

    Each is dated from its headers and its scanner's report, which also gives the lengths that the
    scans do not. Whatever is given here comes before those, and must hold for every exam.

    Args:
        results: Any results, as `measure` and `measure_many` give them.
        hc_mm, bpd_mm, ofd_mm, ac_mm, fl_mm, crl_mm, values: As for `assess`.
        scan_date, lmp, edd, age, conception, transfer, embryo_days, crl_date: As for `assess`.
        crl_formula, first_scan, fetuses, sex, chorionicity, chart: As for `assess`.
        bpd_convention: "outer-outer" or "outer-inner", for a report that does not state its own.
        prefer: "reported" takes the operator's values before ours, as `--values` does.
        decisions: The file of `fetometry review`, for the dates that were typed there.

    Returns:
        An exam for each fetus of each study or folder, and one more for the scans of twins that
        nobody has assigned.

    Raises:
        UsageError: An option is wrong, or cannot hold for all the exams.

    Example:
        >>> (exam,) = fetometry.assess_all(fetometry.measure_many("fetometry-demo/scans"))
        >>> exam.dating.source, exam.dating.age_days
        ("header's LMP", 171)
    """
    stated = Stated.of(
        values=_typed(values, HC=hc_mm, BPD=bpd_mm, OFD=ofd_mm, AC=ac_mm, FL=fl_mm, CRL=crl_mm),
        scan_date=scan_date,
        lmp=lmp,
        edd=edd,
        age=age,
        conception=conception,
        transfer=transfer,
        embryo_days=embryo_days,
        crl_date=crl_date,
        first_scan=first_scan,
        fetuses=fetuses,
        sex=sex,
        chorionicity=chorionicity,
    )
    options = Options.of(
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=prefer,
        decisions=decisions,
    )
    exams, _ = exams_of(_listed(results), options, stated)
    return exams
