"""ONNX Runtime, on one thread and with its telemetry off. Import this only to run a network."""

import os
from pathlib import Path
from typing import TypeAlias

# ONNX Runtime reads this as it is imported. Otherwise it may report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession
_FATAL_ERRORS_ONLY = 4


def session_of(model: bytes | Path, keeps_buffers: bool = True, optimises: bool = True) -> Session:
    """Buffers are worth keeping between runs only where the input is always of one size."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The networks are too small to gain from threads; scans run side by side instead.
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keeps_buffers
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _FATAL_ERRORS_ONLY
    return Session(model, options, ["CPUExecutionProvider"])
