"""The token vocabulary."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import get_args

from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.settings.sections import Tokeniser
from vqaflow.text.tokens import detokenise, tokenise

log = logging.getLogger(__name__)

SPECIALS = ("<pad>", "<unk>", "<bos>", "<eos>", "<sep>")
PAD, UNK, BOS, EOS, SEP = range(len(SPECIALS))
_TOKENISER_KEY = b"vqaflow.tokeniser"  # in the Parquet metadata; absent means "words"


class Vocabulary:
    def __init__(self, tokens: Sequence[str], tokeniser: Tokeniser = "words") -> None:
        self.tokens, self.tokeniser = tokens, tokeniser
        self._ids = {token: index for index, token in enumerate(tokens)}

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        table = tables.read(path)
        tokeniser = (table.schema.metadata or {}).get(_TOKENISER_KEY, b"words").decode()
        if tokeniser not in get_args(Tokeniser):
            raise InputError(f"{path} needs the tokeniser {tokeniser}. Upgrade vqaflow to use it.")
        return cls(table["token"].to_pylist(), tokeniser)

    @classmethod
    def write(
        cls, path: Path, counts: dict[str, int], tokeniser: Tokeniser = "words"
    ) -> "Vocabulary":
        rows = ({"id": i, "token": t, "count": n} for i, (t, n) in enumerate(counts.items()))
        tables.write(path, tables.VOCABULARY.with_metadata({_TOKENISER_KEY: tokeniser}), rows)
        return cls(list(counts), tokeniser)

    def __len__(self) -> int:
        return len(self.tokens)

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(token, UNK) for token in tokenise(text, self.tokeniser)]

    def decode(self, ids: Iterable[int]) -> str:
        return detokenise((self.tokens[index] for index in ids), self.tokeniser)


def commonest(counts: Counter[str], limit: int) -> list[tuple[str, int]]:
    """The most frequent entries. Ties go by spelling, so the corpus's order does not matter."""
    return sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:limit]


def count_tokens(texts: Iterable[str], size: int, tokeniser: Tokeniser = "words") -> dict[str, int]:
    """The special tokens, then the commonest words: `size` in all, if there are enough."""
    counts = Counter(chain.from_iterable(tokenise(text, tokeniser) for text in texts))
    return dict.fromkeys(SPECIALS, 0) | dict(commonest(counts, size - len(SPECIALS)))


def build_caption_vocabulary(captions: Path, base: Path, vocabulary: Path, size: int) -> None:
    """For models that read captions: their words by falling count, then the other `base` tokens."""
    tokeniser = Vocabulary.read(base).tokeniser
    counts = count_tokens(tables.read(captions)["caption"].to_pylist(), size, tokeniser)
    others = {row["token"]: row["count"] for row in tables.read(base).to_pylist()}
    counts |= {token: count for token, count in others.items() if token not in counts}
    Vocabulary.write(vocabulary, counts, tokeniser)


def build_vocabulary(
    corpus: list[Path], vocabulary: Path, size: int, common: int = 0, tokeniser: Tokeniser = "words"
) -> None:
    """Counts the words of the questions in `corpus` and of all their answers.

    The `common` commonest words of English join them, since few labels leave most words unseen.
    """
    table = tables.read(*corpus)
    rows = zip(table["question"].to_pylist(), table["answers"].to_pylist(), strict=True)
    texts = (" ".join([question, *answers]) for question, answers in rows)
    counts = count_tokens(texts, size, tokeniser)
    if common:
        from vqaflow.text.resources import common_words  # which training does without

        counts |= {word: 0 for word in common_words(common) if word not in counts}
    log.info("%d tokens", len(Vocabulary.write(vocabulary, counts, tokeniser)))
