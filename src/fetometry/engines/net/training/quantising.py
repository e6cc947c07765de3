"""A trained network to an ONNX graph that runs in 8 bits."""

import logging
import tempfile
import warnings
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnxruntime import quantization

from fetometry.engines.net.sessions import as_batch
from fetometry.model.geometry import Frame

IMAGE_INPUT = "image"
_QUANTISED_OPERATORS = ("Conv", "Relu", "Add", "Resize")
_LEVELLED_RANGE = (-1.0, 5.0)
"""Of a levelled image. Only text on a very dim scan is brighter."""


class _Images(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Iterable[Frame]) -> None:
        self._inputs = ({IMAGE_INPUT: as_batch(image)} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def float_graph(network: torch.nn.Module, example: Frame) -> onnx.ModelProto:
    """With batch normalisation folded into the convolutions."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            (torch.from_numpy(as_batch(example)),),
            input_names=[IMAGE_INPUT],
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = onnxscript.optimizer.optimize(program.model_proto)
    graph = model.graph
    # The exporter notes source paths on every part.
    parts: list[Any] = [model, graph, *graph.node, *graph.initializer, *graph.value_info]
    for part in (*parts, *graph.input, *graph.output):
        del part.metadata_props[:]
    return model


def _before_first_convolution(graph: onnx.GraphProto) -> list[str]:
    """The nodes that level an image's brightness, which need their precision."""
    return [node.name for node in takewhile(lambda node: node.op_type != "Conv", graph.node)]


def quantised(
    model: onnx.ModelProto, images: list[Frame], last_reach: float | None = None
) -> onnx.ModelProto:
    """`images` are like those that the network will see, and set the range of each tensor.

    `last_reach` cuts the last convolution's range to plus or minus that, for finer steps within it.
    Weights get 7 bits, since a CPU without VNNI adds pairs of products in 16 bits.
    """
    convolutions = [node for node in model.graph.node if node.op_type == "Conv"]
    levelled_image = convolutions[0].input[0]
    last_logits = convolutions[-1].output[0]
    ranges = {levelled_image: _LEVELLED_RANGE}
    if last_reach is not None:
        ranges[last_logits] = -last_reach, last_reach
    overrides = {
        tensor: [{"rmin": np.float32(low), "rmax": np.float32(high)}]
        for tensor, (low, high) in ranges.items()
    }
    logging.disable(logging.WARNING)  # It advises a step that the exporter has already done.
    try:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "quantised.onnx")
            quantization.quantize_static(
                model,
                path,
                _Images(images),
                quant_format=quantization.QuantFormat.QDQ,
                op_types_to_quantize=list(_QUANTISED_OPERATORS),
                nodes_to_exclude=_before_first_convolution(model.graph),
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": overrides},
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
