"""Questions that a trained model is to answer."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from vqaflow.data.checksums import hash_members
from vqaflow.data.embedded_images import get_archive
from vqaflow.data.own.image_collection import ImageCollection, ImageRow, make_image_row
from vqaflow.data.own.image_resolver import ImageResolver
from vqaflow.data.own.image_scan import find_damaged_images
from vqaflow.data.own.inputs import list_image_locations
from vqaflow.data.own.rows import Row, read_table
from vqaflow.errors import InputError
from vqaflow.settings.sections import TableSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prompts:
    """Each list has an entry for each question."""

    ids: list[int | str]
    images: list[ImageRow]
    questions: list[str]


def read_prompts(file: Path, images: Path | None, settings: TableSettings) -> Prompts:
    """Reads only the images that the table names. `images` can be None if it has them inside."""
    table = read_table(file, ("image", "question"), settings, optional=["question_id"])
    collection = ImageCollection(*list_image_locations(images, [file], settings), table=settings)
    resolver = ImageResolver(collection.get_unhashed_rows(), settings)
    resolved = _add_checksums(resolver.resolve(table))
    damaged = find_damaged_images(list(resolved.values()))
    for row in table.rows:
        if row.image in resolved and (reason := damaged.get(resolved[row.image]["image_id"])):
            resolver.reject(row, reason)
            del resolved[row.image]
    for note in (*table.notes, *resolver.check()):
        log.warning("%s", note)
    pairs = zip(get_question_ids(table.rows), table.rows, strict=True)
    if not (kept := [(question_id, row) for question_id, row in pairs if row.image in resolved]):
        raise InputError(f"No question in {file} has a readable image")
    return Prompts(
        [question_id for question_id, _ in kept],
        [resolved[row.image] for _, row in kept],
        [row.question for _, row in kept],
    )


def get_question_ids(rows: list[Row]) -> list[int | str]:
    """Questions keep their ids if they have any, and are else numbered from 1."""
    if not any(row.question_id for row in rows):
        return [*range(1, len(rows) + 1)]
    for row in rows:
        if not row.question_id:
            raise InputError(f"There is no question_id in {row.location}, unlike in others")
    texts = [row.question_id for row in rows]
    are_integers = all(t.isdecimal() and len(t) < 19 and t == str(int(t)) for t in texts)
    return [int(text) if are_integers else text for text in texts]


def _add_checksums(images: dict[str, ImageRow]) -> dict[str, ImageRow]:
    members = defaultdict[str, set[str]](set)
    for row in images.values():
        members[row["location"]].add(row["member"])
    checksums = {path: hash_members(get_archive(Path(path)), m) for path, m in members.items()}
    return {
        name: row | make_image_row(Path(path), member, checksums[path][member])
        for name, row in images.items()
        for path, member in [(row["location"], row["member"])]
    }
