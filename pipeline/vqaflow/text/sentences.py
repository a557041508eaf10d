"""Batches of token ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from vqaflow.layers.fixed_ragged import Capacity, FixedRagged
from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import select_rows, to_device
from vqaflow.text.vocabulary import PAD


@dataclass(frozen=True)
class Sentences:
    tokens: Tensor  # [sentences, max_tokens], PAD beyond each length
    lengths: Tensor  # [sentences], on the CPU, where packing needs them
    # If set, `lengths` is on the tokens' device, and no shape may depend on its values.
    fixed_shape: bool = False

    @classmethod
    def of(cls, ids: Sequence[Sequence[int]], max_tokens: int) -> "Sentences":
        """Cuts longer sentences to `max_tokens`."""
        lengths = np.array([min(len(sentence), max_tokens) for sentence in ids], np.int64)
        tokens = np.full((len(ids), max_tokens), PAD, np.int64)
        cut = chain.from_iterable(sentence[:max_tokens] for sentence in ids)
        tokens[np.arange(max_tokens) < lengths[:, None]] = np.fromiter(cut, np.int64)
        return cls(torch.from_numpy(tokens), torch.from_numpy(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: Tensor | slice) -> "Sentences":
        tokens, lengths = (
            part[rows] if isinstance(rows, slice) else select_rows(part, rows)
            for part in (self.tokens, self.lengths)
        )
        return Sentences(tokens, lengths, self.fixed_shape)

    def __add__(self, other: "Sentences") -> "Sentences":
        tokens = torch.cat([self.tokens, other.tokens])
        return Sentences(tokens, torch.cat([self.lengths, other.lengths]), self.fixed_shape)

    def to(self, device: torch.device, fixed_shape: bool = False) -> "Sentences":
        lengths = to_device(self.lengths, device) if fixed_shape else self.lengths.cpu()
        return Sentences(to_device(self.tokens, device), lengths, fixed_shape)

    def trim_padding(self) -> "Sentences":
        """Without the columns that are padding in every sentence."""
        max_length = max(self.lengths.tolist(), default=1)
        return Sentences(self.tokens[:, :max_length].contiguous(), self.lengths, self.fixed_shape)

    def layout(self) -> Ragged:
        if self.fixed_shape:
            return FixedRagged(self.lengths, Capacity(self.tokens.numel(), self.tokens.shape[1]))
        return Ragged(self.lengths, self.tokens.device)

    @property
    def is_dynamic_on_cpu(self) -> bool:
        """Whether shapes may depend on the tokens' values at no cost."""
        return self.tokens.is_cpu and not self.fixed_shape

    def tolist(self) -> list[list[int]]:
        rows = zip(self.tokens.tolist(), self.lengths.tolist(), strict=True)
        return [tokens[:length] for tokens, length in rows]


def pack(values: Tensor, lengths: Tensor) -> PackedSequence:
    """The first `lengths` entries of each row: position by position, longest row first."""
    return pack_padded_sequence(values, lengths, batch_first=True, enforce_sorted=False)
