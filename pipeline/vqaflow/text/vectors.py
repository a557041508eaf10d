"""Pretrained word vectors, from spaCy's large model or a GloVe text file."""

import logging
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.errors import InputError, reading
from vqaflow.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)


def look_up(words: Sequence[str], glove: Path | None = None) -> NDArray[np.float32]:
    """[words, width], with zeros for the words that have no vector."""
    return _from_glove(words, glove) if glove else _from_spacy(words)


def _from_spacy(words: Sequence[str]) -> NDArray[np.float32]:
    index, matrix = _open_spacy_vectors()
    rows = np.asarray(index.find(keys=words), dtype=np.int64)
    return np.where(rows[:, None] >= 0, matrix[rows], 0)


@cache
def _open_spacy_vectors() -> tuple[Any, NDArray[np.float32]]:
    """The index from words to rows, and a memory map of the 400 MB matrix."""
    # Imported here, so that training needs neither.
    from spacy.vectors import Vectors

    from vqaflow.text.resources import spacy_model

    directory = spacy_model() / "vocab"
    index = Vectors().from_disk(directory, exclude=["strings", "vectors"])
    return index, np.load(directory / "vectors", mmap_mode="r")


def _from_glove(words: Sequence[str], file: Path) -> NDArray[np.float32]:
    rows = {word: row for row, word in enumerate(words)}
    with reading(file), file.open(encoding="utf-8-sig") as lines:
        width = len(lines.readline().split()) - 1
        if width < 2:
            raise InputError(f"{file} does not start with a word and its vector, as GloVe files do")
        lines.seek(0)
        vectors = np.zeros((len(words), width), np.float32)
        for number, line in enumerate(lines, 1):
            if line.partition(" ")[0] in rows:
                word, *values = line.rstrip().rsplit(" ", width)  # some tokens contain spaces
                if len(values) != width:
                    raise InputError(f"Line {number} of {file} does not have {width} numbers")
                if word in rows:
                    with reading(f"line {number} of {file}", ValueError):
                        vectors[rows[word]] = values
    return vectors


def embed_vocabulary(vocabulary: Path, word_vectors: Path, glove: Path | None = None) -> None:
    words = Vocabulary.read(vocabulary)
    vectors = look_up(words.tokens, glove)
    has_vector = vectors.any(1)
    if not has_vector.any():
        raise InputError(f"No word of the vocabulary has a vector in {glove or 'the spaCy model'}")
    if words.tokeniser != "words":
        # The papers leave these rows at zero, where a frozen embedding cannot tell them apart.
        is_counted = tables.read(vocabulary)["count"].to_numpy() > 0
        deviation = vectors[has_vector].std()
        for row in np.flatnonzero(is_counted & ~has_vector).tolist():
            rng = np.random.default_rng(zlib.crc32(words.tokens[row].encode()))
            vectors[row] = rng.normal(0, deviation, vectors.shape[1])
    table = pa.table({"id": np.arange(len(vectors)), "vector": list(vectors)})
    tables.write(word_vectors, tables.WORD_VECTORS, table)
    log.info("%d of %d tokens have a pretrained vector", has_vector.sum(), len(vectors))


def read_word_vectors(path: Path) -> NDArray[np.float32]:
    """[tokens, width], in the vocabulary's order."""
    return np.stack(tables.read(path)["vector"].to_numpy())
