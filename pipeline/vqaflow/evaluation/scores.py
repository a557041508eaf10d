"""Scores predictions against human answers."""

from functools import cache
from pathlib import Path

import pyarrow as pa

from vqaflow import tables
from vqaflow.evaluation.metric import score
from vqaflow.evaluation.normalise import KEYS
from vqaflow.settings.sections import Matching


def score_predictions(
    predictions: list[Path], validation: Path, scored: Path, matching: Matching = "official"
) -> None:
    questions, key = tables.read(validation).to_pydict(), KEYS[matching]
    references = dict(zip(questions["question_id"], questions["answers"], strict=True))
    scored_once = cache(lambda question_id, answer: score(answer, references[question_id], key))

    def with_scores(table: pa.Table) -> pa.Table:
        scores = map(scored_once, table["question_id"].to_pylist(), table["answer"].to_pylist())
        return tables.with_column(table, "score", list(scores))

    tables.write_parts(scored, tables.PREDICTIONS, map(with_scores, map(tables.read, predictions)))
