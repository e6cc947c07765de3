"""Cutting the PP-OCRv6 recogniser down to what a screen needs. Nothing is trained.

    python -m fetometry.screens.training.recogniser PP-OCRv6_rec_small.onnx FONTS

The original is in the `models` folder of the package rapidocr 3.10.1. Nearly half of its weights
only tell 18,000 Chinese and other characters apart. Those go, and the large layers run in 8 bits.
"""

import re
import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization

from fetometry.model.geometry import Box, Frame
from fetometry.screens.networks import RECOGNISER
from fetometry.screens.ocr import CAREFUL, OTHER_LETTER, QUICK, as_input, line_picture
from fetometry.screens.training.pens import TextPen, worn
from fetometry.screens.training.phrases import phrase

_SIGNS = "±÷×°²³Δ"  # noqa: RUF001
_ACCENTED = "àáâäçèéêíñóöúüœÄÉÖÜ"
_OTHER_LETTERS_APART = 60
"""One in so many of the other letters stays, so that a name in any script is still seen as text."""
_LEAST_CHANNELS = 96
_CALIBRATION_LINES = 100


def _replace(graph: onnx.GraphProto, name: str, values: np.ndarray) -> None:
    (stored,) = (each for each in graph.initializer if each.name == name)
    stored.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(values), name))


def _weights(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    return {each.name: numpy_helper.to_array(each) for each in graph.initializer}


def _keep_few_characters(model: onnx.ModelProto) -> None:
    """The first answer stands for no character, and the last for a space."""
    (listed,) = model.metadata_props
    kept = {0: ""}
    for answer, character in enumerate([*listed.value.splitlines(), " "], 1):
        if character.isascii() or character in _SIGNS + _ACCENTED:
            kept[answer] = character
        elif character.isalpha() and answer % _OTHER_LETTERS_APART == 0:
            kept[answer] = OTHER_LETTER
    listed.value = "".join(kept.values())
    weights = _weights(model.graph)
    for name in ("linear_8.w_0", "linear_8.b_0"):
        _replace(model.graph, name, weights[name][..., list(kept)])
    model.graph.output[0].type.tensor_type.shape.dim[2].dim_value = len(kept)
    del model.graph.value_info[:]


def _take_grey(graph: onnx.GraphProto) -> None:
    name = next(node.input[1] for node in graph.node if node.op_type == "Conv")
    _replace(graph, name, _weights(graph)[name].sum(1, keepdims=True))
    graph.input[0].type.tensor_type.shape.dim[1].dim_value = 1


def _take_any_height(graph: onnx.GraphProto) -> None:
    """It learned from lines of 32 to 64 rows, but was saved to average the last layer of 48."""
    (pool,) = (node for node in graph.node if node.op_type == "AveragePool")
    over_rows = onnx.helper.make_node("ReduceMean", pool.input, ["mean_of_rows"], axes=[2])
    pool.input[0] = over_rows.output[0]
    for attribute in pool.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[0] = 1
    graph.node.insert(list(graph.node).index(pool), over_rows)
    graph.input[0].type.tensor_type.shape.dim[2].dim_param = "rows"


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """With its constants folded, which would otherwise be done each time that it is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder) / "simple.onnx")
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return onnx.load(options.optimized_model_filepath)


def _drawn_line(fonts: list[Path], random: Random) -> Frame:
    text = re.sub(r"[][{}<>«»]", "", phrase(random))
    pen = TextPen(random.choice(fonts), random.randint(10, 18), 255, random.choice((True, False)))
    page = np.full((40, sum(pen.widths_px(text)) + 20), random.choice((0, 60)), np.uint8)
    pen.draw(page, text, 10, 8)
    box = Box(10, 8 + pen.size_px // 4, page.shape[1] - 10, 8 + pen.size_px)
    page = worn(page, 1, random.choice((None, 50, 80)))
    return line_picture(page, [box], random.choice((QUICK, CAREFUL)))


class _DrawnLines(quantization.CalibrationDataReader):  # type: ignore[misc]
    """These set the range of each tensor."""

    def __init__(self, fonts: list[Path]) -> None:
        random = Random(0)
        lines = (_drawn_line(fonts, random) for _ in range(_CALIBRATION_LINES))
        self._inputs = ({"x": as_input(line)} for line in lines)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def _large_layers(graph: onnx.GraphProto) -> list[str]:
    """Those that mix the channels of each block. The others need their precision."""
    weights = _weights(graph)
    large = []
    for node in graph.node:
        if node.op_type != "Conv":
            continue
        outputs, inputs, *size = weights[node.input[1]].shape
        fewer, more = sorted((outputs, inputs))
        if size == [1, 1] and fewer >= _LEAST_CHANNELS and more <= 2 * fewer:
            large.append(node.name)
    return large


def cut_down(original: Path, fonts: list[Path], path: Path) -> None:
    model = onnx.load(original)
    _keep_few_characters(model)
    _take_grey(model.graph)
    model = _simplified(model)
    quantization.quantize_static(
        model,
        path,
        _DrawnLines(fonts),
        quant_format=quantization.QuantFormat.QOperator,
        nodes_to_quantize=_large_layers(model.graph),
        per_channel=True,
        reduce_range=True,  # A CPU without VNNI adds pairs of products in 16 bits.
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )
    model = onnx.load(path)
    # Only the standard operators are used, and older runtimes do not know all the other sets.
    del model.opset_import[1:]
    del model.graph.value_info[:]
    _take_any_height(model.graph)
    onnx.save(model, path)


if __name__ == "__main__":
    original, font_folder = map(Path, sys.argv[1:])
    cut_down(original, sorted(font_folder.glob("*.[ot]tf")), RECOGNISER)
