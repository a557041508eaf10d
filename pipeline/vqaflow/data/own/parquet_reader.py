"""Reads a user's Parquet file in bounded memory.

Run-length and dictionary encoding let a file of kilobytes expand to terabytes, so sizes are
checked before values are materialised.
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from vqaflow.data.embedded_images import list_image_columns, read_member_index
from vqaflow.data.own.columns import ColumnMatcher, Role
from vqaflow.data.own.records import PREVIEW_COUNT, Record, Records, require_size

MAX_VALUES = 10**7  # cells and list items in the selected columns
_BATCH_ROWS = 4096


def iter_parquet_records(file: Path, matcher: ColumnMatcher) -> Iterator[Records]:
    schema = pq.read_schema(file)
    selected = matcher.find_all(schema.names) | {
        field.name for field in schema if matcher.find("question", _list_item_fields(field.type))
    }
    columns: dict[Role, list[str]] = {}
    if image_column := find_embedded_column(file, matcher):
        columns["image"] = [image_column]
        selected.add(image_column)
    records = _name_class_labels(_iter_records(file, sorted(selected)), schema)
    if image_column:
        records = _name_embedded_images(records, file, image_column)
    preview = list(islice(records, PREVIEW_COUNT))
    items = ((f"row {number}", record) for number, record in enumerate(chain(preview, records), 1))
    yield Records(schema.names, items, preview, columns)


def find_embedded_column(file: Path, matcher: ColumnMatcher) -> str | None:
    """The column that holds the images themselves, unless the settings name another."""
    columns = list_image_columns(file)
    found = matcher.find("image", columns)
    if not (found or matcher.get_configured("image")):
        found = [c for c in columns if len(columns) == 1 and re.search("(?i)im(a?g)|pic|photo", c)]
    return next(iter(found), None)


def _name_embedded_images(records: Iterator[Record], file: Path, column: str) -> Iterator[Record]:
    """A cell without bytes keeps its path, which names a file outside the table."""
    for record, members in zip(records, read_member_index(file)[column], strict=True):
        yield record | {column: members} if members else record


def _name_class_labels(records: Iterator[Record], schema: pa.Schema) -> Iterator[Record]:
    """Hugging Face stores a ClassLabel as an index into names in the metadata, or as -1."""
    metadata = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = metadata.get("info", {}).get("features", {})

    def decode(value: Any, feature: Any) -> Any:
        if isinstance(value, list) and isinstance(feature, list | dict):
            item = feature[0] if isinstance(feature, list) else feature.get("feature")
            return [decode(each, item) for each in value]
        if isinstance(value, dict) and isinstance(feature, dict):
            fields = feature.get("feature", feature)
            return {key: decode(each, fields.get(key)) for key, each in value.items()}
        if isinstance(value, int) and isinstance(feature, dict) and "names" in feature:
            if value >= len(feature["names"]):
                return ValueError(f"the class label {value}, which has no name")
            return feature["names"][value] if value >= 0 else None
        return value

    labelled = {key: f for key, f in features.items() if "ClassLabel" in json.dumps(f)}
    for record in records:
        yield record | {key: decode(record.get(key), f) for key, f in labelled.items()}


def _list_item_fields(kind: pa.DataType) -> list[str]:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    is_nested = is_list and pa.types.is_struct(kind.value_type)
    return [field.name for field in kind.value_type] if is_nested else []


def _iter_records(file: Path, names: list[str]) -> Iterator[Record]:
    metadata = pq.read_metadata(file)
    leaves = _select_leaves(metadata.schema, names)
    chunks = [
        metadata.row_group(group).column(leaf)
        for group in range(metadata.num_row_groups)
        for leaf in leaves
    ]
    if (value_count := sum(chunk.num_values for chunk in chunks)) > MAX_VALUES:
        raise ValueError(f"it holds {value_count:,} values, and the limit is {MAX_VALUES:,}")
    require_size(sum(chunk.total_uncompressed_size for chunk in chunks))

    # Arrow cannot read delta-encoded strings as a dictionary.
    delta_encoded = {c.path_in_schema for c in chunks if "DELTA" in " ".join(c.encodings)}
    paths = list(leaves.values())
    dictionaries = [path for path in paths if path not in delta_encoded]
    byte_count = 0
    with pq.ParquetFile(file, read_dictionary=dictionaries) as table:
        for batch in table.iter_batches(_BATCH_ROWS, columns=paths):
            byte_count += sum(map(_count_expanded_bytes, batch.columns))
            require_size(byte_count)
            columns = dict(zip(batch.schema.names, map(_to_python, batch.columns), strict=True))
            for index in range(len(batch)):
                yield {name: values[index] for name, values in columns.items()}


def _select_leaves(schema: pq.ParquetSchema, names: list[str]) -> dict[int, str]:
    """The index and path of each leaf column to read, which excludes binary data."""
    prefixes = tuple(f"{name}." for name in names)
    leaves = {index: schema.column(index) for index in range(len(schema))}
    return {
        index: leaf.path
        for index, leaf in leaves.items()
        if f"{leaf.path}.".startswith(prefixes)
        and (leaf.physical_type, leaf.logical_type.type) != ("BYTE_ARRAY", "NONE")
    }


def _count_expanded_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_count_expanded_bytes, array.flatten()))
    if pa.types.is_nested(array.type):
        return _count_expanded_bytes(array.values)
    return array.nbytes


def _to_python(column: pa.Array) -> list[Any]:
    if column.type == pa.float32():  # through its shortest text, or 0.1 would grow digits
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()
