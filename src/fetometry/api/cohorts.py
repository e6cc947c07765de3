"""`cohort` and `audit`, as Python calls them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fetometry.api.calls import checking_arguments
from fetometry.batch.job import DEFAULT_TIMEOUT_S
from fetometry.model.anatomy import Plane
from fetometry.model.arguments import PathLike
from fetometry.model.vocabulary import (
    BpdConvention,
    ChartName,
    CrlFormula,
    EngineName,
    PreferredValues,
)
from fetometry.reports.cohort_flow import flow_text
from fetometry.reports.cohort_table import cohort_table
from fetometry.services.options import Options
from fetometry.services.studies import measured_cohort, study_of, without_collecting


class Rows(list[dict[str, object]]):
    """The rows of a table, each a dict by column, as `pandas.DataFrame` takes them.

    Attributes:
        flow: The counts from files to centiles, with the methods, as Markdown.
        notes: Which of the sheet's columns were read, as what, and what was left out.
    """

    def __init__(
        self, columns: Sequence[str], cells: Iterable[Sequence[object]], flow: str, notes: list[str]
    ) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in cells)
        self.flow, self.notes = flow, notes


@checking_arguments
def cohort(
    folder: Any = None,
    visits: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    trust_sheet: bool = False,
    chart: PathLike = ChartName.INTERGROWTH,
    crl_formula: CrlFormula | str = CrlFormula.ROBINSON,
    bpd_convention: BpdConvention | str | None = None,
    prefer: PreferredValues | str = PreferredValues.AUTOMATIC,
    decisions: PathLike | None = None,
    mm_per_pixel: float | tuple[float, float] | None = None,
    scales: PathLike | None = None,
    ruler_mm: float | None = None,
    ignore_ruler: bool = False,
    ignore_header_scale: bool = False,
    engine: EngineName | str | None = None,
    model: PathLike | None = None,
    plane: Plane | str | None = None,
    radius_px: float | None = None,
    every_frame: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> Rows:
    """The analysis table of an export, a sheet of visits, or both.

    The results of the last export stay in memory. So a later `cohort` or `audit` of it, perhaps
    with another sheet or chart, measures only the files that are new or have changed.

    Args:
        folder: The export, as a folder or a zip. A sheet may stand here alone.
        visits: A row for each visit: the path of a CSV file or a workbook, or a DataFrame.
        columns: What the sheet's own headings mean, such as `{"Termin": "edd"}`.
        trust_sheet: Let the sheet's IDs and dates stand where the headers contradict them.
        chart: A chart's name or file, as for `assess`.
        crl_formula: `robinson` or `intergrowth`, for dating by crown-rump length.
        bpd_convention: `outer-outer` or `outer-inner`, for a reported BPD that states neither.
        prefer: "reported" takes the operator's values before ours, as `--values` does.
        decisions: A file of the decisions that were made in review, to apply.
        mm_per_pixel, ruler_mm, ignore_ruler, ignore_header_scale: The scale, as for `measure`.
        engine, model, plane, radius_px, every_frame: How to measure, as for `measure`.
        scales, workers, scheduler, timeout_s: As for `measure_many`.

    Returns:
        A row for each fetus at each visit. `excluded` says why one has no weight centile. The
        list's `notes` say what was read of the sheet, and its `flow` has the counts and methods.

    Raises:
        UsageError: If an option is wrong, or the folder or the sheet cannot be read. A bad cell
            or scan raises nothing: its row tells of it.

    Example:
        >>> import pandas
        >>> visit = {"Date": "2026-06-01", "Termin": "2026-10-19", "HC": 172, "AC": 148, "FL": 31}
        >>> (row,) = fetometry.cohort(pandas.DataFrame([visit]), columns={"Termin": "edd"})
        >>> row["dated_age_days"], round(row["EFW_g"]), row["excluded"]
        (140, 315, None)
    """
    options = Options.of(
        columns=columns,
        trust_sheet=trust_sheet,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        prefer=prefer,
        decisions=decisions,
        mm_per_pixel=mm_per_pixel,
        scales=scales,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        engine=engine,
        model=model,
        plane=plane,
        radius_px=radius_px,
        every_frame=every_frame,
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout_s,
    )
    whole = measured_cohort(study_of(folder, visits, options), options, remembers=True)
    with without_collecting():
        return Rows(*cohort_table(whole), flow_text(whole), list(map(str, whole.account)))


@checking_arguments
def audit(
    folder: PathLike,
    visits: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    trust_sheet: bool = False,
    chart: PathLike = ChartName.INTERGROWTH,
    crl_formula: CrlFormula | str = CrlFormula.ROBINSON,
    bpd_convention: BpdConvention | str | None = None,
    decisions: PathLike | None = None,
    mm_per_pixel: float | tuple[float, float] | None = None,
    scales: PathLike | None = None,
    ruler_mm: float | None = None,
    ignore_ruler: bool = False,
    ignore_header_scale: bool = False,
    model: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> Rows:
    """Compare each operator's reported lengths with the automatic ones, and with colleagues'.

    Args:
        folder: The department's export, as a folder or a zip.
        visits: A sheet with the reported lengths and the operators, if the SRs do not have them.
        bpd_convention: `outer-outer` or `outer-inner`. A reported BPD that states neither is
            compared only if this is given.
        columns, trust_sheet, chart, crl_formula, decisions: As for `cohort`.
        mm_per_pixel, ruler_mm, ignore_ruler, ignore_header_scale, model: As for `measure`.
        scales, workers, scheduler, timeout_s: As for `measure_many`.

    Returns:
        A row for each operator and measure, with the bias and the limits of agreement in percent,
        and whether the operator is `flagged`. The list's `notes` say what was not compared.

    Raises:
        UsageError: If an option is wrong, or the folder or the sheet cannot be read.

    Example:
        >>> import pandas
        >>> sheet = pandas.DataFrame([{"folder": "scans", "operator": "Ann", "HC_mm": 215}])
        >>> (row,) = fetometry.audit("fetometry-demo", sheet)
        >>> row["operator"], row["measure"], row["n"], row["flagged"]
        ('Ann', 'HC', 1, None)
    """
    from fetometry.cohorts.audit import Audit
    from fetometry.reports.audit_table import AUDIT_COLUMNS, audit_cells

    options = Options.of(
        columns=columns,
        trust_sheet=trust_sheet,
        chart=chart,
        crl_formula=crl_formula,
        bpd_convention=bpd_convention,
        decisions=decisions,
        mm_per_pixel=mm_per_pixel,
        scales=scales,
        ruler_mm=ruler_mm,
        ignore_ruler=ignore_ruler,
        ignore_header_scale=ignore_header_scale,
        model=model,
        workers=workers,
        scheduler=scheduler,
        timeout_s=timeout_s,
    )
    whole = measured_cohort(study_of(folder, visits, options), options, remembers=True)
    found = Audit.of(whole)
    notes = [notice.text() for notice in (*found.notices, *whole.account)]
    return Rows(AUDIT_COLUMNS, map(audit_cells, found.rows), flow_text(whole), notes)
