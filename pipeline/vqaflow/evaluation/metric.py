"""The official VQA accuracy (Antol et al. 2015; GT-Vision-Lab/VQA, 2021)."""

import re
from collections.abc import Sequence
from itertools import islice

from vqaflow.evaluation.normalise import Key, normalise, tidy
from vqaflow.text.tokens import tokenise

_FULL_AGREEMENT = 3
_NUMBER = re.compile(r"[-+]?[0-9]*\.?[0-9]+|[0-9]+:[0-9]+")


def score(answer: str, references: Sequence[str], key: Key = normalise) -> float:
    """The accuracy of one answer, from 0 to 1.

    It is the mean of min(1, matches / 3) over the ways to leave one reference out. Fewer than
    four references cannot reach 1 that way, so there any normalised match scores 1.
    """
    total = len(references)
    if total <= _FULL_AGREEMENT:
        return float(key(answer) in map(key, references))

    matches = _count_matches(answer, references, key)
    without_a_match = matches * min(_FULL_AGREEMENT, matches - 1)
    without_another = (total - matches) * min(_FULL_AGREEMENT, matches)
    return (without_a_match + without_another) / (_FULL_AGREEMENT * total)


def answer_type(answer: str, key: Key = normalise) -> str:
    """Guess "yes/no", "number" or "other" from the answer alone. Clock times are numbers."""
    answer = key(answer)
    if answer in ("yes", "no"):
        return "yes/no"
    return "number" if _NUMBER.fullmatch(answer) else "other"


def question_type(question: str) -> str:
    """Its first two words, for data that comes without types."""
    words = (token for token in tokenise(question, "symbols") if any(map(str.isalnum, token)))
    return " ".join(islice(words, 2))


def _count_matches(answer: str, references: Sequence[str], key: Key) -> int:
    # The evaluator normalises only where references differ: "Yes" misses ten "yes".
    spellings = set(map(tidy, set(references)))
    if key is normalise and len(spellings) == 1:
        return len(references) if tidy(answer) in spellings else 0
    return list(map(key, references)).count(key(answer))
