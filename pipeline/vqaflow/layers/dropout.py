"""Dropout with cheap masks."""

import torch
from torch import Tensor, nn

LEVELS = 2**16


class Dropout(nn.Dropout):
    """On a CPU, drawing a random number for every value costs as much as a matrix product.

    So each 64-bit draw decides four values, and the rate is rounded to a multiple of 1 / 65,536.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        dropped = int(self.p * LEVELS)
        draws = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: input.numel()].view(input.shape)
        kept = torch.ge(levels, dropped - LEVELS // 2, out=torch.empty_like(input))
        return input * kept.mul_(LEVELS / (LEVELS - dropped))
