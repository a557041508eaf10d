"""BLEU and CIDEr-D, from 0 to 100 and beyond, as captioning papers give them."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from nltk.translate.bleu_score import corpus_bleu
from nltk.util import ngrams

Tokens = Sequence[str]
Weights = dict[tuple[str, ...], float]

ORDERS = (1, 2, 3, 4)
LENGTH_DEVIATION = 6


def bleu(captions: Sequence[Tokens], references: Sequence[Sequence[Tokens]], order: int) -> float:
    return 100.0 * corpus_bleu(references, captions, [1 / order] * order)


def cider(captions: Sequence[Tokens], references: Sequence[Sequence[Tokens]]) -> float:
    """Vedantam et al. (2015). N-grams count by their rarity among these images' references."""
    images_with = Counter(
        ngram
        for group in references
        for ngram in {ngram for text in group for n in ORDERS for ngram in ngrams(text, n)}
    )

    def weights(text: Tokens, n: int) -> Weights:
        return {
            ngram: count * math.log(len(references) / max(1, images_with[ngram]))
            for ngram, count in Counter(ngrams(text, n)).items()
        }

    def image_score(caption: Tokens, group: Sequence[Tokens]) -> float:
        ours = {n: weights(caption, n) for n in ORDERS}
        return fmean(
            _clipped_cosine(ours[n], weights(text, n))
            * math.exp(-((len(caption) - len(text)) ** 2) / (2 * LENGTH_DEVIATION**2))
            for text in group
            for n in ORDERS
        )

    return 1000 * fmean(map(image_score, captions, references))


def _clipped_cosine(ours: Weights, theirs: Weights) -> float:
    """Repeating an n-gram more often than the reference does earns nothing."""
    shared = sum(min(ours[key], theirs[key]) * theirs[key] for key in ours if key in theirs)
    return shared and shared / (math.hypot(*ours.values()) * math.hypot(*theirs.values()))
