"""What the rules produce."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["object", "number", "color", "location"]


@dataclass(frozen=True)
class Question:
    """A question in lower case with no question mark, and its answer. Numbers are in digits."""

    kind: Kind
    question: str
    answer: str


def join(*parts: object) -> str:
    """The parts that are not empty, with a space between them."""
    return " ".join(str(part) for part in parts if part)
