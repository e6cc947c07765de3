"""The outliner: a plain residual network with a feature-pyramid decoder and a view classifier.

Widths are multiples of 16 and there are no depthwise layers, which is what a CPU runs fastest.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fetometry.engines.net.layout import CLASSES, MAPS, SUBPLANES

_WIDTHS = (16, 48, 80, 128)
_BLOCK_DEPTHS = ((1,), (2,), (2, 2), (2, 2))
"""The convolutions in each residual block, at strides 4, 8, 16 and 32."""
_TOP_WIDTH = 256
_DECODER_WIDTHS = (16, 32, 48, 64)
# Mask logits run to ±10 within a few cells; without a gain the last layer is slow to get there.
MAP_GAIN = 3.0
_DIMMEST_LEVEL = 16.0


def levelled(views: Tensor) -> Tensor:
    """Grey views at one brightness, whatever their gain and however much of them is black."""
    # The mean grey, with each pixel weighted by its own grey, so that black counts for nothing.
    level = (views * views).mean((2, 3), keepdim=True) / (views.mean((2, 3), keepdim=True) + 0.01)
    return views * (1.5 / level.clamp(min=_DIMMEST_LEVEL)) - 1


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Block(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        layers = [layer for _ in range(depth) for layer in _conv(width, width, 3)]
        *earlier, last_norm, _last_relu = layers  # That comes after the sum.
        self.branch = nn.Sequential(*earlier, last_norm)
        nn.init.constant_(last_norm.get_parameter("weight"), 0.2)  # A new block changes little.

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features), inplace=True)


class _Up(nn.Module):
    def __init__(self, coarse: int, skip: int, outputs: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(coarse, outputs, 1, bias=False)
        self.skip = nn.Conv2d(skip, outputs, 1, bias=False)
        self.mix = _conv(outputs, outputs, 3)

    def forward(self, coarse: Tensor, skip: Tensor) -> Tensor:
        spread = functional.interpolate(self.narrow(coarse), scale_factor=2.0, mode="bilinear")
        mixed: Tensor = self.mix(spread + self.skip(skip))
        return mixed


def _stage(level: int) -> nn.Sequential:
    """The first shrinks a view to a quarter, and each later one halves it."""
    width = _WIDTHS[level]
    if level == 0:
        shrinking = _conv(1, width, kernel=6, stride=4)
    else:
        shrinking = _conv(_WIDTHS[level - 1], width, kernel=3, stride=2)
    blocks = [_Block(width, depth) for depth in _BLOCK_DEPTHS[level]]
    return nn.Sequential(shrinking, *blocks)


class Outliner(nn.Module):
    """Grey views (0 to 255) to map logits, class logits and sub-plane logits."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(_stage(level) for level in range(len(_WIDTHS)))
        self.wide = _conv(_WIDTHS[-1], _TOP_WIDTH, 1)
        self.top = _conv(_WIDTHS[-1], _DECODER_WIDTHS[-1], 3)
        self.context = nn.Linear(_TOP_WIDTH, _DECODER_WIDTHS[-1])
        self.ups = nn.ModuleList(
            _Up(_DECODER_WIDTHS[level + 1], _WIDTHS[level], _DECODER_WIDTHS[level])
            for level in (2, 1, 0)
        )
        self.maps = nn.Conv2d(_DECODER_WIDTHS[0], len(MAPS), 3, padding=1)
        self.classes = nn.Sequential(
            nn.Dropout(0.15), nn.Linear(_TOP_WIDTH, len(CLASSES) + len(SUBPLANES))
        )
        nn.init.constant_(self.maps.get_parameter("bias"), -1.0)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = levelled(views)
        levels = []
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        pooled = self.wide(features).mean((2, 3))
        features = self.top(levels.pop()) + self.context(pooled)[:, :, None, None]
        for up in self.ups:
            features = up(features, levels.pop())
        with torch.autocast(views.device.type, enabled=False):
            logits = self.classes(pooled.float())
        maps = self.maps(features).float() * MAP_GAIN
        return maps, logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
