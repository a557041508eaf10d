"""Checks any question and answer against a scene, however the question is worded."""

import re
from collections.abc import Sequence, Set

from vqaflow.data.demo.scenes import COLOURS, PLACES, SHAPES
from vqaflow.evaluation.normalise import normalise

_KINDS = (COLOURS, SHAPES, PLACES)
_WORD = re.compile(rf"\b({'|'.join(word for kind in _KINDS for word in kind)})(?:e?s)?\b")
_ASKS_FOR = {
    "what (is the )?colou?r": COLOURS,
    "what shape": SHAPES,
    "where": PLACES,
    "what": (*SHAPES, *PLACES),
}


def is_true(question: str, answer: str, items: Sequence[Set[str]]) -> bool | None:
    """Whether the answer is true of `items`, each a shape, a colour and a place.

    A question picks out the items that have all the words that it names, and an answer is true if
    it describes one of them. None is for a question that cannot be read that way.
    """
    question, answer = question.lower(), normalise(answer)
    named = set(_WORD.findall(question))
    if any(len(named.intersection(kind)) > 1 for kind in _KINDS):
        return None
    meant = [item for item in items if named <= item]
    if question.startswith("how many"):
        return answer == str(len(meant))
    if named and question.startswith(("is ", "are ", "can ")):
        return answer == ("yes" if meant else "no")
    for opening, kind in _ASKS_FOR.items():
        if named and re.match(opening, question):
            word = _WORD.fullmatch(answer)
            return word is not None and word[1] in set(kind) & (set().union(*meant) - named)
    return None
