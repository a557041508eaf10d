"""Runs a one-layer GRU or LSTM over sentences."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence

from vqaflow.layers.ragged import Ragged
from vqaflow.layers.transfer import is_autocast_enabled, to_device
from vqaflow.text.sentences import Sentences, pack

Rnn = nn.GRU | nn.LSTM


def run_packed(rnn: Rnn, words: Tensor, layout: Ragged) -> Tensor:
    """The hidden state after each of the sentences' words, laid end to end as they are."""
    numbers = Ragged(layout.lengths, torch.device("cpu")).pad(torch.arange(len(words)))
    packed = pack(numbers, layout.lengths)
    order = to_device(packed.data, words.device)
    states = _call_rnn(rnn, PackedSequence(words.index_select(0, order), packed.batch_sizes))
    return torch.empty_like(states.data).index_copy_(0, order, states.data)


def every_state(rnn: Rnn, embedding: nn.Embedding, sentences: Sentences) -> Tensor:
    """The hidden state after each token, [tokens, width]."""
    if sentences.is_dynamic_on_cpu:
        states, rows = _over_prefixes(rnn, embedding, sentences)
        return states.index_select(0, rows)
    return sentences.layout().unpad(_run_padded(rnn, embedding, sentences).transpose(0, 1))


def final_state(rnn: Rnn, embedding: nn.Embedding, sentences: Sentences) -> Tensor:
    """The hidden state after each sentence's last token, [sentences, width]."""
    if sentences.is_dynamic_on_cpu:
        states, rows = _over_prefixes(rnn, embedding, sentences)
        return states.index_select(0, rows[sentences.lengths.cumsum(0) - 1])
    states = _run_padded(rnn, embedding, sentences)
    last = to_device(sentences.lengths - 1, states.device)
    return states.gather(0, last[None, :, None].expand(1, -1, states.shape[2]))[0]


def _run_padded(rnn: Rnn, embedding: nn.Embedding, sentences: Sentences) -> Tensor:
    """[max_tokens, sentences, width]. Padding comes last, so it changes no token's state."""
    return _call_rnn(rnn, embedding(sentences.tokens.T))


def _call_rnn[T: (Tensor, PackedSequence)](rnn: Rnn, words: T) -> T:
    """Trains in float32: autocast runs cuDNN's layers in float16, where gradients underflow."""
    device = words.data.device
    if not (torch.is_grad_enabled() and is_autocast_enabled(device)):
        return rnn(words)[0]
    with torch.autocast(device.type, enabled=False):
        return rnn(words.float())[0]


def _over_prefixes(
    rnn: Rnn, embedding: nn.Embedding, sentences: Sentences
) -> tuple[Tensor, Tensor]:
    """Hidden states, and each token's row among them.

    Each distinct word and prefix is computed once: many questions start alike, and so do the
    rollouts of one sentence.
    """
    text = sentences.layout()
    words, tokens = sentences.tokens.unique(return_inverse=True)
    prefix_of = torch.zeros(text.shape, dtype=torch.long)  # numbered through all positions
    steps, done = [], 0  # for each position, the parent and the last word of its prefixes
    parent_of = torch.zeros(len(sentences), dtype=torch.long)
    for position, going in enumerate(text.mask.T):
        keys = parent_of[going] * len(words) + tokens[going, position]
        prefixes, parent_of[going] = keys.unique(return_inverse=True)
        steps.append((prefixes // len(words), prefixes % len(words)))
        prefix_of[:, position] = done + parent_of
        done += len(prefixes)

    parents, last_words = zip(*steps, strict=True)
    from_words = F.linear(embedding(words), rnn.weight_ih_l0, rnn.bias_ih_l0)  # type: ignore[arg-type]
    from_words = from_words.index_select(0, torch.cat(last_words))
    hidden = cell = torch.zeros(1, rnn.hidden_size)
    states = []
    for parent, gates in zip(parents, from_words.split(list(map(len, parents))), strict=True):
        continued, child_of = parent.unique_consecutive(return_inverse=True)
        past = F.linear(hidden.index_select(0, continued), rnn.weight_hh_l0, rnn.bias_hh_l0)  # type: ignore[arg-type]
        both = gates.float(), past.index_select(0, child_of).float()
        if isinstance(rnn, nn.GRU):
            hidden = _gru(*both, hidden.index_select(0, parent))
        else:
            hidden, cell = _lstm(*both, cell.index_select(0, parent))
        states.append(hidden)
    return torch.cat(states), text.unpad(prefix_of)


def _gru(word: Tensor, past: Tensor, hidden: Tensor) -> Tensor:
    (word_gates, word_new), (past_gates, past_new) = (
        part.split(2 * hidden.shape[1], 1) for part in (word, past)
    )
    reset, update = (word_gates + past_gates).sigmoid().chunk(2, 1)
    return torch.lerp(word_new.addcmul(reset, past_new).tanh(), hidden, update)


def _lstm(word: Tensor, past: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    enter, keep, new, show = (word + past).chunk(4, 1)
    cell = (keep.sigmoid() * cell).addcmul(enter.sigmoid(), new.tanh())
    return show.sigmoid() * cell.tanh(), cell
