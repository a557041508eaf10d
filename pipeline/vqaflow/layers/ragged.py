"""Sequences of unequal length, laid end to end."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vqaflow.layers.transfer import to_device

GROUP_SPAN = 16  # the lengths that one group covers


class Ragged:
    """Where the rows [N, ...] of B sequences lie in their padded form [B, longest, ...].

    Layers that treat rows alone skip the padding, and only attention needs it.
    """

    def __init__(self, lengths: Tensor, device: torch.device) -> None:
        """`lengths` is on the CPU, so that nothing waits for the device."""
        self.lengths, self.shape = lengths, (len(lengths), int(lengths.max()))
        real = torch.arange(self.shape[1]) < lengths[:, None]
        self.mask = to_device(real, device)  # [B, longest]
        self.full = bool(real.all())
        self._padded_indices = to_device(real.flatten().nonzero()[:, 0], device)
        # Each sequence's first row, and then the row count: [B + 1].
        self.offsets = to_device(F.pad(lengths.cumsum(0, dtype=torch.int32), (1, 0)), device)

    @property
    def owners(self) -> Tensor:
        """Each row's sequence, [N]."""
        return self._padded_indices // self.shape[1]

    @property
    def positions(self) -> Tensor:
        """Each row's place within its sequence, [N]."""
        return self._padded_indices % self.shape[1]

    def pad(self, rows: Tensor, value: float = 0) -> Tensor:
        if not self.full:
            padded = rows.new_full((self.mask.numel(), *rows.shape[1:]), value)
            rows = padded.index_copy_(0, self._padded_indices, rows)
        return rows.unflatten(0, self.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        rows = padded[:, : self.shape[1]].flatten(0, 1)
        return rows if self.full else rows.index_select(0, self._padded_indices)

    def spread(self, values: Tensor) -> Tensor:
        """Each sequence's value for each of its rows: [B, ...] to [N, ...]."""
        return values.index_select(0, self.owners)

    def sum(self, rows: Tensor) -> Tensor:
        """[N, ...] to [B, ...], in float32."""
        totals = rows.new_zeros(len(self.lengths), *rows.shape[1:], dtype=torch.float32)
        return totals.index_add_(0, self.owners, rows.float())

    def softmax(self, scores: Tensor) -> Tensor:
        """Within each sequence: [N, 1] to [N, 1]."""
        return self.unpad(self.pad(scores.float(), -torch.inf).softmax(1))

    def groups(self) -> list[int]:
        """The sizes of runs of like lengths, which need little padding each.

        An unsorted batch is one group. So is any on a GPU, where launches cost more than padding.
        """
        spans = (self.lengths - 1) // GROUP_SPAN
        if not self.mask.is_cpu or (spans.diff() < 0).any():
            return [len(spans)]
        return spans.unique_consecutive(return_counts=True)[1].tolist()

    def split(self, rows: Tensor, groups: list[int]) -> list[tuple[Tensor, "Ragged"]]:
        """The rows and the layout of each run of so many sequences."""
        if len(groups) == 1:
            return [(rows, self)]
        layouts = [Ragged(lengths, rows.device) for lengths in self.lengths.split(groups)]
        parts = rows.split([int(layout.lengths.sum()) for layout in layouts])
        return list(zip(parts, layouts, strict=True))

    def rows_of(self, sequences: Tensor) -> Tensor:
        """The numbers of the chosen sequences' rows, in their order. Both are on the CPU."""
        lengths = self.lengths[sequences]
        shifts = self.lengths.cumsum(0)[sequences] - lengths.cumsum(0)
        return torch.arange(int(lengths.sum())) + shifts.repeat_interleave(lengths)
