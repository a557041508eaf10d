"""Writes pairs as CSV, JSON, JSON Lines or Parquet.

JSON is written in ASCII, since many programs open it in the locale's encoding.
"""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vqaflow.atomic import writing
from vqaflow.data.images import ImageFiles, decoding
from vqaflow.data.pixels import convert_to_pillow_format
from vqaflow.errors import InputError
from vqaflow.evaluation.formats import as_csv
from vqaflow.exporting import Format
from vqaflow.exporting.layouts import (
    COLUMNS,
    build_conversations,
    build_messages,
    build_record,
    build_vqa_file,
)
from vqaflow.exporting.pair import Pair

log = logging.getLogger(__name__)

Writer = Callable[[Path, Sequence[Pair]], object]

ROW_GROUP_BYTES = 64 * 10**6
_DATASET_TYPES = {
    "question_id": pa.int64(),
    "image": pa.struct({"bytes": pa.binary(), "path": pa.string()}),
    "confidence": pa.float64(),
    "answers": pa.list_(pa.string()),
}  # other columns are strings


def writer_for(
    file: Path, form: Format | None, with_images: bool = True, force: bool = False
) -> Callable[[Sequence[Pair]], None]:
    """Selects the format before any work is done. `force` permits replacing an existing file."""
    extension = file.suffix.lower().removeprefix(".")
    write_messages = _write_json_array if extension == "json" else _write_json_lines
    writers: dict[str, Writer] = {
        "csv": _write_csv,
        "json": lambda draft, pairs: _write_json_array(draft, map(build_record, pairs)),
        "jsonl": lambda draft, pairs: _write_json_lines(draft, map(build_record, pairs)),
        "parquet": _write_dataset if with_images else _write_parquet,
        "vqa": lambda draft, pairs: _write_json_lines(draft, [build_vqa_file(pairs)]),
        "llava": lambda draft, pairs: _write_json_array(draft, build_conversations(pairs)),
        "messages": lambda draft, pairs: write_messages(draft, map(build_messages, pairs)),
    }
    if not (writer := writers.get(form or extension)):
        raise InputError(f"{file} should end in .csv, .json, .jsonl or .parquet, or give --format")

    def write_pairs(pairs: Sequence[Pair]) -> None:
        with writing(file, force=force) as draft:
            writer(draft, pairs)
        log.info("wrote %d pairs to %s", len(pairs), file)

    return write_pairs


def _write_json_lines(file: Path, values: Iterable[Any]) -> None:
    with file.open("w", encoding="ascii") as stream:
        stream.writelines(json.dumps(value) + "\n" for value in values)


def _write_json_array(file: Path, values: Iterable[Any]) -> None:
    _write_json_lines(file, [list(values)])


def _get_columns(pairs: Sequence[Pair]) -> Sequence[str]:
    return list(build_record(pairs[0])) if pairs else COLUMNS


def _write_csv(file: Path, pairs: Sequence[Pair]) -> None:
    def format_cell(value: Any) -> Any:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, tuple) else value

    rows = [list(map(format_cell, build_record(pair).values())) for pair in pairs]
    file.write_text(as_csv(_get_columns(pairs), rows) + "\n", "utf-8")


def _write_parquet(file: Path, pairs: Sequence[Pair]) -> None:
    pq.write_table(pa.Table.from_pylist(list(map(build_record, pairs))), file)


def _write_dataset(file: Path, pairs: Sequence[Pair]) -> None:
    """With embedded images. Parquet's dictionary stores each once for all its questions."""
    fields = [(column, _DATASET_TYPES.get(column, pa.string())) for column in _get_columns(pairs)]
    features = {"info": {"features": {"image": {"_type": "Image"}}}}
    schema = pa.schema(fields, {"huggingface": json.dumps(features)})
    with pq.ParquetWriter(file, schema, dictionary_pagesize_limit=ROW_GROUP_BYTES) as writer:
        for rows in _iter_row_groups(pairs):
            writer.write_table(pa.Table.from_pylist(rows, schema))


def _iter_row_groups(pairs: Sequence[Pair]) -> Iterator[list[dict[str, Any]]]:
    """Records with image bytes. A DICOM file's header, which names the patient, is not copied."""
    rows, byte_count, current_file, data = [], 0, None, b""
    with ImageFiles(pair.file for pair in pairs) as files:
        for pair in pairs:
            if pair.file != current_file:
                with decoding(pair.file):
                    current_file, data = pair.file, convert_to_pillow_format(files.read(pair.file))
            rows.append(build_record(pair) | {"image": {"bytes": data, "path": pair.image}})
            if (byte_count := byte_count + len(data)) >= ROW_GROUP_BYTES:
                yield rows
                rows, byte_count = [], 0
    if rows:
        yield rows
