"""Judges pseudo-labels on held-out labelled images, and hands over the model that did better."""

import shutil
from pathlib import Path

import numpy as np

from vqaflow import tables
from vqaflow.evaluation.bootstrap import resample
from vqaflow.evaluation.metric import score
from vqaflow.evaluation.normalise import KEYS
from vqaflow.settings.sections import Matching


def judge(
    taught: list[Path],
    plain: list[Path],
    labelled: Path,
    verdict: Path,
    method: str,
    versus: str,
    matching: Matching = "official",
) -> None:
    """`taught` and `plain` hold each fold's answers, with pseudo-labels and without."""
    labels = {row["question_id"]: row for row in tables.read(labelled).to_pylist()}
    ours, theirs = (
        {
            row["question_id"]: score(
                row["answer"], labels[row["question_id"]]["answers"], KEYS[matching]
            )
            for row in tables.read(*files).to_pylist()
        }
        for files in (taught, plain)
    )
    _, image_of = np.unique([labels[number]["image_id"] for number in ours], return_inverse=True)
    gains = np.bincount(image_of, [ours[number] - theirs[number] for number in ours]).astype(float)
    low, high = np.quantile(resample(gains[None, None], np.bincount(image_of)), [0.025, 0.975])
    difference = 100 * gains.sum() / len(ours)
    row = {
        "method": method,
        "versus": versus,
        "verdict": "helped" if low > 0 else "hurt" if high < 0 else "made no clear difference",
        "difference": round(difference, 2),
        "ci_low": round(low, 2),
        "ci_high": round(high, 2),
        "questions": len(ours),
        "folds": len(taught),
        "chosen": method if difference > 0 else versus,
    }
    tables.write(verdict, tables.VERDICT, [row])


def hand_over(verdicts: list[Path], models: list[Path], handed: Path) -> None:
    """Copies the folder of the first model, or of its rival if a verdict prefers that."""
    rows = [row for file in verdicts for row in tables.read(file).to_pylist()]
    chosen = models[any(row["chosen"] != row["method"] for row in rows)]
    shutil.copytree(chosen, handed, ignore=shutil.ignore_patterns(".*"))
