"""Keeps measurements from run to run."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from vqaflow import tables


def record(file: Path, schema: pa.Schema, row: dict[str, Any]) -> None:
    """Adds a row to a table, in place of any with the same text in its columns of text."""
    names = [field.name for field in schema if field.type == pa.string()]
    rows = [*(tables.read(file).to_pylist() if file.exists() else []), row]
    tables.write(file, schema, {tuple(map(row.get, names)): row for row in rows}.values())
