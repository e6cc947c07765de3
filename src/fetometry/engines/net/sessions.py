"""Running a model file's networks on ONNX Runtime, in each format that has been released."""

from typing import Protocol

import numpy as np

from fetometry.engines.net.crops import CROP_SIZE
from fetometry.engines.net.layout import VIEW_SIZE
from fetometry.inference import Session, session_of
from fetometry.model.geometry import Floats, Frame

VIEW_INPUT, CROP_INPUT, BRANCH_INPUT = "view", "crop", "is_judging"
_JUDGE_MARK, _JUDGE_LENGTH_BYTES = b"fetometry judge:", 8


def as_batch(image: Frame) -> Floats:
    return image[None, None].astype(np.float32)


class Networks(Protocol):
    def outliner(self, view: Frame) -> list[Floats]: ...

    def judge(self, crop: Frame) -> list[Floats]: ...


class Branches:
    """Format 3: the two networks are the two branches of one graph's `If`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        # The graph wants both inputs, though a branch reads only its own.
        no_view = np.zeros((1, 1, *VIEW_SIZE[::-1]), np.float32)
        no_crop = np.zeros((1, 1, *CROP_SIZE[::-1]), np.float32)
        self._outlining = {BRANCH_INPUT: np.array(False), CROP_INPUT: no_crop}
        self._judging = {BRANCH_INPUT: np.array(True), VIEW_INPUT: no_view}

    def outliner(self, view: Frame) -> list[Floats]:
        return _run(self._session, self._outlining | {VIEW_INPUT: as_batch(view)})

    def judge(self, crop: Frame) -> list[Floats]:
        return _run(self._session, self._judging | {CROP_INPUT: as_batch(crop)})


class NestedFiles:
    """Formats 1 and 2: the graph is the outliner, and format 2 hides the judge in a tensor."""

    def __init__(self, session: Session, judge: bytes | None) -> None:
        self._outliner = session
        self._judge = session_of(judge) if judge else None

    def outliner(self, view: Frame) -> list[Floats]:
        return _run(self._outliner, {"views": as_batch(view)})

    def judge(self, crop: Frame) -> list[Floats]:
        return _run(self._judge, {"views": as_batch(crop)})


def nested_judge(content: bytes) -> bytes:
    """In format 2, a mark and a length come before the judge's own ONNX file."""
    length_at = content.index(_JUDGE_MARK) + len(_JUDGE_MARK)
    start = length_at + _JUDGE_LENGTH_BYTES
    return content[start : start + int.from_bytes(content[length_at:start])]


def _run(session: Session, inputs: dict[str, np.ndarray]) -> list[Floats]:
    return [batch[0] for batch in session.run(None, inputs)]
