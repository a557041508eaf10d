"""Filters by a score, and the random subset that they are compared with.

Filters drop no row: they set a score and `kept`.
"""

import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.captions.matching import match
from vqaflow.errors import InputError
from vqaflow.settings.sections import FilterSettings, Tokeniser

log = logging.getLogger(__name__)


def score_similarity(
    pairs: Path,
    captions: Path,
    scored: Path,
    glove: Path | None = None,
    tokeniser: Tokeniser = "words",
) -> None:
    """Gives each pair its total similarity to the caption of its image that fits it best."""
    table = tables.read(pairs)
    found = match(table, tables.read(captions), glove, tokeniser)
    if len(table) and not len(found.question):
        raise InputError("No pseudo-labelled image has a caption. Choose other filter.captions.")
    best = np.full(len(table), np.nan, np.float32)
    np.fmax.at(best, found.question, found.total_similarity)
    tables.write(scored, tables.PSEUDO_LABELS, tables.with_column(table, "similarity", best))


def keep_best(scored: Path, filtered: Path, by: str, settings: FilterSettings) -> None:
    """Keeps the share of the sound pairs of each answer type that is highest in the column `by`.

    One threshold for all would select by type, since captions rarely say "yes" or "2".
    """
    table = tables.read(scored)
    scores, floor = table[by].to_numpy(), settings.min_confidence if by == "confidence" else 0
    kept = np.zeros(len(table), bool)
    for name, rows in _sound_rows_by_type(table).items():
        # Ties are common among template questions, and must not favour the first images.
        rows = np.random.default_rng(0).permutation(rows)
        best = rows[np.argsort(-scores[rows], kind="stable")][: round(settings.keep * len(rows))]
        kept[best] = scores[best] >= floor
        log.info("%s: kept %d of %d", name, kept[rows].sum(), len(rows))
    tables.write(filtered, tables.PSEUDO_LABELS, tables.with_column(table, "kept", kept))


def keep_random(filtered: Path, control: Path, seed: int) -> None:
    """Keeps as many pairs of each answer type as the filter did, chosen at random."""
    table, rng = tables.read(filtered), np.random.default_rng(seed)
    kept = table["kept"].to_numpy().copy()
    for rows in _sound_rows_by_type(table).values():
        kept[rows] = rng.permutation(kept[rows])
    tables.write(control, tables.PSEUDO_LABELS, tables.with_column(table, "kept", kept))


def _sound_rows_by_type(table: pa.Table) -> dict[str, NDArray[np.int64]]:
    types, sound = table["answer_type"].to_numpy(), table["flaw"].is_null().to_numpy()
    return {name: np.flatnonzero(sound & (types == name)) for name in sorted(set(types))}
