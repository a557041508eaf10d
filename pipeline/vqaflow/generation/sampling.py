"""Draws one token from each row of logits."""

import torch
from torch import Tensor

BLOCK_SIZE = 128  # tokens


def sample_tokens(logits: Tensor, temperature: float) -> Tensor:
    """Inverts the cumulative distribution: one random number a row, not one a token."""
    if temperature == 0:
        return logits.argmax(1)
    scaled = logits if temperature == 1 else logits.float() / temperature
    cumulative = scaled.softmax(1, dtype=torch.float32).cumsum_(1)
    draws = (1 - torch.rand_like(cumulative[:, -1:])) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, draws)[:, 0]


def sample_tokens_by_block(logits: Tensor) -> Tensor:
    """Draws a block of BLOCK_SIZE tokens, and then a token in it.

    On a GPU, this moves a fraction of the memory that a cumulative sum over the vocabulary does.
    """
    probabilities = logits.softmax(1, dtype=logits.dtype).unflatten(1, (-1, BLOCK_SIZE))
    blocks = _draw_index(probabilities.sum(2, dtype=torch.float32))
    in_block = probabilities.gather(1, blocks[:, None, None].expand(-1, 1, BLOCK_SIZE))[:, 0]
    return _draw_index(in_block).add_(blocks, alpha=BLOCK_SIZE)


def _draw_index(weights: Tensor) -> Tensor:
    """The Gumbel-max trick, with exponential noise in place of its logarithm."""
    return (weights / torch.empty_like(weights, dtype=torch.float32).exponential_()).argmax(1)
