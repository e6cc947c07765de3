"""An audit as a table: a row for each operator and measure."""

from collections.abc import Sequence

from fetometry.cohorts.audit import UNKNOWN, Agreement
from fetometry.reports.sheets import markdown_table

AUDIT_COLUMNS = (
    *("operator", "measure", "n", "bias_percent", "bias_low_percent", "bias_high_percent"),
    *("limit_low_percent", "limit_high_percent", "sd_percent", "department_bias_percent"),
    *("flagged", "n_gross"),
)
SHOWN_COLUMNS = (
    *("Operator", "Measure", "Exams", "Bias, %", "95% interval", "Limits of agreement"),
    *("Department, %", "Against the department"),
)
_VERDICTS = {True: "differs", False: "no difference shown", None: "too few to judge"}


def audit_cells(row: Agreement) -> list[object]:
    figures = row.bias, *row.bias_ci95, *row.limits, row.sd, row.department_bias
    rounded = (None if figure is None else round(float(figure), 3) for figure in figures)
    return [row.operator, row.measure, row.n, *rounded, row.differs, row.n_gross]


def _percent(*figures: float | None) -> str:
    return " to ".join(f"{figure:+.1f}" for figure in figures if figure is not None)


def shown_cells(row: Agreement) -> list[str]:
    gross = f" (+{row.n_gross} gross)" if row.n_gross else ""
    return [
        row.operator,
        row.measure,
        f"{row.n:,}{gross}",
        _percent(row.bias),
        _percent(*row.bias_ci95),
        _percent(*row.limits),
        _percent(row.department_bias),
        "" if row.operator == UNKNOWN else _VERDICTS[row.differs],
    ]


def audit_text(rows: Sequence[Agreement]) -> str:
    return markdown_table(SHOWN_COLUMNS, map(shown_cells, rows))
