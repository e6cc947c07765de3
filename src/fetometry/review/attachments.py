"""Bytes as a file that the browser saves."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fetometry.reports.sheets import table_bytes

_LONGEST_NAME = 60
_TABLE_TYPES = {
    ".csv": "text/csv",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def name_part(text: str) -> str:
    """Its letters and digits, in any script, with hyphens between the words."""
    is_kept = [unicodedata.category(letter)[0] in "LMN" for letter in text]
    spaced = "".join(letter if kept else " " for letter, kept in zip(text, is_kept, strict=True))
    return "-".join(spaced[:_LONGEST_NAME].split())


def attachment(content: bytes, name: str, media_type: str) -> Response:
    """The name is given twice, as RFC 6266 advises: in ASCII, and whole."""
    unaccented = unicodedata.normalize("NFKD", name)
    in_ascii = re.sub(r"[^A-Za-z0-9.-]", "", unaccented).lstrip("-")
    disposition = f"attachment; filename=\"{in_ascii}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def table_suffix(request: Request) -> str:
    suffix = f".{request.path_params['suffix']}"
    if suffix not in _TABLE_TYPES:
        raise HTTPException(404)
    return suffix


def table_attachment(
    name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> Response:
    suffix = PurePath(name).suffix
    return attachment(table_bytes(columns, rows, suffix), name, _TABLE_TYPES[suffix])
