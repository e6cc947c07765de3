"""The network to and from its ONNX file, which also serves as the start of fine-tuning."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from onnx import numpy_helper

from fetometry.engines import model_files
from fetometry.engines.net.engine import MANIFEST_KEY
from fetometry.engines.net.layout import VIEW_SIZE
from fetometry.engines.net.network import Network
from fetometry.engines.net.trust import Calibration
from fetometry.vocabulary import EngineName


def to_onnx(network: Network) -> onnx.ModelProto:
    """Weights keep their names, unfolded. ONNX Runtime folds them as it loads."""
    example = torch.zeros(1, 1, *VIEW_SIZE[::-1])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            (example,),
            input_names=["views"],
            output_names=["maps", "classes", "subplanes"],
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


def save(model: onnx.ModelProto, path: Path, calibration: Calibration) -> None:
    manifest = model_files.new_manifest(EngineName.NET, calibration=asdict(calibration))
    onnx.helper.set_model_props(model, {MANIFEST_KEY: json.dumps(manifest)})
    path.write_bytes(model.SerializeToString())


def from_onnx(path: Path) -> Network:
    network = Network(pretrained=False)
    with model_files.reading_model(path):
        stored = {t.name: t for t in onnx.load_from_string(path.read_bytes()).graph.initializer}
        for name, tensor in network.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(torch.tensor(numpy_helper.to_array(stored[name])))
    return network
