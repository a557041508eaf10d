"""How varied a set of generated questions is."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

Tokens = tuple[str, ...]

_ORDERS = (1, 2, 3, 4)
# Stands in for a count of no matches: method 1 of Chen and Cherry (2014), with NLTK's value.
_EPSILON = 0.1


def novel_share(generated: Sequence[Tokens], known: Iterable[Tokens]) -> float:
    """The percentage of generated questions, repeats included, that are not known. NaN if none."""
    if not generated:
        return math.nan
    seen = set(known)
    return 100 * sum(question not in seen for question in generated) / len(generated)


def unique_ngrams(questions: Sequence[Tokens]) -> int:
    """The number of distinct 1- to 4-grams."""
    return len({ngram for question in set(questions) for ngram in _ngrams(question)})


def self_bleu(questions: Sequence[Tokens]) -> float:
    """The mean BLEU-4, from 0 to 100, of each question against all others (Zhu et al. 2018).

    Lower is more varied. It rises with the number of questions, so compare sets of one size.
    NaN for fewer than two questions.
    """
    if len(questions) < 2:
        return math.nan
    copies = Counter(questions)
    ceilings = _second_highest_counts(copies)
    lengths = Counter(map(len, questions))
    penalties = {length: _brevity_penalty(length, lengths) for length in lengths}
    total = math.fsum(
        count * penalties[len(question)] * _precision(question, ceilings)
        for question, count in copies.items()
    )
    return 100 * total / len(questions)


def _ngrams(question: Tokens) -> list[Tokens]:
    return [question[i : i + n] for n in _ORDERS for i in range(len(question) - n + 1)]


def _second_highest_counts(copies: Counter[Tokens]) -> dict[Tokens, int]:
    """Each n-gram's second highest count in one question, where ties count separately.

    BLEU clips a count to the highest among the other questions. For the question that holds the
    highest count that is the second highest, and no other question exceeds the second highest,
    so this one ceiling serves them all.
    """
    highest: dict[Tokens, int] = {}
    second: dict[Tokens, int] = {}
    for question, repeats in copies.items():
        for ngram, count in Counter(_ngrams(question)).items():
            best = highest.get(ngram, 0)
            highest[ngram] = max(best, count)
            second[ngram] = max(second.get(ngram, 0), count if repeats > 1 else min(best, count))
    return second


def _precision(question: Tokens, ceilings: dict[Tokens, int]) -> float:
    """The geometric mean of the clipped n-gram precisions, or 0 where not even a word matches."""
    matches = dict.fromkeys(_ORDERS, 0)
    for ngram, count in Counter(_ngrams(question)).items():
        matches[len(ngram)] += min(count, ceilings[ngram])
    if not matches[1]:
        return 0.0
    precisions = ((matches[n] or _EPSILON) / max(1, len(question) - n + 1) for n in _ORDERS)
    return math.prod(precisions) ** (1 / len(_ORDERS))


def _brevity_penalty(length: int, lengths: Counter[int]) -> float:
    """BLEU's penalty against the closest length among the other questions, the shorter in a tie."""
    if length == 0:
        return 0.0
    others = lengths - Counter([length])
    closest = min(others, key=lambda other: (abs(other - length), other))
    return min(1.0, math.exp(1 - closest / length))
