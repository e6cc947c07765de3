"""Dice and the Hausdorff distance, as tables."""

from fetometry.labels.overlap import Overlap, OverlapSummary, Spread
from fetometry.reports.sheets import markdown_table, table_bytes


def _mean_and_worst(spread: Spread | None, digits: int) -> tuple[str, str]:
    if spread is None:
        return "", ""
    sd = "" if spread.sd is None else f" ±{spread.sd:.{digits}f}"
    return f"{spread.mean:.{digits}f}{sd}", f"{spread.worst:.{digits}f}"


def overlap_table(summaries: list[OverlapSummary]) -> str:
    columns = "Dice", "Worst", "Hausdorff, px", "Worst", "Hausdorff, mm", "Worst"
    rows = [
        (
            f"{row.structure}, {row.group}",
            row.scans,
            f"{row.refused_share:.1%}",
            *_mean_and_worst(row.dice, digits=4),
            *_mean_and_worst(row.hausdorff_px, digits=1),
            *_mean_and_worst(row.hausdorff_mm, digits=2),
        )
        for row in summaries
    ]
    return markdown_table(("Outline, mean ±SD", "Scans", "Refused", *columns), rows)


def overlaps_csv(overlaps: list[Overlap]) -> bytes:
    columns = "image", "structure", "dice", "hausdorff_px", "hausdorff_mm", "forced"
    rows = (
        (
            str(each.label.image),
            each.structure,
            each.dice,
            each.hausdorff_px,
            each.hausdorff_mm,
            each.is_forced,
        )
        for each in overlaps
    )
    return table_bytes(columns, rows)
