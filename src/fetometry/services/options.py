"""The one set of options. Every service takes it, so every interface offers the same choices."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from fetometry.batch.batch import Batch
from fetometry.batch.job import DEFAULT_TIMEOUT_S, Job
from fetometry.model.anatomy import Plane
from fetometry.model.arguments import (
    PathLike,
    choice_of,
    optional_choice,
    optional_path,
    positive_number,
    switch_of,
)
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import (
    BpdConvention,
    ChartName,
    CrlFormula,
    EngineName,
    PreferredValues,
)
from fetometry.settings import Settings

if TYPE_CHECKING:
    from fetometry.obstetrics.chart_file import Chart, ChartLike


def _chart_of(chart: "ChartLike") -> "Chart":
    from fetometry.obstetrics.chart_file import chart_of

    return chart_of(chart)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How to measure and how to assess. What is known of a patient is evidence, and not here."""

    settings: Settings = field(default_factory=Settings)
    mm_per_pixel: float | tuple[float, float] | None = None
    scales: Path | None = None
    decisions: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    timeout_s: float = DEFAULT_TIMEOUT_S
    chosen_chart: "Chart | None" = None
    """None for the default, which is not read until it is needed: workers can then start sooner."""
    crl_formula: CrlFormula = CrlFormula.ROBINSON
    bpd_convention: BpdConvention | None = None
    """Of every BPD that was measured elsewhere, and whose source does not state its own."""
    prefer: PreferredValues = PreferredValues.AUTOMATIC
    columns: Mapping[str, str] | None = None
    """What the headings of a sheet of visits mean, where they are not the usual ones."""
    trust_sheet: bool = False
    """Whether that sheet's IDs and dates stand where the headers contradict them."""

    @property
    def chart(self) -> "Chart":
        return self.chosen_chart or _chart_of(ChartName.INTERGROWTH)

    @classmethod
    def of(
        cls,
        *,
        engine: EngineName | str | None = None,
        plane: Plane | str | None = None,
        model: PathLike | None = None,
        radius_px: float | None = None,
        ruler_mm: float | None = None,
        every_frame: bool = False,
        ignore_header_scale: bool = False,
        ignore_ruler: bool = False,
        force: bool = False,
        mm_per_pixel: float | tuple[float, float] | None = None,
        scales: PathLike | None = None,
        decisions: PathLike | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        timeout_s: float = DEFAULT_TIMEOUT_S,
        chart: "ChartLike" = ChartName.INTERGROWTH,
        crl_formula: CrlFormula | str | None = None,
        bpd_convention: BpdConvention | str | None = None,
        prefer: PreferredValues | str = PreferredValues.AUTOMATIC,
        columns: Mapping[str, str] | None = None,
        trust_sheet: bool = False,
    ) -> Self:
        """Check the options as a caller gives them. Raises `UsageError` for a wrong one."""
        if not (workers is None or (isinstance(workers, int) and workers > 0)):
            raise UsageError(
                f"The number of workers should be a whole number from 1, not {workers!r}."
            )
        settings = Settings.of(
            engine=engine,
            plane=plane,
            model=model,
            radius_px=radius_px,
            ruler_mm=ruler_mm,
            every_frame=every_frame,
            ignore_header_scale=ignore_header_scale,
            ignore_ruler=ignore_ruler,
            force=force,
        )
        decisions_path = optional_path(decisions, "The decisions")
        is_default_chart = isinstance(chart, str) and chart == ChartName.INTERGROWTH
        return cls(
            settings=settings,
            mm_per_pixel=mm_per_pixel,
            scales=optional_path(scales, "The table of scales"),
            decisions=decisions_path.absolute() if decisions_path else None,
            workers=workers,
            scheduler=scheduler,
            timeout_s=positive_number(timeout_s, "The timeout") or DEFAULT_TIMEOUT_S,
            chosen_chart=None if is_default_chart else _chart_of(chart),
            crl_formula=choice_of(
                crl_formula or CrlFormula.ROBINSON, CrlFormula, "The crown-rump formula"
            ),
            bpd_convention=optional_choice(bpd_convention, BpdConvention, "The BPD's convention"),
            prefer=choice_of(prefer, PreferredValues, "The preferred values"),
            columns=columns,
            trust_sheet=switch_of(trust_sheet, "trust_sheet"),
        )

    def job(self) -> Job:
        return Job(self.settings, decisions=self.decisions, timeout_s=self.timeout_s)

    def batch(
        self,
        paths: Iterable[PathLike],
        leave_out: Collection[Path | None] = (),
        job: Job | None = None,
    ) -> Batch:
        """`leave_out` is the run's own files, which may lie among the scans."""
        return Batch(
            paths,
            job or self.job(),
            mm_per_pixel=self.mm_per_pixel,
            scales=self.scales,
            workers=self.workers,
            scheduler=self.scheduler,
            leave_out=leave_out,
        )
