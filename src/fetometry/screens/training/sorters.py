"""The two sorters' networks, and their training. Each takes a few minutes of one core."""

import warnings
from collections.abc import Callable
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fetometry.model.geometry import Frame
from fetometry.screens.spots import PATCH_PX, SpotKind
from fetometry.screens.text_lines import STRIP_ROWS, STRIP_STRIDE
from fetometry.screens.training.examples import TELLING_CHARACTERS, line_examples, spot_examples

_LINE_ANSWERS = 5
_PIECE_COLUMNS = 512
_PEAK_RATE = 6e-3


def _line_layer(inputs: int, outputs: int, size: int, stride: int = 1, gap: int = 1) -> nn.Module:
    padding = gap * (size // 2)
    convolution = nn.Conv2d(
        inputs, outputs, (1, size), (1, stride), (0, padding), (1, gap), bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class LineSorter(nn.Module):
    """Convolutions along a strip, whose rows are the channels. It sees about nine characters.

    The strip is a picture one row high, since ONNX Runtime is quicker in two dimensions than one.
    """

    def __init__(self) -> None:
        super().__init__()
        self.characters = nn.Sequential(
            _line_layer(STRIP_ROWS, 32, 5, stride=2),
            _line_layer(32, 64, 5, stride=2),
            _line_layer(64, 32, 3),
        )
        self.kinds = nn.Conv2d(32, len(TELLING_CHARACTERS), 1)
        self.context = nn.ModuleList(_line_layer(32, 32, 3, gap=gap) for gap in (1, 2, 4, 3))
        self.answers = nn.Conv2d(32, _LINE_ANSWERS, 1)

    def logits(self, strips: Tensor) -> tuple[Tensor, Tensor]:
        features = self.characters(strips / 255)
        kinds = self.kinds(features)
        for layer in self.context:
            features = features + layer(features)
        return self.answers(features), kinds

    def forward(self, strips: Tensor) -> Tensor:
        # One stray column must not have a whole line read.
        return functional.avg_pool2d(self.logits(strips)[0].sigmoid(), (1, 3), 1, (0, 1))


class SpotSorter(nn.Module):
    """Gives the chance of each kind of spot in a patch, and then the spot's offset."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(1, 16, 5, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, 2, bias=False), nn.BatchNorm2d(32), nn.ReLU()),
            nn.Flatten(),
            *(nn.Linear(512, 96, bias=False), nn.BatchNorm1d(96), nn.ReLU()),
            *(nn.Linear(96, 48), nn.ReLU()),
            nn.Linear(48, len(SpotKind) + 2),
        )

    def logits(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        centred = patches - patches.mean((2, 3), keepdim=True)
        answers = self.layers(centred / (centred.abs().mean((2, 3), keepdim=True) + 4))
        return answers[:, : len(SpotKind)], answers[:, len(SpotKind) :]

    def forward(self, patches: Tensor) -> Tensor:
        kinds, offsets = self.logits(patches)
        return torch.cat([kinds.softmax(1), offsets], 1)


def _fit(
    network: nn.Module, loss_of: Callable[[Tensor], Tensor], count: int, batch: int, steps: int
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _PEAK_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss_of(torch.randint(count, (batch,))).backward()
        optimiser.step()
        schedule.step()


def _save(network: nn.Module, example: Tensor, free_axis: int, path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (example,),
            path,
            input_names=["x"],
            dynamic_axes={"x": {free_axis: "any"}},
            opset_version=17,
            dynamo=False,
        )


def train_line_sorter(scans: list[Frame], fonts: list[Path], steps: int, path: Path) -> None:
    """Draw one page of text on each scan, learn from them, and write the network."""
    random = Random(0)
    torch.manual_seed(0)
    pages = [line_examples(scan, fonts, random) for scan in scans]
    strip = torch.from_numpy(np.hstack([strip for strip, _ in pages]))
    labels = torch.from_numpy(np.concatenate([labels for _, labels in pages]))
    pieces = strip.unfold(1, _PIECE_COLUMNS, STRIP_STRIDE).transpose(0, 1)
    piece_labels = labels.unfold(0, _PIECE_COLUMNS // STRIP_STRIDE, 1)
    network, shifts = LineSorter(), torch.arange(_LINE_ANSWERS)[:, None]

    def loss_of(chosen: Tensor) -> Tensor:
        answers, kinds = (each[:, :, 0] for each in network.logits(pieces[chosen, :, None].float()))
        bits, true_kinds = piece_labels[chosen].long().unbind(1)
        true_answers = (bits[:, None] >> shifts & 1).float()
        answer_loss = functional.binary_cross_entropy_with_logits(answers, true_answers)
        return answer_loss + 0.05 * functional.cross_entropy(kinds, true_kinds)

    _fit(network, loss_of, len(pieces), 16, steps)
    _save(network, torch.zeros(1, STRIP_ROWS, 1, _PIECE_COLUMNS), 3, path)


def train_spot_sorter(scans: list[Frame], fonts: list[Path], steps: int, path: Path) -> None:
    """Draw calipers all over each scan, learn from them, and write the network."""
    random = Random(0)
    torch.manual_seed(0)
    examples = [spot_examples(scan, fonts, random) for scan in scans]
    patches, kinds, offsets = (
        torch.from_numpy(np.concatenate(parts)) for parts in zip(*examples, strict=True)
    )
    network = SpotSorter().to(memory_format=torch.channels_last)

    def loss_of(chosen: Tensor) -> Tensor:
        batch, true_offsets = patches[chosen, None].float(), offsets[chosen].float()
        if random.choice((False, True)):
            batch, true_offsets = batch.flip(3), true_offsets * torch.tensor([-1, 1])
        found_kinds, found_offsets = network.logits(batch)
        misses = functional.smooth_l1_loss(found_offsets, true_offsets, reduction="none", beta=0.5)
        is_spot = kinds[chosen] != SpotKind.NOTHING
        kind_loss = functional.cross_entropy(found_kinds, kinds[chosen])
        return kind_loss + 0.15 * (misses.sum(1) * is_spot).mean()

    _fit(network, loss_of, len(patches), 256, steps)
    _save(network, torch.zeros(2, 1, PATCH_PX, PATCH_PX), 0, path)
