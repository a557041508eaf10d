"""Pseudo-labels from dense captions (paper A, section 3.2)."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vqaflow import tables
from vqaflow.captions.rules import questions_from_captions
from vqaflow.captions.rules.thinning import thin
from vqaflow.data.splits import image_ids
from vqaflow.generation.pseudo_labels import Pair, pairs_per_image, write_pseudo_labels
from vqaflow.progress import progress
from vqaflow.settings.sections import Matching, ThinningSettings, Tokeniser

log = logging.getLogger(__name__)


def ask_about_captions(captions: Path, questions: Path) -> None:
    """Every question that the rules make. Dense captions repeat, so each is parsed once."""
    table = tables.read(captions)
    distinct = table["caption"].unique().to_pylist()
    asked = dict(
        zip(distinct, questions_from_captions(progress(distinct, "captions")), strict=True)
    )
    rows = (
        row | vars(question) for row in tables.each(table) for question in asked[row["caption"]]
    )
    tables.write(questions, tables.CAPTION_QUESTIONS, rows)


def label_from_captions(
    questions: Path,
    labelled: Path,
    splits: Path,
    pairs: Path,
    seed: int,
    per_image: float | None,
    thinning: ThinningSettings,
    tokeniser: Tokeniser = "words",
    matching: Matching = "official",
) -> None:
    """Gives each unlabelled image at most the generators' number of pairs."""
    rng, ids = np.random.default_rng(seed), image_ids(splits, "unlabelled").tolist()
    candidates = defaultdict(list)
    for pair in thinned_pairs(questions, ids, thinning, rng):
        candidates[pair.image_id].append(pair)

    limits = zip(ids, pairs_per_image(len(ids), labelled, per_image, rng), strict=True)
    chosen = (pair for image_id, limit in limits for pair in candidates[image_id][:limit])
    write_pseudo_labels(pairs, chosen, "densecap", seed, tokeniser, matching)


def thinned_pairs(
    questions: Path, ids: Sequence[int], thinning: ThinningSettings, rng: np.random.Generator
) -> list[Pair]:
    """The questions about the images `ids`, shuffled, with frequent answers thinned."""
    table = tables.read(questions)
    table = table.filter(np.isin(table["image_id"].to_numpy(), ids))
    survivors = table.filter(thin(table["answer"].to_pylist(), rng, thinning.free, thinning.decay))
    log.info("thinning leaves %d of %d questions", len(survivors), len(table))
    rows = survivors.take(rng.permutation(len(survivors))).to_pylist()
    return [Pair(row["image_id"], row["question"], row["answer"]) for row in rows]
