"""What a cohort is made from, apart from its scans."""

import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path

from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.model.vocabulary import BpdConvention, ChartName, CrlFormula
from fetometry.obstetrics.chart_file import Chart, chart_of
from fetometry.sources.sheets.sheet import Sheet
from fetometry.sources.sheets.visit import Visit


@dataclass(frozen=True, slots=True)
class Study:
    sheet: Sheet
    root: Path | None
    """The export, if there is one."""
    chart: Chart | ChartName = ChartName.INTERGROWTH
    crl_formula: CrlFormula = CrlFormula.ROBINSON
    bpd_convention: BpdConvention | None = None
    prefers_reported: bool = False
    decisions: Path | None = None
    trusts_sheet: bool = False
    """Whether the sheet's IDs and scan dates stand where the headers contradict them."""
    has_own_numbering: bool | None = None
    """Whether the sheet numbers its patients otherwise than the headers do. None is to find out."""
    rows_under_a_placeholder: frozenset[int] | None = None
    """Those whose ID cannot contradict their scans' headers. None is to find out."""
    as_linked: Pregnancy | None = None
    """If this is one pregnancy of a larger study, that one, with its doubts."""
    key: bytes = field(default_factory=secrets.token_bytes, repr=False)
    """Of the pseudonyms."""

    def part(self, rows: list[Visit], as_linked: Pregnancy | None) -> "Study":
        """With which some of its visits can be assessed again alone, and come out the same."""
        return replace(self, sheet=Sheet(rows), as_linked=as_linked)

    @property
    def growth_chart(self) -> Chart:
        return chart_of(self.chart)
