"""Reading one line of text, with the PP-OCR recogniser that RapidOCR's package holds.

Only the network is used. RapidOCR's own pipeline would first seek text all over the screen,
which takes a hundred times as long as measuring it.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from fetometry.model.geometry import Box, Frame
from fetometry.screens.networks import run_network, session

NARROW, WIDE = 0.55, 0.8
"""Squeezed text is read as well, and sooner. A second reading is wider, so errs in other ways."""
_ROWS, _COLUMNS_A_STEP = 48, 8
_MARGIN_SHARE = 0.22
_GAP_SHARE = 0.5
_REMEMBERED_LINES = 512
_MOST_COLUMNS = 800
_MID_GREY = 127.5
_LOOK_ALIKES = ({"0", "O", "o"}, {"1", "I", "l"})


@dataclass(frozen=True, slots=True)
class ReadText:
    text: str
    certainties: tuple[float, ...]
    """The recogniser's probability for each character."""


@cache
def _recogniser() -> tuple[Path, list[str]]:
    """The network's file, and the character that each of its answers stands for."""
    package = find_spec("rapidocr")
    assert package and package.origin, "rapidocr is a dependency"
    path = Path(package.origin).with_name("models") / "PP-OCRv6_rec_small.onnx"
    characters = session(path).get_modelmeta().custom_metadata_map["character"].splitlines()
    return path, ["", *characters, " "]


@cache
def _answers_like(character: str) -> list[int]:
    """Doubt between w and W, or 0 and O, is no doubt about what is meant."""
    alike = next((group for group in _LOOK_ALIKES if character in group), None)
    alike = alike or {character.lower(), character.upper()}
    characters = _recogniser()[1]
    return [
        characters.index(each)
        for each in sorted(alike)
        if character.isascii() and each in characters
    ]


@lru_cache(_REMEMBERED_LINES)
def _recognised(pixels: bytes) -> ReadText:
    """Remembered by its exact pixels, so that no answer depends on what was read before."""
    path, characters = _recogniser()
    line = np.frombuffer(pixels, np.uint8).reshape(_ROWS, -1) / _MID_GREY - 1
    chances = run_network(path, np.stack([line] * 3)[None])[0]
    answers = chances.argmax(1)
    text = ""
    certainties: list[float] = []
    for step, answer in enumerate(answers.tolist()):
        chance = float(chances[step, _answers_like(characters[answer]) or answer].sum())
        if answer and step and answer == answers[step - 1]:
            certainties[-1] = max(certainties[-1], chance)
        elif answer:
            text += characters[answer]
            certainties.append(chance)
    return ReadText(text, tuple(certainties))


def _line_picture(frame: Frame, words: list[Box]) -> Frame:
    """The words, which lie on one row, with the wide gaps between them closed up."""
    top, bottom = min(word.top for word in words), max(word.bottom for word in words)
    margin = max(2, round(_MARGIN_SHARE * (bottom - top)))
    side = round(_GAP_SHARE * (bottom - top))
    boxes = [
        Box(word.left - side, top - margin, word.right + side, bottom + margin) for word in words
    ]
    line = np.hstack([(box & Box.of(frame)).crop(frame) for box in boxes])
    return np.asarray(cv2.normalize(line, line, 0, 255, cv2.NORM_MINMAX))


def read_line(frame: Frame, words: list[Box], stretch: float) -> ReadText:
    """Read some boxes of one row as a line. Time grows with `stretch`, its width to its height."""
    line = _line_picture(frame, words)
    steps = round(stretch * line.shape[1] * _ROWS / len(line) / _COLUMNS_A_STEP)
    columns = int(np.clip(steps * _COLUMNS_A_STEP, _ROWS, _MOST_COLUMNS))
    return _recognised(cv2.resize(line, (columns, _ROWS), interpolation=cv2.INTER_CUBIC).tobytes())
