"""The teacher's words, with their vectors."""

from collections.abc import Callable, Iterable, Sequence, Set
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from vqaflow.settings.sections import Tokeniser
from vqaflow.text.sentences import Sentences
from vqaflow.text.tokens import tokenise
from vqaflow.text.vocabulary import PAD, UNK, Vocabulary, count_tokens

WORDS = 20_000
MAX_TOKENS = 20
_NUMBERS = "zero one two three four five six seven eight nine ten"
_SPELT = {str(value): word for value, word in enumerate(_NUMBERS.split())}


def spell_numbers(text: str, tokeniser: Tokeniser) -> str:
    """With small numbers in words, so that the answer "2" is found in "two dogs"."""
    return " ".join(_SPELT.get(token, token) for token in tokenise(text, tokeniser))


class Lexicon:
    def __init__(
        self,
        texts: Iterable[str],
        stop_words: Set[str],
        look_up: Callable[[list[str]], NDArray[np.float32]],
        device: torch.device,
        tokeniser: Tokeniser = "words",
    ) -> None:
        spelt_texts = (spell_numbers(text, tokeniser) for text in texts)
        words = list(count_tokens(spelt_texts, WORDS, tokeniser))
        vocabulary = Vocabulary(words, tokeniser)
        self._encode = cache(lambda text: vocabulary.encode(spell_numbers(text, tokeniser)))
        self.vectors = F.normalize(torch.from_numpy(look_up(words))).to(device)
        known = self.vectors.any(1, keepdim=True)
        # Less their mean, the vectors of unrelated words have a cosine near zero.
        self.meanings = F.normalize(self.vectors - self.vectors.mean(0)) * known
        self.content = torch.tensor([word not in stop_words for word in words], device=device)
        self.content[[PAD, UNK]] = False

    def __len__(self) -> int:
        return len(self.vectors)

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Word numbers, [texts, MAX_TOKENS]."""
        sentences = Sentences.of(list(map(self._encode, texts)), MAX_TOKENS)
        return sentences.tokens.to(self.vectors.device)

    def bags(self, texts: Tensor) -> Tensor:
        """Which words each text has, [texts, words]."""
        bags = self.vectors.new_zeros(len(texts), len(self)).scatter_(1, texts, 1)
        bags[:, PAD] = 0
        return bags


def mean_over(texts: Tensor, values: Tensor) -> Tensor:
    """The mean of `values` [words, N] over each text's words, [texts, N]."""
    return F.embedding_bag(texts, values.contiguous(), mode="mean", padding_idx=PAD)
