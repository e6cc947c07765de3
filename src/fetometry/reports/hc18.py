"""The table that the HC18 challenge takes as a submission."""

import math
from collections import defaultdict
from enum import StrEnum

from fetometry.model.geometry import Ellipse
from fetometry.model.vocabulary import Reason
from fetometry.reports.sheets import csv_line, encoded, printable, table_bytes
from fetometry.results import Result

COLUMNS = (
    "filename",
    "center_x_mm",
    "center_y_mm",
    "semi_axes_a_mm",
    "semi_axes_b_mm",
    "angle_rad",
)
_DECIMALS = 5


class _NoRow(StrEnum):
    """Why a scan has no row, and the remedy."""

    NO_HEAD = "no head was measured. For a row each, give --plane head --force"
    NO_IMAGE = "it is blank, or cannot be read"
    NO_SCALE = "there is no scale. Give --scales test_set_pixel_size.csv"
    SCALE_CONFLICT = "the screen's ruler is at odds with the scale. Give --ignore-ruler"
    SEVERAL_HEADS = "it shows several heads"
    SAME_NAME = "an earlier scan has the same name. Measure one folder"


def _values(head_mm: Ellipse) -> list[float]:
    """The angle is that of the long semi-axis `a`, clockwise on the screen from the x axis."""
    values = head_mm.cx, head_mm.cy, head_mm.a, head_mm.b, math.radians(head_mm.angle_deg)
    return [round(value, _DECIMALS) for value in values]


class Submission:
    def __init__(self) -> None:
        self._rows: dict[str, list[float]] = {}
        self._without_row: dict[_NoRow, list[str]] = defaultdict(list)
        self.forced: list[tuple[str, str | None, str | None]] = []
        """The name, reason and message of each scan whose row is a forced guess."""

    def _objection(self, name: str, results: list[Result], heads: list[Result]) -> _NoRow | None:
        if name in self._rows:
            return _NoRow.SAME_NAME
        if all(each.image_size is None or each.reason == Reason.BLANK for each in results):
            return _NoRow.NO_IMAGE
        if len(heads) != 1:
            return _NoRow.SEVERAL_HEADS if heads else _NoRow.NO_HEAD
        (head,) = heads
        if head.mm_per_pixel is not None:
            return None
        return _NoRow.SCALE_CONFLICT if head.reason == Reason.SCALE_CONFLICT else _NoRow.NO_SCALE

    def add(self, name: str, results: list[Result]) -> None:
        heads = [result for result in results if "head" in result.best_shapes]
        if why := self._objection(name, results, heads):
            self._without_row[why].append(name)
            return
        (result,) = heads
        head = result.best_shapes["head"]
        assert isinstance(head, Ellipse) and result.mm_per_pixel
        self._rows[name] = _values(head.transformed(result.mm_per_pixel.to_mm))
        if result.forced:
            self.forced.append((name, result.reason, result.message))

    def encoded(self) -> bytes:
        """With no byte-order mark, which would spoil the first heading for the challenge."""
        rows = [(name, *values) for name, values in self._rows.items()]
        return encoded("".join(map(csv_line, [COLUMNS, *rows])))

    def forced_table(self) -> bytes:
        """The submission has no room for a mark, so its guesses are listed beside it."""
        return table_bytes(("forced_filename", "reason", "message"), self.forced)

    def remarks(self) -> list[str]:
        lines = [f"Rows in the HC18 file: {len(self._rows):,}."]
        for why, names in self._without_row.items():
            example = printable(names[0])
            lines.append(f"Scans with no row: {len(names):,}, such as {example}, because {why}.")
        return lines
