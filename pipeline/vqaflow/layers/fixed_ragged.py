"""Ragged batches with fixed shapes, whose layout is computed on the device."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow.layers.ragged import Ragged


@dataclass(frozen=True)
class Capacity:
    row_count: int  # at least the sum of the lengths, and at most sequences x max_length
    max_length: int

    @classmethod
    def from_lengths(cls, lengths: Tensor, max_length: int) -> Self:
        """Rounds the total up, so that random batches of one size have few distinct capacities.

        The granularity grows with the total's square root, as its standard deviation does.
        """
        total = int(lengths.sum())
        granularity = 2 ** math.ceil(math.log2(4 * math.sqrt(total)))
        rounded = math.ceil(total / granularity) * granularity
        return cls(min(rounded, len(lengths) * max_length), max_length)


class FixedRagged(Ragged):
    """A layout whose `lengths` are on the device, and whose shapes depend only on `capacity`.

    Filler rows follow the last sequence. They affect no other row, and get no gradient.
    """

    def __init__(self, lengths: Tensor, capacity: Capacity) -> None:
        count, max_length, device = len(lengths), capacity.max_length, lengths.device
        self.lengths, self.shape, self.full = lengths, (count, max_length), False
        self.mask = torch.arange(max_length, device=device) < lengths[:, None]

        # The filler rows form `count` more sequences, so that `offsets` covers every row.
        ends = F.pad(lengths, (0, count), value=max_length).cumsum(0).clamp(max=capacity.row_count)
        offsets, rows = F.pad(ends, (1, 0)), torch.arange(capacity.row_count, device=device)
        sequences = torch.searchsorted(ends, rows, right=True)
        self.offsets = offsets.int()
        self._is_real = sequences < count
        # Filler rows are written to one extra index, and read from the last one.
        indices = sequences * max_length + rows - offsets[sequences]
        self._write_indices = indices.clamp(max=count * max_length)
        self._write_owners = sequences.clamp(max=count)
        self._padded_indices = indices.clamp(max=count * max_length - 1)

    def pad(self, rows: Tensor, value: float = 0) -> Tensor:
        padded = rows.new_full((self.mask.numel() + 1, *rows.shape[1:]), value)
        return padded.index_copy_(0, self._write_indices, rows)[:-1].unflatten(0, self.shape)

    def sum(self, rows: Tensor) -> Tensor:
        totals = rows.new_zeros(len(self.lengths) + 1, *rows.shape[1:], dtype=torch.float32)
        return totals.index_add_(0, self._write_owners, rows.float())[:-1]

    def softmax(self, scores: Tensor) -> Tensor:
        return super().softmax(scores) * self._is_real[:, None]

    def groups(self) -> list[int]:
        return [len(self.lengths)]
