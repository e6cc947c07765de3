"""MobileNetV3-Large with a feature-pyramid decoder and a plane classifier."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fetometry.engines.net.layout import CLASSES, MAPS, SUBPLANES

_BACKBONE = "mobilenetv3_large_100.ra_in1k"
_BACKBONE_WIDTHS = (24, 40, 112, 160)
_STAGES = ((0, 2), (2, 3), (3, 5), (5, 6), (6, 7))
"""The backbone's blocks, grouped to end at strides 4, 8, 16 and 32, then the wide top."""
_TOP_WIDTH = 960
_DECODER_WIDTHS = (24, 48, 64, 96)
# Mask logits run to ±10 within a few cells; without a gain the last layer is slow to get there.
_MAP_GAIN = 3.0


def _conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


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


class Network(nn.Module):
    """Grey views (0 to 255) to map logits, class logits and sub-plane logits."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        backbone = timm.create_model(
            _BACKBONE, pretrained=pretrained, in_chans=1, drop_path_rate=0.05
        )
        self.stem = nn.Sequential(*map(backbone.get_submodule, ("conv_stem", "bn1")))
        blocks = list(backbone.get_submodule("blocks").children())
        self.stages = nn.ModuleList(nn.Sequential(*blocks[start:stop]) for start, stop in _STAGES)
        self.top = _conv(_BACKBONE_WIDTHS[-1], _DECODER_WIDTHS[-1], 3)
        self.context = nn.Linear(_TOP_WIDTH, _DECODER_WIDTHS[-1])
        self.ups = nn.ModuleList(
            _Up(_DECODER_WIDTHS[level + 1], _BACKBONE_WIDTHS[level], _DECODER_WIDTHS[level])
            for level in (2, 1, 0)
        )
        self.maps = nn.Conv2d(_DECODER_WIDTHS[0], len(MAPS), 3, padding=1)
        self.classes = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(_TOP_WIDTH, len(CLASSES) + len(SUBPLANES))
        )
        nn.init.constant_(self.maps.get_parameter("bias"), -1.0)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.stem(views / 64 - 1)
        levels = []
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        pooled = levels.pop().mean((2, 3))
        features = self.top(levels.pop()) + self.context(pooled)[:, :, None, None]
        for up in self.ups:
            features = up(features, levels.pop())
        with torch.autocast(views.device.type, enabled=False):
            logits = self.classes(pooled.float())
        maps = self.maps(features).float() * _MAP_GAIN
        return maps, logits[:, : len(CLASSES)], logits[:, len(CLASSES) :]
