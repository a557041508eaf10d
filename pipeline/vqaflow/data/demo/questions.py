"""Questions about a scene that have exactly one right answer.

A template's fields pick out items: "the {colour} {shape}" is those of one colour and one shape.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from random import Random

from vqaflow.data.demo.language import fill
from vqaflow.data.demo.scenes import COLOURS, PLACES, SHAPES, Scene

Fields = tuple[str, ...]
Words = tuple[str, ...]  # A value for each field.
Answers = dict[Words, str]  # Every way to fill a template that makes sense, with its answer.

_PER_SCENE = 5
_VALUES = {"colour": COLOURS, "shape": SHAPES, "place": PLACES}


@dataclass(frozen=True)
class Question:
    text: str
    answer: str


@dataclass(frozen=True)
class _Kind:
    weight: int
    answers: Callable[[Scene, Fields], Answers]
    templates: Sequence[str]


def _item_words(scene: Scene, fields: Fields) -> list[Words]:
    return [tuple(getattr(item, field) for field in fields) for item in scene.items]


def _attribute(asked: str, scene: Scene, fields: Fields) -> Answers:
    """One attribute of each item that the fields tell from all the others."""
    described = _item_words(scene, fields)
    return {
        words: getattr(item, asked)
        for words, item in zip(described, scene.items, strict=True)
        if described.count(words) == 1
    }


def _count(scene: Scene, fields: Fields) -> Answers:
    counts = Counter(_item_words(scene, fields))
    return {words: str(counts[words]) for words in product(*(_VALUES[f] for f in fields))}


def _presence(scene: Scene, fields: Fields) -> Answers:
    return {
        words: "no" if count == "0" else "yes" for words, count in _count(scene, fields).items()
    }


def _claim(scene: Scene, fields: Fields) -> Answers:
    """Whether the last field is true of the one item that the other fields pick out."""
    claimed = fields[-1]
    return {
        (*words, value): "yes" if value == truth else "no"
        for words, truth in _attribute(claimed, scene, fields[:-1]).items()
        for value in _VALUES[claimed]
    }


_COLOUR = (
    "What color is the {shape}?",
    "What is the color of the {shape}?",
    "What color is the {shape} in the {place}?",
    "What is the color of the {shape} in the {place}?",
    "What color is the object in the {place}?",
)
_PLACE = (
    "Where is the {shape}?",
    "Where is the {colour} {shape}?",
    "Where is the {colour} object?",
    "Where can you see the {colour} {shape}?",
)
_SHAPE = (
    "What is in the {place}?",
    "What shape is in the {place}?",
    "What shape is the {colour} object?",
    "What is the {colour} object in the {place}?",
)
_COUNT = (
    "How many {shape}s are there?",
    "How many {shape}s are in the picture?",
    "How many {shape}s can you see?",
    "How many {shape}s are in the {place}?",
    "How many objects are in the {place}?",
    "How many {colour} objects are there?",
)
_PRESENCE = (
    "Is there a {shape}?",
    "Is there a {colour} {shape}?",
    "Is there a {shape} in the {place}?",
    "Are there any {shape}s in the picture?",
    "Can you see a {colour} object?",
)
_CLAIM = (
    "Is the {shape} {colour}?",
    "Is the {shape} in the {place}?",
    "Is the {colour} {shape} in the {place}?",
    "Is the {colour} object a {shape}?",
)
_KINDS = (
    _Kind(21, partial(_attribute, "colour"), _COLOUR),
    _Kind(15, partial(_attribute, "place"), _PLACE),
    _Kind(16, partial(_attribute, "shape"), _SHAPE),
    _Kind(19, _count, _COUNT),
    _Kind(16, _presence, _PRESENCE),
    _Kind(13, _claim, _CLAIM),
)


def ask(scene: Scene, rng: Random) -> list[Question]:
    """Draw questions of mixed kinds, no two of which are rewordings of each other."""
    questions: dict[tuple[_Kind, Words], Question] = {}
    while len(questions) < _PER_SCENE:
        [kind] = rng.choices(_KINDS, [kind.weight for kind in _KINDS])
        for template in rng.sample(kind.templates, len(kind.templates)):
            fields = tuple(re.findall(r"{(\w+)}", template))
            if answers := kind.answers(scene, fields):
                words = _balanced_choice(answers, rng)
                text = fill(template, **dict(zip(fields, words, strict=True)))
                questions[kind, words] = Question(text, answers[words])
                break
    return list(questions.values())


def _balanced_choice(answers: Answers, rng: Random) -> Words:
    """Choose the answer first, since most ways to fill a template give "no" or "0"."""
    by_answer = defaultdict(list)
    for words, answer in answers.items():
        by_answer[answer].append(words)
    return rng.choice(rng.choice(list(by_answer.values())))
