"""Questions from captions, after Ren, Kiros and Zemel (2015).

A caption is parsed, its common tagging errors are repaired, and it is read as noun phrases and
simple clauses. Each of the four kinds of question is then one rule over those.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from vqaflow.captions.rules.clauses import read_clauses
from vqaflow.captions.rules.colors import color_questions
from vqaflow.captions.rules.locations import location_questions
from vqaflow.captions.rules.numbers import number_questions
from vqaflow.captions.rules.objects import object_questions
from vqaflow.captions.rules.parser import parse
from vqaflow.captions.rules.phrases import read_nouns
from vqaflow.captions.rules.question import Question
from vqaflow.captions.rules.repairs import repair_tags

if TYPE_CHECKING:
    from spacy.tokens import Doc

__all__ = ["Question", "questions_from_captions"]

NEGATIONS = frozenset({"not", "n't", "never"})


def questions_from_captions(captions: Iterable[str]) -> Iterator[list[Question]]:
    """One list of questions for each caption, in order. Captions are read a batch at a time."""
    return map(_questions, parse(captions))


def _questions(doc: Doc) -> list[Question]:
    if any(token.text in NEGATIONS for token in doc):
        return []
    repair_tags(doc)
    nouns, clauses = read_nouns(doc), read_clauses(doc)
    questions = dict.fromkeys(
        [
            *object_questions(clauses),
            *number_questions(nouns, clauses),
            *color_questions(nouns),
            *location_questions(clauses),
        ]
    )
    # "A red bus passes a blue bus" gives one question two answers, and neither is the answer.
    asked = [question.question for question in questions]
    return [question for question in questions if asked.count(question.question) == 1]
