"""A question about an image, with its answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from vqaflow.data.own.image_index import decode_member_name


@dataclass(frozen=True, slots=True)
class Pair:
    question_id: int | str
    image: str  # its path within the folder or zip
    question: str
    answer: str
    confidence: float | None
    file: Mapping[str, Any]  # the image's row of the images table
    # Set only in an export that includes human labels.
    answers: tuple[str, ...] = ()  # every reference, of which `answer` is the most frequent
    split: str | None = None  # train, development or validation
    source: str | None = None  # human or pseudo

    @classmethod
    def about(
        cls,
        file: Mapping[str, Any],
        number: int | str,
        question: str,
        answer: str,
        sure: float | None,
    ) -> Self:
        rounded = None if sure is None else round(sure, 4)
        return cls(number, decode_member_name(file["member"]), question, answer, rounded, file)
