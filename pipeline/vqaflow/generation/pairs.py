"""A question-answer pair as one sentence: BOS question SEP answer EOS."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vqaflow import tables
from vqaflow.features.store import FeatureStore
from vqaflow.layers.transfer import select_rows
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, SEP, SPECIALS, Vocabulary


def join_pair(question: list[int], answer: list[int], max_tokens: int) -> list[int]:
    """Where a pair is too long, its question gives way first."""
    room = max_tokens - 3
    answer = answer[: room - 1]
    return [BOS, *question[: room - len(answer)], SEP, *answer, EOS]


def split_pair(sentence: Sequence[int]) -> tuple[Sequence[int], Sequence[int], bool]:
    """The question, the answer, and whether the sentence is a well-formed pair of known words."""
    ended = sentence[-1] == EOS
    body = sentence[1 : -1 if ended else None]
    cut = body.index(SEP) if SEP in body else len(body)
    question, answer = body[:cut], body[cut + 1 :]
    words_only = all(part and min(part) >= len(SPECIALS) for part in (question, answer))
    return question, answer, ended and words_only


def hash_questions(sentences: Sentences) -> Tensor:
    """A 64-bit hash of each question that `split_pair` would give, on the tokens' device."""
    tokens = sentences.tokens[:, 1:]
    in_question = ((tokens == SEP) | (tokens == EOS)).cumsum(1) == 0
    coefficients = _get_hash_coefficients(tokens.shape[1], tokens.device)
    return ((tokens + 1) * in_question * coefficients).sum(1)  # modulo 2**64


@cache
def _get_hash_coefficients(count: int, device: torch.device) -> Tensor:
    return torch.randint(2**63 - 1, (count,), generator=torch.Generator()).to(device)


@dataclass(frozen=True)
class Examples:
    """Sentences and the images that they are about."""

    sentences: Sentences
    image_of: Tensor  # [sentences], rows of `images`, on the CPU
    images: Tensor  # [images, width]

    def __len__(self) -> int:
        return len(self.sentences)

    def batch(self, rows: Tensor | slice) -> tuple[Tensor, Sentences]:
        return select_rows(self.images, self.image_of[rows]), self.sentences[rows]

    def to(self, device: torch.device, fixed_shape: bool = False) -> "Examples":
        sentences = self.sentences.to(device, fixed_shape)
        return Examples(sentences, self.image_of, self.images.to(device))


def read_pairs(file: Path, store: FeatureStore, words: Vocabulary, max_tokens: int) -> Examples:
    """Each question with its commonest answer, and the pooled features of its image."""
    table = tables.read(file)
    pairs = [
        join_pair(words.encode(row["question"]), words.encode(row["answer"]), max_tokens)
        for row in table.select(["question", "answer"]).to_pylist()
    ]
    ids, image_of = np.unique(table["image_id"].to_numpy(), return_inverse=True)
    return Examples(Sentences.of(pairs, max_tokens), torch.from_numpy(image_of), store.pooled(ids))
