"""Running the small networks that read a screen."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fetometry.model.geometry import Floats

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_MODELS = Path(__file__).parents[1] / "models"
LINE_SORTER = _MODELS / "screen-lines.onnx"
SPOT_SORTER = _MODELS / "screen-spots.onnx"
_FATAL_ERRORS_ONLY = 4


@cache
def session(path: Path) -> "InferenceSession":
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The inputs are too small to gain from threads; scans run side by side instead.
    options.intra_op_num_threads = 1
    # Lines come in every width, and a pool of buffers would keep memory for the widest.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ERRORS_ONLY
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def run_network(path: Path, pixels: np.ndarray) -> Floats:
    """The output of a network that has one input, named `x`."""
    output: Floats = session(path).run(None, {"x": pixels.astype(np.float32)})[0]
    return output
