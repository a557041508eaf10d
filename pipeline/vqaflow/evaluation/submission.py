"""Answers for VQA's evaluation server."""

import json
from pathlib import Path

from vqaflow import tables


def write_submission(predictions: Path, submission: Path) -> None:
    answers = tables.read(predictions, columns=["question_id", "answer"])
    submission.write_text(json.dumps(answers.to_pylist()))
