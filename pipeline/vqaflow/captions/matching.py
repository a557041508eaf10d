"""Matches questions, or generated pairs, with the captions of their images."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vqaflow import tables
from vqaflow.captions.similarity import Floats, Similarity
from vqaflow.errors import InputError
from vqaflow.progress import progress
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.english import penn_tags
from vqaflow.text.resources import stop_words
from vqaflow.text.tokens import tokenise
from vqaflow.text.vectors import look_up


@dataclass(frozen=True)
class Matches:
    """Every combination of a question and a caption about one image."""

    question: NDArray[np.int64]  # a row number, as is the next
    caption: NDArray[np.int64]
    question_similarity: Floats
    total_similarity: Floats  # NaN for questions that come without answers


def match(
    questions: pa.Table, captions: pa.Table, glove: Path | None, tokeniser: Tokeniser = "words"
) -> Matches:
    left, right = (
        pa.table({"image_id": table["image_id"], name: np.arange(len(table))})
        for name, table in (("question", questions), ("caption", captions))
    )
    joined = left.join(right, "image_id", join_type="inner", use_threads=False)
    question, caption = joined["question"].to_numpy(), joined["caption"].to_numpy()

    answered = "answer" in questions.column_names
    answers = questions["answer"].to_pylist() if answered else [""] * len(questions)
    similarity = Similarity(
        questions["question"].to_pylist() + answers,
        captions["caption"].to_pylist(),
        stop_words(),
        partial(look_up, glove=glove),
        tokeniser,
    )
    to_question, to_answer = (similarity(question + n, caption) for n in (0, len(questions)))
    return Matches(question, caption, to_question, (to_question + to_answer) / 2)


def tag_captions(captions: Path, tagged: Path, tokeniser: Tokeniser = "words") -> None:
    rows = with_tags(tables.read(captions).to_pylist(), tokeniser)
    tables.write(tagged, tables.TAGGED_CAPTIONS, rows)


def with_tags(rows: list[dict[str, Any]], tokeniser: Tokeniser) -> list[dict[str, Any]]:
    """Gives each word of the captions its Penn tag, and says whether it is a stop word."""
    sentences = [tokenise(row["caption"], tokeniser) for row in rows]
    for row, words, tags in zip(
        progress(rows, "captions tagged"), sentences, penn_tags(sentences), strict=True
    ):
        row["caption_words"] = [
            {"word": word, "tag": tag, "stop": word in stop_words()}
            for word, tag in zip(words, tags, strict=True)
        ]
    return [row for row in rows if row["caption_words"]]


def match_captions(
    questions: Path,
    tagged: Path,
    matched: Path,
    glove: Path | None = None,
    tokeniser: Tokeniser = "words",
) -> None:
    table = with_captions(tables.read(questions), tables.read(tagged), glove, tokeniser)
    if 0 < len(table) == table["caption"].null_count:
        raise InputError(
            f"No image of the {questions.stem} questions has a caption. Check captions.source."
        )
    tables.write(matched, table.schema, table)


def with_captions(
    table: pa.Table, captions: pa.Table, glove: Path | None, tokeniser: Tokeniser
) -> pa.Table:
    """Adds to each question the caption of its image that is most similar to it, if any."""
    found = match(table, captions, glove, tokeniser)
    order = np.lexsort((found.caption, -found.question_similarity, found.question))
    rows, first = np.unique(found.question[order], return_index=True)
    best = np.full(len(table), -1)
    best[rows] = order[first]

    columns = {
        "caption": captions["caption"].take(found.caption),
        "caption_words": captions["caption_words"].take(found.caption),
        "question_similarity": pa.array(found.question_similarity, from_pandas=True),
        "oracle_similarity": pa.array(found.total_similarity, from_pandas=True),
    }
    for name, values in columns.items():
        table = table.append_column(name, values.take(pa.array(best, mask=best < 0)))
    return table
