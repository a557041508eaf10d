"""Grid features from a torchvision ResNet. A grid of one cell is pool5."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import torchvision
from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.data.revisions import read_revision
from vqaflow.errors import InputError, reading
from vqaflow.features.extract import Extractor, extract, normalise
from vqaflow.features.pooling import grid_boxes
from vqaflow.features.store import region_batch
from vqaflow.settings.sections import ComputeSettings, ResNetSettings


class ResNetGrid(Extractor):
    def __init__(self, resnet: torchvision.models.ResNet, settings: ResNetSettings) -> None:
        super().__init__()
        stages = [resnet.layer1, resnet.layer2, resnet.layer3, resnet.layer4][: settings.stages]
        self.trunk = nn.Sequential(resnet.conv1, resnet.bn1, resnet.relu, resnet.maxpool, *stages)
        self.grid, self.size = settings.grid, settings.size
        self.width = resnet.fc.in_features >> (4 - settings.stages)

    def forward(self, image_ids: list[int], pixels: Tensor) -> pa.RecordBatch:
        cells = F.adaptive_avg_pool2d(self.trunk(normalise(pixels)).float(), self.grid)
        return region_batch(
            np.repeat(image_ids, self.grid**2),
            grid_boxes(self.grid).repeat(len(image_ids), 1),
            cells.permute(0, 2, 3, 1).flatten(0, 2),
        )


def load_resnet(settings: ResNetSettings, revision: str | None = None) -> ResNetGrid:
    """Fills the architecture from a safetensors file, or from that of a hub repository."""
    with reading(f"the weights {settings.weights}", SafetensorError, ValueError):
        if not (file := Path(settings.weights).expanduser()).is_file():
            file = Path(hf_hub_download(settings.weights, "model.safetensors", revision=revision))
        weights = load_file(file)
    with torch.device("meta"):
        resnet = torchvision.models.get_model(settings.architecture)
    try:
        resnet.load_state_dict(weights, assign=True)
    except RuntimeError:
        raise InputError(f"{settings.weights} does not fit a {settings.architecture}") from None
    return ResNetGrid(resnet, settings)


def extract_grid(
    images: Path,
    features: Path,
    shard: int,
    shards: int,
    settings: ResNetSettings,
    compute: ComputeSettings,
    receipts: Sequence[Path] = (),
) -> None:
    extractor = load_resnet(settings, read_revision(receipts))
    extract(extractor, images, features, shard, shards, compute)
