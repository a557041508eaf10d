"""Scores a file of answers against VQA annotations or a user's table."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from statistics import mode
from typing import Any

from vqaflow.data.files import read_json, stream_json
from vqaflow.data.own.rows import Row, Table, read_table
from vqaflow.data.vqa import AnswerText, read_annotations, require_unique
from vqaflow.errors import InputError
from vqaflow.evaluation.answer_join import join_answers
from vqaflow.evaluation.metric import answer_type, question_type, score
from vqaflow.evaluation.normalise import KEYS, Key, literal
from vqaflow.settings.sections import Matching, TableSettings

log = logging.getLogger(__name__)

_VQA_ANNOTATION_KEYS = {"question_id", "question_type", "answer_type", "answers"}
_TABLE_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
_DEFAULT_SETTINGS = TableSettings()


@dataclass(slots=True)
class Result:
    question_id: int
    answer: AnswerText


@dataclass(frozen=True, slots=True)
class _QuestionScore:
    value: float
    answer_type: str
    question_type: str


def score_files(
    truth_file: Path,
    result_file: Path,
    matching: Matching | None = None,
    settings: TableSettings = _DEFAULT_SETTINGS,
) -> dict[str, Any]:
    """The official evaluator's summary of `result_file`, which must answer every question.

    `matching` defaults to official for VQA annotations, and to literal for any other table.
    `settings` applies to `truth_file`.
    """
    if _is_vqa_annotation_file(truth_file):
        return _summarise(_score_annotations(truth_file, result_file, KEYS[matching or "official"]))
    truth, results = _read_answers(truth_file, settings), _read_answers(result_file)
    return _summarise(_score_table(truth, results, KEYS[matching or "literal"]))


def _is_vqa_annotation_file(file: Path) -> bool:
    if file.suffix == ".zip":
        return True
    with suppress(InputError):  # not JSON, which the table reader then handles
        for annotation in stream_json(file, dict, "annotations"):
            return annotation.keys() >= _VQA_ANNOTATION_KEYS
    return False


def _read_answers(file: Path, settings: TableSettings = _DEFAULT_SETTINGS) -> Table:
    table = read_table(file, ["answer"], settings, ["image", "question", "question_id"])
    for note in table.notes:
        log.warning("%s", note)
    return table


def _get_predicted_answer(row: Row) -> str:
    if len(set(row.answers)) != 1:
        raise InputError(f"{row.location} has {len(row.answers)} answers, and must have one")
    return row.answers[0]


def _score_table(truth: Table, results: Table, key: Key) -> Iterator[_QuestionScore]:
    for reference, prediction in join_answers(truth, results):
        value = score(_get_predicted_answer(prediction), reference.answers, key)
        most_frequent = mode(map(literal, reference.answers))
        yield _QuestionScore(
            value, answer_type(most_frequent, literal), question_type(reference.question)
        )


def _read_results(file: Path) -> list[Result]:
    """JSON is read verbatim, as by the official evaluator: the table reader normalises spaces."""
    if file.suffix.lower() not in _TABLE_EXTENSIONS:
        return read_json(file, list[Result])
    results = []
    for row in _read_answers(file).rows:
        if not row.question_id.isdecimal():
            raise InputError(f"{row.location} needs an integer question_id, as in the annotations")
        results.append(Result(int(row.question_id), _get_predicted_answer(row)))
    return results


def _score_annotations(truth_file: Path, result_file: Path, key: Key) -> Iterator[_QuestionScore]:
    annotations, results = read_annotations(truth_file), _read_results(result_file)
    require_unique((result.question_id for result in results), result_file)
    answers = {result.question_id: result.answer for result in results}
    for ids, problem in (
        (annotations.keys() - answers.keys(), "has no answer to"),
        (answers.keys() - annotations.keys(), "answers an unknown"),
    ):
        if ids:
            raise InputError(f"{result_file} {problem} question {min(ids)} ({len(ids)} in all)")
    for question_id, annotation in annotations.items():
        value = score(answers[question_id], annotation.references, key)
        yield _QuestionScore(value, annotation.answer_type, annotation.question_type)


def _summarise(scores: Iterable[_QuestionScore]) -> dict[str, Any]:
    overall, by_answer, by_question = [], defaultdict(list), defaultdict(list)
    for entry in scores:
        overall.append(entry.value)
        by_answer[entry.answer_type].append(entry.value)
        by_question[entry.question_type].append(entry.value)
    return {
        "overall": _compute_percentage(overall),
        "perAnswerType": {name: _compute_percentage(v) for name, v in by_answer.items()},
        "perQuestionType": {name: _compute_percentage(v) for name, v in by_question.items()},
    }


def _compute_percentage(scores: list[float]) -> float:
    # Sequential addition, as in the official evaluator. sum() can differ in the last digit.
    return round(100 * reduce(add, scores) / len(scores), 2)
