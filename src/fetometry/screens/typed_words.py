"""The lines that an operator may have typed, such as `RT HUMERUS` or `BABY B`."""

from fetometry.model.geometry import Box, Frame
from fetometry.screens.text_lines import TextLine

MOST_TYPED_LINES = 6
"""No more are read. Each takes about half as long as measuring a scan."""
_SURELY_TEXT, _MAY_BE_OTHER = 0.97, 0.5
_LEAST_HEIGHT_PX = 8
_WIDTH_HEIGHTS = (2.8, 24)
"""From `ULNA` to a few words."""
_NUMBER_HEIGHTS = 7
_TOP_SHARE = 0.1
"""Labels are often typed just under the banner, so only its surest part is passed over."""
_COLUMN_HEIGHTS, _LEAST_COLUMN_LINES = 7, 4


def _is_only_a_number(line: TextLine) -> bool:
    """An age or a depth, with no room for other words."""
    is_short = line.box.width < _NUMBER_HEIGHTS * line.box.height
    return is_short and max(line.age, line.depth) >= _MAY_BE_OTHER


def _is_in_a_column(box: Box, words: list[Box]) -> bool:
    """Settings and menus are listed one under another, and nobody typed them."""
    near = [word for word in words if abs(word.top - box.top) <= _COLUMN_HEIGHTS * box.height]
    aligned = [
        word
        for word in near
        if min(abs(word.left - box.left), abs(word.right - box.right)) <= box.height / 2
    ]
    return len(aligned) >= _LEAST_COLUMN_LINES


def typed_lines(frame: Frame, lines: list[TextLine]) -> list[TextLine]:
    """The tallest first, since logos and settings are small. None of them is read here."""
    words = [
        line
        for line in lines
        if line.text >= _SURELY_TEXT and not line.looks_like_a_value and not _is_only_a_number(line)
    ]
    boxes = [
        line.box for line in lines if line.text >= _SURELY_TEXT and not line.looks_like_a_value
    ]
    typed = [
        line
        for line in words
        if (line.box.top + line.box.bottom) / 2 > _TOP_SHARE * len(frame)
        and line.box.height >= _LEAST_HEIGHT_PX
        and _WIDTH_HEIGHTS[0] <= line.box.width / line.box.height <= _WIDTH_HEIGHTS[1]
        and not _is_in_a_column(line.box, boxes)
    ]
    return sorted(typed, key=lambda line: -line.box.height)
