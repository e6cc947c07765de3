"""Running the small networks that read a screen."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fetometry.model.geometry import Floats

if TYPE_CHECKING:
    from fetometry.inference import Session

_MODELS = Path(__file__).parents[1] / "models"
LINE_SORTER = _MODELS / "screen-lines.onnx"
SPOT_SORTER = _MODELS / "screen-spots.onnx"
RECOGNISER = _MODELS / "screen-text.onnx"


@cache
def session(path: Path) -> "Session":
    from fetometry.inference import session_of

    # Optimising the recogniser would take longer than reading a screen, and gain a twelfth.
    return session_of(path, keeps_buffers=False, optimises=path != RECOGNISER)


def run_network(path: Path, pixels: np.ndarray) -> Floats:
    """The output of a network that has one input, named `x`."""
    output: Floats = session(path).run(None, {"x": pixels.astype(np.float32)})[0]
    return output
