"""Reading one line of text, with the PP-OCRv6 recogniser.

PP-OCR's own pipeline would first seek text all over the screen, which takes a hundred times as
long as measuring it.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame
from fetometry.screens.networks import RECOGNISER, run_network, session

OTHER_LETTER = "字"
"""Stands for any letter of another script."""
_COLUMNS_A_STEP = 8
_MARGIN_SHARE = 0.22
_GAP_SHARE = 0.5
_REMEMBERED_LINES = 512
_LEAST_COLUMNS, _MOST_COLUMNS = 48, 800
_LEAST_SPACE_CHANCE = 0.15
_SPACE_IN_A_NUMBER = re.compile(r"(?<=\d[.,]) (?=\d)|(?<=[.,]\d) (?=\d ?[cm])|(?<=\d) (?=\d+ ?g)")
"""Among the decimals, or a weight's digits. Elsewhere it may set off a repeat's number."""
_LIKELY_SPACE_CHANCE = 0.5
_HELD_DIGIT_CHANCE = 0.98
"""A digit that lasts two steps may be two alike, as in `55`, so it is never beyond doubt."""
_MID_GREY = 127.5
_LOOK_ALIKES = ({"0", "O", "o"}, {"1", "I", "l"})


@dataclass(frozen=True, slots=True)
class LineSize:
    """The size at which the recogniser is shown a line. Its time grows with the area."""

    rows: int
    stretch: float
    """How much wider the letters are made, for their height."""


QUICK, CAREFUL = LineSize(32, 1.05), LineSize(48, 0.8)
LINE_SIZES = (QUICK, CAREFUL, LineSize(48, 1.05))
"""A line that is in doubt is read at each in turn. Readings at other sizes err in other ways."""


@dataclass(frozen=True, slots=True)
class ReadText:
    text: str
    certainties: tuple[float, ...]
    """The recogniser's probability for each character."""

    def __add__(self, other: "ReadText") -> "ReadText":
        return ReadText(f"{self.text} {other.text}", (*self.certainties, 1.0, *other.certainties))


@cache
def _characters() -> list[str]:
    """What each of the recogniser's answers stands for. The first is none, and the last a space."""
    return ["", *session(RECOGNISER).get_modelmeta().custom_metadata_map["character"]]


@cache
def _answers_like(character: str) -> list[int]:
    """Doubt between w and W, or 0 and O, is no doubt about what is meant."""
    alike = next((group for group in _LOOK_ALIKES if character in group), None)
    alike = alike or {character.lower(), character.upper()}
    return [answer for answer, each in enumerate(_characters()) if each in alike]


def as_input(line: Frame) -> Floats:
    return (line[None, None] / _MID_GREY - 1).astype(np.float32)


def _without_stray_spaces(text: str, certainties: list[float]) -> ReadText:
    places = (space.start() for space in _SPACE_IN_A_NUMBER.finditer(text))
    stray = {place for place in places if certainties[place] < _LIKELY_SPACE_CHANCE}
    kept = [place for place in range(len(text)) if place not in stray]
    return ReadText(
        "".join(text[place] for place in kept), tuple(certainties[place] for place in kept)
    )


@lru_cache(_REMEMBERED_LINES)
def _recognised(pixels: bytes, rows: int) -> ReadText:
    """Remembered by its exact pixels, so that no answer depends on what was read before."""
    line = np.frombuffer(pixels, np.uint8).reshape(rows, -1)
    chances = run_network(RECOGNISER, as_input(line))[0]
    answers = chances.argmax(1).tolist()
    text = ""
    certainties: list[float] = []
    for step, answer in enumerate(answers):
        if not answer:
            # The recogniser often passes over a space, and `D1 3.20` must not become `D13.20`.
            if chances[step, -1] >= _LEAST_SPACE_CHANCE and text[-1:].strip():
                text += " "
                certainties.append(float(chances[step, -1]))
            continue
        character = _characters()[answer]
        chance = float(chances[step, _answers_like(character)].sum())
        if step and answer == answers[step - 1]:
            most_chance = _HELD_DIGIT_CHANCE if character.isdigit() else 1
            certainties[-1] = min(max(certainties[-1], chance), most_chance)
        elif character != " " or not text.endswith(" "):
            text += character
            certainties.append(chance)
    return _without_stray_spaces(text, certainties)


def line_picture(frame: Frame, words: list[Box], size: LineSize) -> Frame:
    """The words, which lie on one row, with the wide gaps between them closed up."""
    top, bottom = min(word.top for word in words), max(word.bottom for word in words)
    margin = max(2, round(_MARGIN_SHARE * (bottom - top)))
    side = round(_GAP_SHARE * (bottom - top))
    boxes = [
        Box(word.left - side, top - margin, word.right + side, bottom + margin) for word in words
    ]
    line = np.hstack([(box & Box.of(frame)).crop(frame) for box in boxes])
    cv2.normalize(line, line, 0, 255, cv2.NORM_MINMAX)
    steps = round(size.stretch * line.shape[1] * size.rows / len(line) / _COLUMNS_A_STEP)
    columns = min(max(steps * _COLUMNS_A_STEP, _LEAST_COLUMNS), _MOST_COLUMNS)
    return np.asarray(cv2.resize(line, (columns, size.rows), interpolation=cv2.INTER_CUBIC))


def read_line(frame: Frame, words: list[Box], size: LineSize) -> ReadText:
    """Read some boxes of one row as a line."""
    return _recognised(line_picture(frame, words, size).tobytes(), size.rows)
