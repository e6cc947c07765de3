"""Tables as people save them: CSV or a workbook, with titles above the header and empty rows."""

from fetometry.tables.cells import as_text_cell, path_parts
from fetometry.tables.rows import Row, read_rows

__all__ = ["Row", "as_text_cell", "path_parts", "read_rows"]
