"""VQA v2's questions and annotations."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from vqaflow import tables
from vqaflow.data.files import read_json
from vqaflow.errors import InputError

# An accent is the same answer whether it was saved as one character or as two.
AnswerText = Annotated[
    str,
    Field(coerce_numbers_to_str=True),
    AfterValidator(lambda text: unicodedata.normalize("NFC", text)),
]


@dataclass(slots=True)
class Question:
    question_id: int
    image_id: int
    question: str


@dataclass(slots=True)
class Answer:
    answer: AnswerText


@dataclass(slots=True)
class Annotation:
    question_id: int
    question_type: str
    answer_type: str
    answers: Annotated[list[Answer], Field(min_length=1)]

    @property
    def references(self) -> list[str]:
        return [answer.answer for answer in self.answers]


@dataclass
class QuestionFile:
    questions: list[Question]


@dataclass
class AnnotationFile:
    annotations: Annotated[list[Annotation], Field(min_length=1)]


def read_annotations(file: Path) -> dict[int, Annotation]:
    annotations = read_json(file, AnnotationFile).annotations
    require_unique((annotation.question_id for annotation in annotations), file)
    return {annotation.question_id: annotation for annotation in annotations}


def require_unique(question_ids: Iterable[int], where: object) -> None:
    for question_id, count in Counter(question_ids).most_common(1):
        if count > 1:
            raise InputError(f"Question {question_id} occurs {count} times in {where}")


def read_questions(
    question_files: list[Path],
    annotation_files: list[Path],
    found_images: Path,
    used_images: Path,
    questions: Path,
) -> None:
    """Joins the questions about the images in use to their answers. None has a split yet."""
    found = set(tables.read(found_images)["image_id"].to_pylist())
    used = set(tables.read(used_images)["image_id"].to_pylist())
    rows = [
        row
        for files in zip(question_files, annotation_files, strict=True)
        for row in _joined(*files, found)
        if row["image_id"] in used
    ]
    require_unique((row["question_id"] for row in rows), " and ".join(map(str, question_files)))
    tables.write(questions, tables.QUESTIONS, sorted(rows, key=lambda row: row["question_id"]))


def read_test_questions(file: Path, images: Path, prompts: Path) -> None:
    """All of test2015, which the server wants for test-dev too. Their zip also has those alone."""
    found = set(tables.read(images)["image_id"].to_pylist())
    rows = list(map(asdict, _asked(file, found, "*_test2015_questions.json")))
    require_unique((row["question_id"] for row in rows), file)
    tables.write(prompts, tables.PROMPTS, rows)


def _asked(file: Path, images: set[int], name: str = "*.json") -> Iterator[Question]:
    for question in read_json(file, QuestionFile, name).questions:
        if question.image_id not in images:
            raise InputError(
                f"Question {question.question_id} in {file} is about image {question.image_id}, "
                "which is not among the images"
            )
        yield question


def _joined(file: Path, annotation_file: Path, images: set[int]) -> Iterator[dict[str, Any]]:
    annotations = read_annotations(annotation_file)
    for question in _asked(file, images):
        if not (annotation := annotations.get(question.question_id)):
            raise InputError(f"Question {question.question_id} has no answer in {annotation_file}")
        references = annotation.references
        yield {
            "question_id": question.question_id,
            "image_id": question.image_id,
            "question": question.question,
            "answers": references,
            "answer": max(references, key=references.count),
            "answer_type": annotation.answer_type,
            "question_type": annotation.question_type,
        }
