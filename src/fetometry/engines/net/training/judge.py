"""The judge: a small ImageNet network that says whether a crop is the standard view."""

import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from fetometry.engines.net.layout import JUDGED, SUBPLANES
from fetometry.engines.net.training.network import levelled
from fetometry.model.geometry import Floats

_BACKBONE, _WIDTH = "mobilenetv4_conv_small.e2400_r224_in1k", 960
_PROTOTYPES = 32
"""Clusters of the features of each view's true crops. An outlier is far from all of them."""
_CROPS_AT_ONCE = 64


class Judge(nn.Module):
    """Crops to each view's log odds, sub-plane logits, and each view's outlier distance."""

    prototypes: Tensor
    usual_distances: Tensor

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        backbone = timm.create_model(
            _BACKBONE, pretrained=pretrained, in_chans=1, drop_path_rate=0.05
        )
        self.body = nn.Sequential(*map(backbone.get_submodule, ("conv_stem", "bn1", "blocks")))
        self.verdicts = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(_WIDTH, len(JUDGED) + len(SUBPLANES))
        )
        self.register_buffer("prototypes", torch.zeros(_WIDTH, len(JUDGED) * _PROTOTYPES))
        self.register_buffer("usual_distances", torch.ones(len(JUDGED)))

    def features(self, crops: Tensor) -> Tensor:
        pooled: Tensor = self.body(levelled(crops)).mean((2, 3)).float()
        return pooled

    def _distances(self, features: Tensor) -> Tensor:
        """The cosine distance to each view's nearest prototype, kept above 0 for its logarithm."""
        cosines = functional.normalize(features) @ self.prototypes
        nearest = cosines.unflatten(1, (len(JUDGED), _PROTOTYPES)).amax(2)
        distances: Tensor = 1.0001 - nearest
        return distances

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.features(views)
        with torch.autocast(views.device.type, enabled=False):
            logits = self.verdicts(features)
            outlier_distance = (self._distances(features) / self.usual_distances).log()
        return logits[:, : len(JUDGED)], logits[:, len(JUDGED) :], outlier_distance

    @torch.no_grad()
    def set_prototypes(self, index: int, crops: np.ndarray, seed: int) -> None:
        """Learn what the features of one view's true crops are like."""
        from sklearn.cluster import KMeans

        batches = torch.from_numpy(crops)[:, None].float().split(_CROPS_AT_ONCE)
        features = functional.normalize(torch.cat([self.features(batch) for batch in batches]))
        clusters = KMeans(_PROTOTYPES, random_state=seed).fit(features.numpy())
        centres: Floats = clusters.cluster_centers_
        columns = slice(index * _PROTOTYPES, (index + 1) * _PROTOTYPES)
        self.prototypes[:, columns] = functional.normalize(torch.from_numpy(centres)).T
        self.usual_distances[index] = self._distances(features)[:, index].median()
