"""Beam search for a batch of images at once."""

from collections.abc import Callable

import torch
from torch import Tensor

from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, PAD, SEP, UNK

# From each beam's tokens so far [images x beams, t], and the beam that it continues
# [images x beams], to its next token's log-probabilities [images x beams, vocabulary].
Step = Callable[[Tensor, Tensor], Tensor]


def beam_search(
    step: Step, images: int, beams: int, max_words: int, device: torch.device
) -> Sentences:
    """Each image's captions by falling probability: 1 to `max_words` known words, then EOS."""
    parents = torch.arange(images * beams, device=device)
    first_beams = parents[::beams, None]
    tokens = torch.full((images * beams, 1), BOS, device=device)
    scores = torch.where(parents % beams == 0, 0, -torch.inf)  # all beams start alike
    ended = torch.zeros_like(parents, dtype=torch.bool)
    for written in range(max_words + 1):
        following = step(tokens, parents)
        following[:, [PAD, UNK, BOS, SEP, *[EOS] * (written == 0)]] = -torch.inf
        if written == max_words:
            following[:, EOS + 1 :] = -torch.inf
        # An ended caption stays in the race with one continuation, which costs nothing.
        gains, words = following.topk(min(beams, following.shape[1]))
        gains[:, 0].masked_fill_(ended, 0)
        gains[:, 1:].masked_fill_(ended[:, None], -torch.inf)
        words.masked_fill_(ended[:, None], PAD)

        best, choices = (scores[:, None] + gains).view(images, -1).topk(beams)
        scores, parents = best.flatten(), (first_beams + choices // gains.shape[1]).flatten()
        chosen = words.view(images, -1).gather(1, choices).view(-1, 1)
        tokens = torch.cat([tokens[parents], chosen], 1)
        ended = ended[parents] | (chosen[:, 0] == EOS)
        if ended.all():
            break
    lengths = (tokens[:, 1:] != PAD).sum(1).clamp(min=1)
    return Sentences(tokens[:, 1:], lengths.cpu())
