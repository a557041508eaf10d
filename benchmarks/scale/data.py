"""A data folder in the official layouts, of real text put together anew and random features."""

import json
import pickle
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import h5py
import numpy as np
import torch
from PIL import Image

from benchmarks.full_size import read_captions, varied_questions, write_vqa
from benchmarks.inputs import WIDTH, question_rows, ragged_counts
from benchmarks.sizes import FULL
from vqaflow.data.demo.formats import image_name
from vqaflow.features.store import region_batch, write_shard

GENOME_IMAGES, GENOME_IN_COCO, PHRASES = 108_077, 51_498, 50  # the last for each image
TEST_QUESTIONS, TEST_IMAGES = 447_793, 81_434
SIDE = 64  # pixels


def write_data(folder: Path, share: float, questions: Path, captions: Path) -> None:
    folder.mkdir(parents=True)
    images, rng, texts = (
        round(FULL.image_count * share),
        Random(0),
        varied_questions(questions, FULL.question_count),
    )
    rows = list(question_rows(texts, round(FULL.question_count * share)))
    first_val = rows[-round(FULL.validation_count * share)]["image_id"]
    write_vqa(folder, rows, sum(row["image_id"] >= first_val for row in rows))
    ids = {"train2014": range(first_val), "val2014": range(first_val, images)}
    test = range(images, images + round(TEST_IMAGES * share))
    for split, some in {**ids, "test2015": test}.items():
        _write_images(folder, split, some)
    asked = (
        {"question_id": number, "image_id": image, "question": question}
        for number, image, (question, _) in zip(
            range(round(TEST_QUESTIONS * share)), cycle(test), texts, strict=False
        )
    )
    _write_list(
        folder / "v2_Questions_Test_mscoco.zip", "v2_test2015_questions.json", asked, "questions"
    )

    real = [caption.split() for caption in read_captions(captions)]

    def phrase() -> str:
        return " ".join(rng.choice(real)[: rng.randint(2, 7)]).lower()

    for split, some in ids.items():
        spliced = (
            {"image_id": image, "caption": " ".join(rng.choice(real)[:5] + rng.choice(real)[5:])}
            for image in some
            for _ in range(5)
        )
        _write_list(
            folder / "annotations_trainval2014.zip",
            f"captions_{split}.json",
            spliced,
            "annotations",
        )

    genome = range(round(GENOME_IMAGES * share))
    in_coco = dict(enumerate(rng.sample(range(images), round(GENOME_IN_COCO * share))))
    sizes = (dict(image_id=i, width=800, height=600, coco_id=in_coco.get(i)) for i in genome)
    _write_list(folder / "image_data.json.zip", "image_data.json", sizes)

    def regions(image: int) -> Iterator[dict[str, Any]]:
        for number in range(PHRASES):
            box = {key: rng.randint(50, 300) for key in ("x", "y", "width", "height")}
            yield dict(region_id=image * PHRASES + number, image_id=image, phrase=phrase(), **box)

    described = ({"id": image, "regions": list(regions(image))} for image in genome)
    _write_list(folder / "region_descriptions.json.zip", "region_descriptions.json", described)
    fixed = dict(boxes=[[1.5, 2.5, 30.5, 40.5]] * PHRASES, scores=list(range(PHRASES)))
    results = (
        dict(img_name=f"{image}.jpg", captions=[phrase() for _ in range(PHRASES)], **fixed)
        for image in range(images)
    )
    _write_list(folder / "densecap.zip", "results.json", results, "results")
    _write_features(folder / "features.hdf5", images)


def _write_list(path: Path, name: str, items: Iterable[object], key: str | None = None) -> None:
    with ZipFile(path, "a", ZIP_DEFLATED, True, 1) as archive, archive.open(name, "w") as file:
        file.write(f'{{"{key}": ['.encode() if key else b"[")
        for number, item in enumerate(items):
            file.write((", " * bool(number) + json.dumps(item)).encode())
        file.write(b"]}" if key else b"]")


def _write_images(folder: Path, split: str, ids: range) -> None:
    rng, pictures = np.random.default_rng(0), [BytesIO() for _ in ids[:1000]]
    for picture in pictures:
        Image.fromarray(rng.integers(256, size=(4, 4, 3), dtype=np.uint8)).resize(
            (SIDE, SIDE)
        ).save(picture, "JPEG")
    with ZipFile(folder / f"{split}.zip", "w") as archive:
        for image, picture in zip(ids, cycle(pictures), strict=False):
            archive.writestr(f"{split}/{image_name(split, image)}", picture.getvalue())


def _write_features(file: Path, images: int) -> None:
    """In BAN's layout, but in half precision."""
    rng = np.random.default_rng(0)
    counts = ragged_counts(rng, images)
    ends, block = (
        np.cumsum(counts),
        rng.random((min(50_000, sum(counts)), WIDTH), np.float32).astype(np.float16),
    )
    with h5py.File(file, "w") as arrays:
        arrays["pos_boxes"] = np.stack([ends - counts, ends], 1)
        corners = np.sort(rng.random((ends[-1], 2, 2), np.float32), 1).reshape(-1, 4)
        arrays["spatial_features"] = np.hstack([corners, corners[:, 2:] - corners[:, :2]])
        vectors = arrays.create_dataset("image_features", (ends[-1], WIDTH), np.float16)
        for first in range(0, ends[-1], len(block)):
            vectors[first : first + len(block)] = block[: ends[-1] - first]
    ids = {image: image for image in range(images)}
    file.with_name(f"{file.stem}_imgid2idx.pkl").write_bytes(pickle.dumps(ids))


def write_store(folder: Path, shards: int, images: int, regions: int, width: int) -> None:
    """Stands in for an extractor that would take a CPU many hours."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, things = np.random.default_rng(0), ["person", "car", "dog", "cup", "bed", "kite", "bus"]
    for shard, ids in enumerate(np.array_split(np.arange(images), shards)):
        count = regions * len(ids)
        batch = region_batch(
            ids.repeat(regions),
            torch.rand(count, 2, 2).sort(1).values.flatten(1),
            torch.rand(count, width),
            label=rng.choice(things, count).tolist(),
            confidence=(rng.random(count) ** 0.2).tolist(),
            colour=list(islice(cycle(["red", None, "white"]), count)),
        )
        write_shard(folder / f"{shard}.arrow", width, [batch])
