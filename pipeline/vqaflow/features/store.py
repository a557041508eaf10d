"""The feature store: ragged, memory-mapped, half precision, in independent shards.

A shard is an uncompressed Arrow file with one row for each region. An image's regions are
adjacent and lie in one record batch, so reading them is one slice of the mapped file.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, batched
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.layers.fixed_ragged import Capacity, FixedRagged
from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import to_device

FORMAT = b"1"


def schema(width: int) -> pa.Schema:
    columns = {
        "image_id": pa.int64(),
        "box": tables.BOX,
        "label": pa.string(),  # this and the next two are null unless a detector found the region
        "confidence": pa.float32(),
        "colour": pa.string(),
        "vector": pa.list_(pa.float16(), width),
    }
    return pa.schema(columns.items(), metadata={b"vqaflow.format": FORMAT})


def region_batch(
    image_ids: NDArray[np.int64], boxes: Tensor, vectors: Tensor, **detections: Sequence[object]
) -> pa.RecordBatch:
    """Rows of the store, from each region's image id, box [N, 4] and vector [N, width]."""

    def lists(values: Tensor) -> pa.Array:
        return pa.FixedSizeListArray.from_arrays(values.cpu().numpy().ravel(), values.shape[1])

    target = schema(vectors.shape[1])
    columns: dict[str, object] = {name: [None] * len(image_ids) for name in target.names}
    columns |= detections
    columns |= {"image_id": image_ids, "box": lists(boxes.float()), "vector": lists(vectors.half())}
    return pa.RecordBatch.from_pydict(columns, target)


def share_of(images: pa.Table, shard: int, shards: int) -> pa.Table:
    return images.take(np.array_split(np.arange(len(images)), shards)[shard])


def write_shard(path: Path, width: int, batches: Iterable[pa.RecordBatch]) -> None:
    with pa.ipc.new_file(str(path), schema(width)) as writer:
        for batch in batches:
            writer.write_batch(batch)


@dataclass(frozen=True)
class Regions:
    """The regions of a batch of images, end to end with no padding."""

    vectors: Tensor  # [regions, width]
    counts: Tensor  # [images], on the CPU
    boxes: Tensor  # [regions, 4]
    # Where images recur, `vectors` holds each once, and these are the regions' rows in it.
    copies: Tensor | None = None
    # If set, filler rows follow the regions, and `counts` is on their device.
    capacity: Capacity | None = None

    def layout(self) -> Ragged:
        if self.capacity:
            return FixedRagged(self.counts, self.capacity)
        return Ragged(self.counts, self.vectors.device)

    def to_float32(self) -> "Regions":
        """Models read float32 vectors."""
        return replace(self, vectors=self.vectors.float())

    def repeated(self, images: Tensor) -> "Regions":
        """A batch of the images at these places, which are on the CPU."""
        copies = to_device(self.layout().rows_of(images), self.vectors.device)
        return Regions(self.vectors, self.counts[images], self.boxes[copies], copies)

    def expand(self, rows: Tensor) -> Tensor:
        """From one row for each of `vectors` to one for each region."""
        return rows if self.copies is None else rows.index_select(0, self.copies)


@dataclass(frozen=True)
class _DeviceCopy:
    vectors: Tensor
    boxes: Tensor
    first_rows: dict[int, int]  # by image id


class FeatureStore:
    def __init__(self, shards: Sequence[Path]) -> None:
        parts = [_open(shard) for shard in shards]
        self.table: pa.Table = pa.concat_tables(parts)
        self.width: int = self.table.schema.field("vector").type.list_size
        self._vectors: dict[int, NDArray[np.float16]] = {}
        self._boxes: dict[int, NDArray[np.float32]] = {}
        for batch in self.table.to_batches():
            vectors = batch["vector"].flatten().to_numpy().reshape(-1, self.width)
            boxes = batch["box"].flatten().to_numpy().reshape(-1, 4)
            runs = np.unique(batch["image_id"].to_numpy(), return_index=True, return_counts=True)
            for image_id, first, count in zip(*(part.tolist() for part in runs), strict=True):
                self._vectors[image_id] = vectors[first : first + count]
                self._boxes[image_id] = boxes[first : first + count]
        self._max_count = max(map(len, self._boxes.values()), default=0)
        self._device_copy: _DeviceCopy | None = None

    def vectors(self, image_id: int) -> NDArray[np.float16]:
        """[regions, width], a read-only view of the file."""
        return self._vectors[image_id]

    def boxes(self, image_id: int) -> NDArray[np.float32]:
        return self._boxes[image_id]

    def regions(self, image_ids: Sequence[int], device: torch.device) -> Regions:
        return self.load_regions(image_ids, device).to_float32()

    def load_regions(
        self, image_ids: Sequence[int], device: torch.device, fixed_shape: bool = False
    ) -> Regions:
        """With vectors in float16, as stored."""
        counts = torch.tensor([len(self._boxes[image_id]) for image_id in image_ids])
        capacity = Capacity.from_lengths(counts, self._max_count) if fixed_shape else None
        row_count = capacity.row_count if capacity else int(counts.sum())
        if copy := self._device_copy:
            first_rows = np.array([copy.first_rows[image_id] for image_id in image_ids])
            shifts = (first_rows - counts.numpy().cumsum() + counts.numpy()).repeat(counts.numpy())
            rows = np.zeros(row_count, np.int64)
            rows[: len(shifts)] = np.arange(len(shifts)) + shifts
            indices = to_device(torch.from_numpy(rows), device)
            vectors, boxes = copy.vectors[indices], copy.boxes[indices]
        else:
            vectors, boxes = (
                _concatenate([arrays[image_id] for image_id in image_ids], row_count, device)
                for arrays in (self._vectors, self._boxes)
            )
        counts = to_device(counts, device) if fixed_shape else counts
        return Regions(vectors, counts, boxes, capacity=capacity)

    def copy_to_device(
        self, image_ids: Iterable[int], device: torch.device, max_bytes: int
    ) -> None:
        """Keeps these images' regions on `device` if they fit. No others can then be loaded."""
        counts = {image_id: len(self._boxes[image_id]) for image_id in image_ids}
        row_count = sum(counts.values())
        if row_count * (2 * self.width + 16) > max_bytes:
            return
        vectors = torch.empty(row_count, self.width, dtype=torch.float16, device=device)
        boxes, first_row = torch.empty(row_count, 4, device=device), 0
        for chunk in batched(counts, 256):
            regions = self.load_regions(chunk, device)
            rows = slice(first_row, first_row := first_row + len(regions.boxes))
            vectors[rows], boxes[rows] = regions.vectors, regions.boxes
        first_rows = dict(zip(counts, accumulate(counts.values(), initial=0), strict=False))
        self._device_copy = _DeviceCopy(vectors, boxes, first_rows)

    def pooled(self, image_ids: Iterable[int]) -> Tensor:
        """The mean of each image's regions, [images, width]. For a ResNet's grid that is pool5."""
        means = [self._vectors[image_id].mean(0) for image_id in image_ids]
        return torch.from_numpy(np.stack(means))


def _concatenate(parts: list[NDArray[Any]], row_count: int, device: torch.device) -> Tensor:
    """Followed by zeros up to `row_count`. For CUDA, it goes through a pinned buffer."""
    dtype = getattr(torch, parts[0].dtype.name)
    rows = torch.empty(row_count, parts[0].shape[1], dtype=dtype, pin_memory=device.type == "cuda")
    data, filler = np.split(rows.numpy(), [sum(map(len, parts))])
    np.concatenate(parts, out=data)
    filler.fill(0)
    return to_device(rows, device)


def _open(shard: Path) -> pa.Table:
    table = pa.ipc.open_file(pa.memory_map(str(shard))).read_all()
    if (table.schema.metadata or {}).get(b"vqaflow.format") != FORMAT:
        raise InputError(f"{shard} is not a feature shard that this version of vqaflow can read")
    return table
