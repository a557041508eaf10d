"""From a user's files to the tables that all data leads to."""

import logging
from pathlib import Path

from vqaflow import tables
from vqaflow.data.coco import Caption, write_captions, write_images
from vqaflow.data.own.dataset import Dataset, read_captions
from vqaflow.data.own.findings import iter_findings
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.image_resolver import ImageResolver
from vqaflow.data.own.image_scan import load_scan
from vqaflow.data.own.inputs import read_labels
from vqaflow.settings.sections import TableSettings

log = logging.getLogger(__name__)


def list_images(
    locations: list[Path],
    found: Path,
    used: Path,
    max_images: int | None = None,
    exclude: tuple[int, ...] = (),
    image_column: str | None = None,
    ignore_files: tuple[str, ...] = (),
) -> None:
    """Independent of the labels, so that new labels need no new features.

    Damaged images are `found` but not `used`. `image_column` selects images inside Parquet.
    """
    table = TableSettings(image_column)
    rows = ImageCollection(*locations, table=table, ignore_files=ignore_files).get_rows("own")
    write_images(rows, found, used, max_images, (*exclude, *load_scan(rows).damaged))


def read_questions(
    label_files: list[Path],
    validation_files: list[Path],
    found_images: Path,
    used_images: Path,
    questions: Path,
    findings: Path,
    table: TableSettings,
    exclude: tuple[int, ...] = (),
) -> None:
    labels = read_labels(label_files, validation_files, table)
    dataset = Dataset(labels, tables.read(found_images).to_pylist(), table, exclude)
    used_ids = set(tables.read(used_images)["image_id"].to_pylist())
    tables.write(questions, tables.GROUPED_QUESTIONS, dataset.to_table(used_ids))
    lines = list(iter_findings(dataset))
    tables.write(findings, tables.FINDINGS, ({"finding": line} for line in lines))
    for line in lines:
        log.info("%s", line)


def read_human_captions(
    files: list[Path], found_images: Path, images: Path, captions: Path, table: TableSettings
) -> None:
    resolver = ImageResolver(tables.read(found_images).to_pylist(), table)
    pairs = read_captions(files[0], resolver, table)
    resolver.check()
    write_captions([Caption(*pair) for pair in pairs], "human", images, captions, files[0])
