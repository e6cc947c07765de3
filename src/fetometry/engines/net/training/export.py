"""Both networks to and from a model file.

The file's graph runs them in 8 bits. Their training weights lie beside it as plain named tensors.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, compose, helper, numpy_helper

from fetometry.engines import model_files
from fetometry.engines.net import sessions
from fetometry.engines.net.crops import CROP_SIZE
from fetometry.engines.net.layout import CLASSES, JUDGED, MAPS, SUBPLANES, VIEW_SIZE
from fetometry.engines.net.model import BRANCHED_FORMAT, MANIFEST_KEY, Meaning, Tuning
from fetometry.engines.net.signing import UNSIGNED, signed
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.network import MAP_GAIN, Outliner
from fetometry.engines.net.training.quantising import IMAGE_INPUT, float_graph, quantised
from fetometry.model.geometry import Frame
from fetometry.model.vocabulary import EngineName
from fetometry.serialising import to_plain

MEANING = Meaning(CLASSES, MAPS, SUBPLANES, tuple(JUDGED), crops_screen=True)
"""That of a model that is trained today."""
_OUTLINER_WEIGHTS, _JUDGE_WEIGHTS = "training/outliner/", "training/judge/"
_OUTPUTS = ("maps_or_log_odds", "classes_or_subplanes", "subplanes_or_outlier_distances")
_MAP_LOGIT_REACH = 9.0
"""An edge is read from logits near zero, so larger ones need not be told apart."""


def _branch(model: onnx.ModelProto, name: str, outer_input: str) -> onnx.GraphProto:
    """A branch has no inputs of its own. It reads one of the graph around it."""
    graph: onnx.GraphProto = compose.add_prefix_graph(model.graph, f"{name}/")
    own_input = f"{name}/{IMAGE_INPUT}"
    for node in graph.node:
        node.input[:] = [outer_input if each == own_input else each for each in node.input]
    graph.name = name
    del graph.input[:]
    del graph.value_info[:]
    return graph


def _training_weights(network: torch.nn.Module, prefix: str) -> Iterator[TensorProto]:
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            precision = np.float16 if tensor.ndim > 1 else np.float32
            yield numpy_helper.from_array(tensor.numpy().astype(precision), prefix + name)


def _image_input(name: str, size: tuple[int, int]) -> onnx.ValueInfoProto:
    columns, rows = size
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 1, rows, columns))


def to_onnx(
    outliner: Outliner, judge: Judge, views: list[Frame], crops: list[Frame]
) -> onnx.ModelProto:
    """`views` and `crops` are samples of what each network will see."""
    outlining = quantised(float_graph(outliner, views[0]), views, _MAP_LOGIT_REACH / MAP_GAIN)
    judging = quantised(float_graph(judge, crops[0]), crops)
    choice = helper.make_node(
        "If",
        [sessions.BRANCH_INPUT],
        _OUTPUTS,
        then_branch=_branch(judging, "judge", sessions.CROP_INPUT),
        else_branch=_branch(outlining, "outliner", sessions.VIEW_INPUT),
    )
    inputs = [
        helper.make_tensor_value_info(sessions.BRANCH_INPUT, TensorProto.BOOL, ()),
        _image_input(sessions.VIEW_INPUT, VIEW_SIZE),
        _image_input(sessions.CROP_INPUT, CROP_SIZE),
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in _OUTPUTS]
    weights = [
        *_training_weights(outliner, _OUTLINER_WEIGHTS),
        *_training_weights(judge, _JUDGE_WEIGHTS),
    ]
    graph = helper.make_graph([choice], "fetometry", inputs, outputs, weights)
    return helper.make_model(
        graph, opset_imports=outlining.opset_import, ir_version=outlining.ir_version
    )


def save(model: onnx.ModelProto, tuning: Tuning, path: Path) -> None:
    manifest = model_files.new_manifest(
        EngineName.NET,
        format=BRANCHED_FORMAT,
        meaning=to_plain(MEANING),
        tuning=to_plain(tuning),
        sha256=UNSIGNED,
    )
    helper.set_model_props(model, {MANIFEST_KEY: json.dumps(manifest)})
    path.write_bytes(signed(model.SerializeToString()))


def _load_weights(network: torch.nn.Module, content: bytes, prefix: str = "") -> None:
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(content).graph.initializer}
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(torch.tensor(numpy_helper.to_array(stored[prefix + name])))


def networks_in(path: Path, model_format: int) -> tuple[Outliner, Judge]:
    """The networks of a model file of format 2 or later, ready to train on."""
    outliner, judge = Outliner(), Judge(pretrained=False)
    content = path.read_bytes()
    if model_format >= BRANCHED_FORMAT:
        _load_weights(outliner, content, _OUTLINER_WEIGHTS)
        _load_weights(judge, content, _JUDGE_WEIGHTS)
    else:
        _load_weights(outliner, content)
        _load_weights(judge, sessions.nested_judge(content))
    return outliner, judge
