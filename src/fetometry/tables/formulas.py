"""The cells of an xlsx workbook whose formulas no spreadsheet program has calculated yet.

A program that writes such a file leaves their values empty or zero, and calamine gives just that.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

SETTINGS = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_FORMULA_CELL = re.compile(
    rb"""<c\ r="(?P<column>[A-Z]+)(?P<row>\d+)" (?P<attributes>[^>]*) >
    \s* <f\b [^>]* (?: /> | >[^<]*</f> ) \s* (?: <v\s*/> | <v>(?P<zero>0)?</v> )? \s* </c>""",
    re.VERBOSE,
)
_LETTERS = 26


def uncalculated_cells(workbook: zipfile.ZipFile, sheet_name: str) -> Iterator[tuple[int, int]]:
    """Each one's row and column, counted from 0."""
    settings = ElementTree.fromstring(workbook.read(SETTINGS))
    awaits_calculation = settings.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    for cell in _FORMULA_CELL.finditer(workbook.read(_member(workbook, settings, sheet_name))):
        is_empty_text = b't="str"' in cell["attributes"]
        if not is_empty_text and (awaits_calculation or not cell["zero"]):
            yield int(cell["row"]) - 1, _column_number(cell["column"]) - 1


def _member(workbook: zipfile.ZipFile, settings: ElementTree.Element, sheet_name: str) -> str:
    """The file in the zip that holds a sheet."""
    sheets = {sheet.get("name"): sheet for sheet in settings.iterfind(".//{*}sheet")}
    (relation,) = (text for name, text in sheets[sheet_name].items() if name.endswith("}id"))
    relations = ElementTree.fromstring(workbook.read(_RELATIONS))
    targets = {each.get("Id"): each.attrib["Target"] for each in relations}
    return str(PurePosixPath("/xl", targets[relation])).lstrip("/")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = _LETTERS * number + letter - ord("A") + 1
    return number
