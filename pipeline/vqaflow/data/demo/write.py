"""The demo dataset on disk, in archives named like the official downloads."""

import json
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from random import Random
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from vqaflow import tables
from vqaflow.atomic import replacing
from vqaflow.data.demo import formats
from vqaflow.data.demo.descriptions import captions, phrases
from vqaflow.data.demo.drawing import draw
from vqaflow.data.demo.questions import ask
from vqaflow.data.demo.scenes import Scene, random_scene

Scenes = Mapping[int, Scene]  # By COCO image id.


def write_demo(
    folder: Path, truth: Path, *, train_images: int, validation_images: int, seed: int
) -> None:
    """Write the archives into `folder`, and a table of every drawn object to `truth`."""
    folder.mkdir(parents=True, exist_ok=True)
    truth.parent.mkdir(parents=True, exist_ok=True)

    # A stream for each purpose, so that a change of wording leaves the pictures as they are.
    layout, asking, captioning, describing = (
        Random(f"{seed} {purpose}") for purpose in ("scenes", "questions", "captions", "regions")
    )
    train = {i + 1: random_scene(layout) for i in range(train_images)}
    validation = {train_images + i + 1: random_scene(layout) for i in range(validation_images)}
    splits = {"train2014": train, "val2014": validation}

    for split, scenes in splits.items():
        _write_images(folder, split, scenes)
        _write_questions(folder, split, scenes, asking)
    _write_captions(folder, splits, captioning)
    _write_regions(folder, train | validation, describing)
    _write_truth(truth, train | validation)


def _write_images(folder: Path, split: str, scenes: Scenes) -> None:
    members = ((f"{split}/{formats.image_name(split, i)}", _jpeg(scenes[i])) for i in scenes)
    _write_zip(folder / f"{split}.zip", members)


def _write_questions(folder: Path, split: str, scenes: Scenes, rng: Random) -> None:
    questions = {image_id: ask(scene, rng) for image_id, scene in scenes.items()}
    title = split.removesuffix("2014").title()
    _write_json(
        folder / f"v2_Questions_{title}_mscoco.zip",
        {f"v2_OpenEnded_mscoco_{split}_questions.json": formats.vqa_questions(split, questions)},
    )
    _write_json(
        folder / f"v2_Annotations_{title}_mscoco.zip",
        {f"v2_mscoco_{split}_annotations.json": formats.vqa_annotations(split, questions)},
    )


def _write_captions(folder: Path, splits: Mapping[str, Scenes], rng: Random) -> None:
    documents = {}
    for split, scenes in splits.items():
        sentences = {image_id: captions(scene, rng) for image_id, scene in scenes.items()}
        documents[f"annotations/captions_{split}.json"] = formats.coco_captions(split, sentences)
    _write_json(folder / "annotations_trainval2014.zip", documents)


def _write_regions(folder: Path, scenes: Scenes, rng: Random) -> None:
    """Describe half of the scenes, under ids that no COCO image has."""
    described = rng.sample(list(scenes), len(scenes) // 2)
    coco_ids = dict(enumerate(described, start=len(scenes) + 1))
    regions = {
        genome_id: [(item, text) for item in scenes[coco_id].items for text in phrases(item, rng)]
        for genome_id, coco_id in coco_ids.items()
    }
    for name, document in (
        ("image_data.json", formats.genome_images(coco_ids)),
        ("region_descriptions.json", formats.genome_regions(regions)),
    ):
        _write_json(folder / f"{name}.zip", {name: document})


def _write_truth(path: Path, scenes: Scenes) -> None:
    rows = [
        dict(
            zip(tables.SCENES.names, (image_id, it.shape, it.colour, it.place, it.box), strict=True)
        )
        for image_id, scene in scenes.items()
        for it in scene.items
    ]
    tables.write(path, tables.SCENES, rows)


def _jpeg(scene: Scene) -> bytes:
    buffer = BytesIO()
    # Chroma subsampling would smear the colour of a star's narrow points.
    draw(scene).save(buffer, "JPEG", quality=92, subsampling=0)
    return buffer.getvalue()


def _write_json(path: Path, documents: Mapping[str, object]) -> None:
    _write_zip(
        path, ((name, json.dumps(document).encode()) for name, document in documents.items())
    )


def _write_zip(path: Path, members: Iterable[tuple[str, bytes]]) -> None:
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        for name, content in members:
            # ZipInfo's date is fixed, where a bare name would be stamped with the clock.
            member = ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
