"""Finds every image in the user's files, and then writes the store's shards from them."""

import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from vqaflow import tables
from vqaflow.data.members import member_stamps, visible
from vqaflow.errors import InputError, reading
from vqaflow.features.importing.hdf5 import Hdf5
from vqaflow.features.importing.npz import Npz
from vqaflow.features.importing.source import Image, Source
from vqaflow.features.importing.tsv import Tsv
from vqaflow.features.store import region_batch, share_of, write_shard
from vqaflow.progress import in_batches, progress

log = logging.getLogger(__name__)

# The official TSV files come in parts, which end in .tsv.0 and .tsv.1.
LAYOUTS: dict[str, type[Source]] = {r"\.tsv(\.\d+)?$": Tsv, r"\.npz$": Npz, r"\.(h5|hdf5)$": Hdf5}
FAULTS = ValueError, LookupError, TypeError, UnpicklingError
BATCH_SIZE = 64


def locate_features(location: Path, images: Path, places: Path) -> None:
    """Says where each of the images lies in a file, or in a folder and those within it."""
    members = sorted(visible(member_stamps(location))) if location.is_dir() else [""]
    if not (files := [location / member for member in members if _layout(location / member)]):
        raise InputError(f"features.imported: {location} is or holds no .tsv, .npz or .hdf5 file")
    ids = tables.read(images)["image_id"].to_pylist()
    found: dict[int, Any] = dict.fromkeys(ids)
    for file in progress(files, "files"):
        with reading(file, *FAULTS):
            for image_id, place in _open(file).places():
                if other := found.get(image_id):
                    raise InputError(
                        f"Image {image_id} occurs twice: in {other['file']} and {file}"
                    )
                if image_id in found:
                    found[image_id] = {"image_id": image_id, "file": str(file), "place": place}
    if missing := [image_id for image_id in ids if not found[image_id]]:
        raise InputError(
            f"{location} has no features for {len(missing)} of {len(ids)} images, such as "
            f"{missing[:5]}. Add them, or list those of train and val in exclude_images."
        )
    tables.write(places, tables.FEATURE_PLACES, found.values())


def import_features(places: Path, features: Path, shard: int, shards: int) -> None:
    table = tables.read(places)
    width = _read(**table.slice(0, 1).to_pylist()[0]).vectors.shape[1]
    rows = share_of(table, shard, shards).to_pylist()

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in in_batches(len(rows), BATCH_SIZE, "batches of images"):
            boxes, vectors = zip(*(_read(**row, width=width) for row in rows[batch]), strict=True)
            yield region_batch(
                np.repeat([row["image_id"] for row in rows[batch]], list(map(len, boxes))),
                torch.from_numpy(np.concatenate(boxes)).clamp(0, 1),
                torch.from_numpy(np.concatenate(vectors)),
            )

    write_shard(features, width, batches())


def _read(image_id: int, file: str, place: int, width: int | None = None) -> Image:
    with reading(f"the features of image {image_id} in {file}", *FAULTS):
        boxes, vectors = image = _open(Path(file)).read(place)
        if vectors.ndim != 2 or not len(vectors) or boxes.shape != (len(vectors), 4):
            raise ValueError(f"boxes of shape {boxes.shape} come with features of {vectors.shape}")
        if width not in (None, vectors.shape[1]):
            raise ValueError(f"a region has {vectors.shape[1]} values, and others have {width}")
        if not (np.isfinite(boxes).all() and torch.tensor(vectors).half().isfinite().all()):
            raise ValueError("a value is not finite in half precision")
    return image


def _layout(file: Path) -> type[Source] | None:
    return next((kind for end, kind in LAYOUTS.items() if re.search(end, file.name.lower())), None)


@lru_cache(maxsize=8)
def _open(file: Path) -> Source:
    layout = _layout(file)
    assert layout
    return layout(file)
