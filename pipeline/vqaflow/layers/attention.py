"""The two halves of a transformer layer (Vaswani et al. 2017)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vqaflow.layers.dropout import Dropout
from vqaflow.layers.ragged import Ragged


@dataclass(frozen=True)
class Memory:
    """What attention looks at."""

    keys: Tensor  # [B, heads, longest, width / heads]
    values: Tensor
    bias: Tensor | None = None  # [B, 1, 1, longest], -inf for padding

    def __add__(self, later: "Memory") -> "Memory":
        """Memories without padding, one after the other."""
        return Memory(
            torch.cat([self.keys, later.keys], 2), torch.cat([self.values, later.values], 2)
        )

    def select(self, sequences: Tensor) -> "Memory":
        return Memory(self.keys.index_select(0, sequences), self.values.index_select(0, sequences))


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, Dropout(dropout)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.merge = nn.Linear(width, width)

    def forward(
        self, rows: Tensor, layout: Ragged, source: tuple[Tensor, Ragged] | None = None
    ) -> Tensor:
        """Each sequence attends to its part of `source`, or else to itself: [N, width]."""
        (others, their_layout), groups = source or (rows, layout), layout.groups()
        queries = layout.split(self.query(rows), groups)
        sources = their_layout.split(self.key_value(others), groups)
        parts = [self._attend(*q, self._memory(*s)) for q, s in zip(queries, sources, strict=True)]
        return self.merge(torch.cat(parts))

    def remember(self, rows: Tensor, layout: Ragged) -> Memory:
        return self._memory(self.key_value(rows), layout)

    def recall(self, rows: Tensor, layout: Ragged, memory: Memory, causal: bool = False) -> Tensor:
        """Attends to a memory, which a decoder keeps from word to word."""
        return self.merge(self._attend(self.query(rows), layout, memory, causal))

    def _memory(self, projected: Tensor, layout: Ragged) -> Memory:
        both = layout.pad(projected).unflatten(2, (2, self.heads, -1))
        keys, values = both.permute(2, 0, 3, 1, 4)
        bias = None if layout.full else torch.where(layout.mask, 0, -torch.inf)[:, None, None]
        return Memory(keys, values, bias)

    def _attend(
        self, queries: Tensor, layout: Ragged, memory: Memory, causal: bool = False
    ) -> Tensor:
        queries = layout.pad(queries).unflatten(2, (self.heads, -1)).transpose(1, 2)
        # Written out: on a CPU, PyTorch's own attention takes three times as long at these lengths.
        scores = (queries @ memory.keys.mT).float() * queries.shape[3] ** -0.5
        if causal:  # padding only follows real rows, so this hides it too
            scores += scores.new_full(scores.shape[2:], -torch.inf).triu(1)
        elif memory.bias is not None:
            scores += memory.bias
        attended = self.dropout(scores.softmax(3).to(queries.dtype)) @ memory.values
        return layout.unpad(attended.transpose(1, 2).flatten(2))


def feed_forward(inputs: int, hidden: int, outputs: int, dropout: float) -> nn.Sequential:
    widen, narrow = nn.Linear(inputs, hidden), nn.Linear(hidden, outputs)
    return nn.Sequential(widen, nn.ReLU(inplace=True), Dropout(dropout), narrow)
