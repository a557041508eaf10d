"""Detects corrupt, reordered or replaced files in a model directory, without importing torch."""

import json
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from vqaflow import tables
from vqaflow.data.checksums import sha256
from vqaflow.errors import InputError, reading
from vqaflow.text.vocabulary import SPECIALS

# The question bank, which users may delete before they share a model.
OPTIONAL_FILES = ("questions.parquet", "looks.safetensors")
# Weight matrices are initialised at random, so none has this many consecutive zeros.
ZERO_BLOCK_SIZE = 16
_READ_ERRORS = (SafetensorError, KeyError, TypeError, ValueError)


def compute_checksums(directory: Path) -> dict[str, str]:
    """The SHA-256 of each file by relative path, except hidden files, which copies omit."""
    paths = sorted(file.relative_to(directory) for file in directory.rglob("*") if file.is_file())
    return {
        path.as_posix(): sha256(directory / path)
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }


def verify_checksums(directory: Path, checksums: Mapping[str, str]) -> None:
    for name, expected in checksums.items():
        if (file := directory / name).exists() or name not in OPTIONAL_FILES:
            _require(sha256(file) == expected, file, "its checksum differs from that in model.json")


def verify_content(directory: Path, has_captioner: bool, has_caption_vocabulary: bool) -> None:
    """For format 1, which has no checksums: checks the invariants that training guarantees."""
    arguments = _verify_weights(directory / "model.safetensors")
    _verify_entries(directory / "answers.parquet", "answer", arguments["answers"])
    # A caption vocabulary has the captions' tokens, followed by those of the questions.
    section_count = 2 if has_caption_vocabulary else 1
    _verify_entries(
        directory / "vocabulary.parquet", "token", arguments["vocabulary_size"], section_count
    )
    if has_captioner:
        size = _verify_weights(directory / "captioner/model.safetensors")["vocabulary_size"]
        _verify_entries(directory / "captioner/vocabulary.parquet", "token", size)
    for file in directory.rglob("*.safetensors"):
        with reading(file, *_READ_ERRORS):
            safe_open(file, "numpy")  # compares the header with the file size
    if (questions := directory / "questions.parquet").exists():
        with reading(questions, *_READ_ERRORS):
            tables.read(questions)


def _verify_weights(file: Path) -> dict[str, Any]:
    """Returns the stored constructor arguments."""
    with reading(file, *_READ_ERRORS), safe_open(file, "numpy") as content:
        for name in content.keys():  # noqa: SIM118
            values = content.get_tensor(name)
            _require(np.isfinite(values).all(), file, f"{name} has values that are not finite")
            if name == "embedding.weight":  # a token without a word vector has a row of zeros
                _require(values.any(), file, f"{name} is zeroed")
            elif values.ndim > 1:
                size = values.size // ZERO_BLOCK_SIZE * ZERO_BLOCK_SIZE
                blocks = values.ravel()[:size].reshape(-1, ZERO_BLOCK_SIZE)
                _require(blocks.any(1).all(), file, f"{name} is zeroed, at least in part")
        return json.loads(content.metadata()["vqaflow"])["arguments"]


def _verify_entries(file: Path, column: str, row_count: int, section_count: int = 1) -> None:
    """Counted entries form `section_count` sections, each sorted by falling count and by text."""
    with reading(file, *_READ_ERRORS):
        table = tables.read(file)
        ids, entries, counts = (table[name].to_pylist() for name in ("id", column, "count"))
        keys = [(-count, entry) for count, entry in zip(counts, entries, strict=True) if count]
        inversion_count = sum(first >= second for first, second in pairwise(keys))
    _require(len(ids) == row_count, file, f"it has {len(ids)} rows, and the weights {row_count}")
    is_ordered = ids == list(range(row_count)) and inversion_count < section_count
    has_specials = column != "token" or tuple(entries[: len(SPECIALS)]) == SPECIALS
    _require(is_ordered and has_specials, file, "its rows are out of order")


def _require(condition: object, file: Path, reason: str) -> None:
    if not condition:
        raise InputError(f"{file} is corrupt or from another model: {reason}. Restore the file.")
