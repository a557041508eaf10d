"""What every pseudo-label source shares: how many pairs it writes, and how they are marked."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.evaluation.metric import answer_type
from vqaflow.evaluation.normalise import KEYS
from vqaflow.settings.sections import Matching, Tokeniser
from vqaflow.text.tokens import tokenise

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Pair:
    image_id: int
    question: str
    answer: str
    well_formed: bool = True
    guesses: dict[str, float] | None = None  # answers with their probabilities


def pairs_per_image(
    images: int, labelled: Path, mean: float | None, rng: np.random.Generator
) -> NDArray[np.int64]:
    """A number of pairs for each image. By default they average what labelled images have."""
    if mean is None:
        ids = tables.read(labelled)["image_id"]
        mean = len(ids) / len(ids.unique())
    return int(mean) + (rng.random(images) < mean % 1).astype(np.int64)


def write_pseudo_labels(
    path: Path,
    pairs: Iterable[Pair],
    source: str,
    seed: int,
    tokeniser: Tokeniser = "words",
    matching: Matching = "official",
) -> None:
    """Writes every pair, marking the malformed ones and the repeats on one image as not kept."""
    seen, flaws = set(), Counter[str | None]()

    def row(pair: Pair) -> dict[str, Any]:
        tokens = tokenise(pair.question, tokeniser)
        key = " ".join([str(pair.image_id), *tokens, "\n", KEYS[matching](pair.answer)])
        flaw = "malformed" if not pair.well_formed else "duplicate" if key in seen else None
        flaws[flaw] += 1
        if pair.well_formed:
            seen.add(key)
        return {
            "source": source,
            "seed": seed,
            "image_id": pair.image_id,
            "question": pair.question,
            "answer": pair.answer,
            "answer_type": answer_type(pair.answer, KEYS[matching]),
            "guesses": pair.guesses,
            "flaw": flaw,
            "kept": flaw is None,
        }

    tables.write(path, tables.PSEUDO_LABELS, map(row, pairs))
    log.info(
        "%d pairs: %d malformed, %d duplicate",
        flaws.total(),
        flaws["malformed"],
        flaws["duplicate"],
    )
