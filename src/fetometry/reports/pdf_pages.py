"""A4 pages, and text on them in any script."""

import re
import string
import tempfile
from pathlib import Path

from fpdf import FPDF

from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.reports.looks import INK, RULE, SOFT
from fetometry.reports.pdf_fonts import JOINERS, fonts_for

MARGIN_MM = 14
MM_PER_PT = 25.4 / 72
_LINE_HEIGHT = 1.3
_FOOTER_MM = 10
_FOOTER_PT = 7
_FOOTER_GAP_MM = 4
_CONTROL_CODES = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_BUILT_IN_FONT, _BUILT_IN_ENCODING = "helvetica", "cp1252"


def _is_western(text: str) -> bool:
    return text.encode(_BUILT_IN_ENCODING, "ignore").decode(_BUILT_IN_ENCODING) == text


class Pages(FPDF):
    """Western text is in a font that every reader has. Any other brings its fonts with it."""

    def __init__(self, title: str) -> None:
        super().__init__(format="A4")
        self.core_fonts_encoding = _BUILT_IN_ENCODING
        self.set_title(title)
        self.set_creator(f"fetometry {VERSION}")
        self.set_margins(MARGIN_MM, MARGIN_MM, MARGIN_MM)
        self.set_auto_page_break(True, MARGIN_MM + 2)
        self.c_margin = 0
        self.alias_nb_pages("")  # Otherwise "{nb}" in a comment would become a number.
        self.footer_identity = ""
        self._families: dict[str, tuple[list[str], set[str]]] = {}
        """For each text: the fonts that show it, and its characters that none has."""
        self._font_folder: tempfile.TemporaryDirectory[str] | None = None
        self._last_fallback: str | None = None

    def finished(self) -> bytes:
        """The file. Until now the library may have gone back to the fonts' files."""
        content = bytes(self.output())
        if self._font_folder:
            self._font_folder.cleanup()
        return content

    def _add_fonts(self, text: str) -> tuple[list[str], set[str]]:
        fonts, missing = fonts_for(text.replace("\n", "") + " []U+" + string.hexdigits)
        families = []
        if self._font_folder is None:
            self._font_folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        for content in fonts:
            family = f"script{len(self.fonts)}"
            path = Path(self._font_folder.name, f"{family}.ttf")
            path.write_bytes(content)
            self.add_font(family, fname=path)
            families.append(family)
        return families, missing

    def get_fallback_font(self, char: str, style: str = "") -> str | None:
        """A joiner shapes the letters beside it, so it stays in their font."""
        follows_a_letter = self._last_fallback in self._fallback_font_ids
        if not (char in JOINERS and follows_a_letter):
            self._last_fallback = super().get_fallback_font(char, style)
        return self._last_fallback

    def styled(self, text: str, size_pt: float, colour: str = INK, is_bold: bool = False) -> str:
        """Choose the font for this text, and give the text as it is to be set."""
        text = "\n".join(_CONTROL_CODES.sub(" ", line) for line in text.splitlines())
        self.set_text_color(colour)
        self.set_text_shaping(not _is_western(text))
        if _is_western(text):
            self.set_fallback_fonts([])
            self.set_font(_BUILT_IN_FONT, "B" if is_bold else "", size_pt)
            return text
        if text not in self._families:
            self._families[text] = self._add_fonts(text)
        (first, *others), missing = self._families[text]
        self.set_font(first, "", size_pt)
        self.set_fallback_fonts(others)
        # A character that no font has is spelled out, so that no name is silently changed.
        return "".join(f"[U+{ord(each):04X}]" if each in missing else each for each in text)

    def _is_one_line(self, text: str, width_mm: float) -> bool:
        return "\n" not in text and self.get_string_width(text) < width_mm

    def height_of(self, text: str, width_mm: float, size_pt: float, is_bold: bool = False) -> float:
        if not text:
            return 0
        text = self.styled(text, size_pt, is_bold=is_bold)
        line_mm = self.line_mm(size_pt)
        if self._is_one_line(text, width_mm):
            return line_mm
        lines = self.multi_cell(width_mm, line_mm, text, align="L", dry_run=True, output="LINES")
        assert isinstance(lines, list)
        return line_mm * len(lines)

    @staticmethod
    def line_mm(size_pt: float) -> float:
        return size_pt * MM_PER_PT * _LINE_HEIGHT

    def put(
        self,
        text: str,
        x_mm: float,
        width_mm: float,
        size_pt: float,
        colour: str = INK,
        *,
        is_bold: bool = False,
        align: str = "L",
    ) -> None:
        """Write text at the page's present height, and move that down past it."""
        if not text:
            return
        text = self.styled(text, size_pt, colour, is_bold)
        self.set_x(x_mm)
        write = self.cell if self._is_one_line(text, width_mm) else self.multi_cell
        write(width_mm, self.line_mm(size_pt), text, align=align, new_x="LMARGIN", new_y="NEXT")

    def make_room(self, height_mm: float) -> None:
        if self.will_page_break(min(height_mm, self.eph / 2)):
            self.add_page()

    def rule(self, colour: str = RULE, width_mm: float = 0.15) -> None:
        self.set_draw_color(colour)
        self.set_line_width(width_mm)
        self.line(MARGIN_MM, self.y, self.w - MARGIN_MM, self.y)

    def footer(self) -> None:
        """Each page says whose it is, since pages get parted."""
        with self.local_context():
            shaping, fallbacks = self.text_shaping, list(self._fallback_font_ids)
            self.set_y(-_FOOTER_MM)
            self.put(f"{RESEARCH_NOTICE} Page {self.page}.", MARGIN_MM, self.epw, _FOOTER_PT, SOFT)
            self.set_y(-_FOOTER_MM)
            left_mm = self.w / 2 + _FOOTER_GAP_MM
            width_mm = self.epw / 2 - _FOOTER_GAP_MM
            self.put(self.footer_identity, left_mm, width_mm, _FOOTER_PT, SOFT, align="R")
            self.text_shaping, self._fallback_font_ids = shaping, fallbacks
