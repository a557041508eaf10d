"""Ren et al.'s rejection of frequent answers."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def thin(
    answers: Sequence[str], rng: np.random.Generator, free: int = 100, decay: float = 200.0
) -> NDArray[np.bool_]:
    """Which pairs to keep, so that no answer dominates.

    Pairs are visited in random order. With c pairs of the same answer already kept, the next is
    kept if c <= free, and otherwise with probability exp(-(c - free) / decay).
    """
    if free < 0 or decay <= 0:
        raise ValueError(f"Thinning needs free >= 0 and decay > 0, not {free} and {decay}.")
    keep = np.zeros(len(answers), dtype=np.bool_)
    kept: Counter[str] = Counter()
    for index in rng.permutation(len(answers)).tolist():
        excess = kept[answers[index]] - free
        if excess <= 0 or rng.random() < math.exp(-excess / decay):
            keep[index] = True
            kept[answers[index]] += 1
    return keep
