"""COCO's images and captions."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vqaflow import tables
from vqaflow.data.files import read_json
from vqaflow.data.layout import ORIGINS
from vqaflow.data.members import member_stamps, visible
from vqaflow.errors import InputError

log = logging.getLogger(__name__)
_IMAGE_ID = re.compile(r"(?:^|[/_])(\d+)\.(?:jpe?g|png)$", re.IGNORECASE)


@dataclass(slots=True)
class Caption:
    image_id: int
    caption: str


@dataclass
class CaptionFile:
    annotations: list[Caption]


def id_of_image(name: str) -> int | None:
    return int(match[1]) if (match := _IMAGE_ID.search(name)) else None


def list_images(
    locations: list[Path],
    found: Path,
    used: Path,
    max_images: int | None = None,
    exclude: tuple[int, ...] = (),
    origins: tuple[str, ...] = ORIGINS,
) -> None:
    """Lists the images that were `found`, and the random share that is `used`."""
    rows: dict[int, dict[str, int | str]] = {}
    for origin, location in zip(origins, locations, strict=True):
        stamps = member_stamps(location)
        for member in visible(stamps):
            if (image_id := id_of_image(member)) is None:
                continue
            if other := rows.get(image_id):
                raise InputError(f"Image {image_id} occurs twice: {other['member']} and {member}")
            place = dict(location=str(location), member=member, stamp=stamps[member])
            rows[image_id] = dict(image_id=image_id, origin=origin, **place)

    write_images([rows[image_id] for image_id in sorted(rows)], found, used, max_images, exclude)


def write_images(
    rows: list[dict[str, Any]],
    found: Path,
    used: Path,
    max_images: int | None,
    exclude: tuple[int, ...],
) -> None:
    """Of rows with one id, which are copies of one image, only the first can be used."""
    first = {row["image_id"]: row for row in reversed(rows)}
    chosen = np.random.default_rng(0).permutation(sorted(first.keys() - exclude))[:max_images]
    tables.write(found, tables.IMAGES, rows)
    tables.write(used, tables.IMAGES, (first[image_id] for image_id in sorted(chosen)))
    log.info("using %d of %d images", len(chosen), len(first))


def read_human_captions(files: list[Path], images: Path, captions: Path) -> None:
    """Reads COCO's caption annotations, train and val."""
    found = [
        caption
        for origin, file in zip(ORIGINS, files, strict=True)
        for caption in read_json(file, CaptionFile, f"captions_{origin}2014.json").annotations
    ]
    write_captions(found, "human", images, captions, files[0])


def import_captions(file: Path, images: Path, captions: Path) -> None:
    """Reads a model's captions from a file in COCO's result format."""
    write_captions(read_json(file, list[Caption]), "imported", images, captions, file)


def write_captions(found: list[Caption], source: str, images: Path, to: Path, file: Path) -> None:
    used = set(tables.read(images)["image_id"].to_pylist())
    rows = [
        {"image_id": row.image_id, "source": source, "caption": row.caption.strip()}
        for row in found
        if row.image_id in used
    ]
    if not rows:
        raise InputError(f"{file} has no caption for any image of this data")
    tables.write(to, tables.CAPTIONS, rows)
    log.info("%d of %d images have captions", len({row["image_id"] for row in rows}), len(used))
