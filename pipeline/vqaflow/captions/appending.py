"""MCAN-Cap's text: a question, then its image's caption where the two are similar enough."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.settings.experiments import CaptionUse
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.tokens import detokenise, tokenise


def selected(questions: pa.Table, use: CaptionUse) -> NDArray[np.bool_]:
    """Which of the questions, matched with their captions, get them."""
    if use.threshold is None:
        return questions["caption"].is_valid().to_numpy()
    column = {"question": "question_similarity", "total": "oracle_similarity"}[use.similarity]
    return questions[column].to_numpy() >= np.float32(use.threshold)


def appended(
    questions: pa.Table, use: CaptionUse | None, tokeniser: Tokeniser = "words"
) -> list[str | None]:
    """The words that follow each question, as far as they fit. None where there are none."""
    if use is None:
        return [None] * len(questions)

    def fitting(question: str, words: list[dict[str, str]]) -> str | None:
        wanted = [
            word["word"]
            for word in words
            if (use.stop_words or not word["stop"])
            and (not use.tags or word["tag"][:1] in use.tags)
        ]
        remaining_count = max(0, use.max_tokens - len(tokenise(question, tokeniser)))
        return detokenise(wanted[:remaining_count]) or None

    columns = (tables.each(questions[name]) for name in ("question", "caption_words"))
    return [
        fitting(question, words) if chosen else None
        for chosen, question, words in zip(selected(questions, use), *columns, strict=True)
    ]
