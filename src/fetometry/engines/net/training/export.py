"""The network to and from its ONNX file, which also serves as the start of fine-tuning."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper

from fetometry.engines import model_files
from fetometry.engines.net.layout import CLASSES, JUDGED, MAPS, SUBPLANES
from fetometry.engines.net.model import (
    JUDGE_MARK,
    MANIFEST_KEY,
    UNSIGNED,
    Meaning,
    Tuning,
    checksum,
)
from fetometry.model.vocabulary import EngineName
from fetometry.serialising import to_plain

Network = TypeVar("Network", bound=torch.nn.Module)
MEANING = Meaning(CLASSES, MAPS, SUBPLANES, tuple(JUDGED), crops_screen=True)
"""That of a model that is trained today."""


def to_onnx(network: torch.nn.Module, size: tuple[int, int]) -> onnx.ModelProto:
    """Weights keep their names, unfolded. ONNX Runtime folds them as it loads."""
    example = torch.zeros(1, 1, *size[::-1])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            (example,),
            input_names=["views"],
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    weights = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        # The exporter computes a zero bias where there is none, which would block that folding.
        if node.op_type == "Conv" and node.input[-1] not in weights:
            del node.input[2:]
    onnxscript.optimizer.fold_constants(model)
    onnxscript.optimizer.remove_unused_nodes(model)
    graph = model.graph
    # The exporter notes source paths on every node.
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    return model


def save(outliner: onnx.ModelProto, judge: bytes, tuning: Tuning, path: Path) -> None:
    """The judge is a tensor that nothing uses, so the file stays a valid ONNX model."""
    model = onnx.ModelProto()
    model.CopyFrom(outliner)
    marked = np.frombuffer(JUDGE_MARK + len(judge).to_bytes(8) + judge, np.uint8)
    model.graph.initializer.append(numpy_helper.from_array(marked, "judge"))
    manifest = model_files.new_manifest(
        EngineName.NET, meaning=to_plain(MEANING), tuning=to_plain(tuning), sha256=UNSIGNED
    )
    onnx.helper.set_model_props(model, {MANIFEST_KEY: json.dumps(manifest)})
    content = model.SerializeToString()
    start, _, end = content.rpartition(UNSIGNED.encode())
    path.write_bytes(start + checksum(content, UNSIGNED).encode() + end)


def with_weights(network: Network, content: bytes) -> Network:
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(content).graph.initializer}
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.tensor(numpy_helper.to_array(stored[name])))
    return network
