"""Runs an extractor over one shard of the images."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from vqaflow import tables
from vqaflow.data.images import image_batches
from vqaflow.features.folding import fold_batch_norms
from vqaflow.features.store import share_of, write_shard
from vqaflow.settings.sections import ComputeSettings
from vqaflow.training.runtime import Runtime, start

# A CPU is quickest while a batch's activations fit its cache.
BATCH_SIZE = defaultdict(lambda: 64, cpu=8)
# Given a size, batches of image ids and their pixels [B, size, size, 3].
Pixels = Callable[[int], Iterable[tuple[list[int], NDArray[np.uint8]]]]


class Extractor(nn.Module):
    """Maps image ids and pixels [B, size, size, 3], from 0 to 1, to rows of the store."""

    size: int
    width: int


def normalise(pixels: Tensor) -> Tensor:
    """[B, 3, H, W] on ImageNet's scale. Channels stay last in memory, which convolutions like."""
    mean = pixels.new_tensor([0.485, 0.456, 0.406])
    deviation = pixels.new_tensor([0.229, 0.224, 0.225])
    return ((pixels - mean) / deviation).permute(0, 3, 1, 2)


def extract(
    extractor: Extractor,
    images: Path,
    features: Path,
    shard: int,
    shards: int,
    compute: ComputeSettings,
) -> None:
    runtime, table = start(compute), share_of(tables.read(images), shard, shards)
    write_features(prepared(extractor, runtime), pixels_of(table, runtime), features, runtime)


def pixels_of(images: pa.Table, runtime: Runtime) -> Pixels:
    batch_size, threads = BATCH_SIZE[runtime.device.type], torch.get_num_threads()
    return lambda size: image_batches(images, size, batch_size, threads)


def prepared(extractor: Extractor, runtime: Runtime) -> Extractor:
    fold_batch_norms(extractor)
    return extractor.eval().to(runtime.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def write_features(extractor: Extractor, pixels: Pixels, shard: Path, runtime: Runtime) -> None:
    batches = (
        extractor(ids, torch.tensor(values, device=runtime.device) / 255)
        for ids, values in pixels(extractor.size)
    )
    with torch.no_grad(), runtime.autocast():
        write_shard(shard, extractor.width, batches)
