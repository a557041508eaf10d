"""The diversity of each pseudo-label source's questions."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from vqaflow import tables
from vqaflow.evaluation.diversity import novel_share, self_bleu, unique_ngrams
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.tokens import tokenise

SAMPLE = 5000


def measure_diversity(
    pairs: list[Path], labelled: Path, diversity: Path, tokeniser: Tokeniser = "words"
) -> None:
    """Counts and self-BLEU grow with volume, so every source is cut to one random sample size."""
    known = _questions(tables.read(labelled), tokeniser)
    read = (tables.read(file, columns=["source", "seed", "question", "flaw"]) for file in pairs)
    sound = [table.filter(table["flaw"].is_null()) for table in read]
    sound = [table for table in sound if len(table)]
    size = min([SAMPLE, *map(len, sound)])
    rows = []
    for table in sound:
        indices = np.random.default_rng(0).permutation(len(table))[:size]
        sample = _questions(table.take(indices), tokeniser)
        rows.append(
            {
                "source": table["source"][0].as_py(),
                "seed": table["seed"][0].as_py(),
                "questions": size,
                "novel_questions": novel_share(sample, known),
                "unique_ngrams": unique_ngrams(sample),
                "self_bleu": self_bleu(sample),
            }
        )
    tables.write(diversity, tables.DIVERSITY, rows)


def _questions(table: pa.Table, tokeniser: Tokeniser) -> list[tuple[str, ...]]:
    return [tuple(tokenise(question, tokeniser)) for question in table["question"].to_pylist()]
