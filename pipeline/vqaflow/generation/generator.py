"""Paper A's generator (section 3.1.1): an LSTM whose initial state is set by the image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vqaflow.generation.sampling import BLOCK_SIZE, sample_tokens, sample_tokens_by_block
from vqaflow.layers.transfer import select_rows, to_device
from vqaflow.text.sentences import Sentences, pack
from vqaflow.text.vocabulary import BOS, EOS, PAD
from vqaflow.training.weights import StoredModel

State = tuple[Tensor, Tensor]  # the LSTM's hidden and cell state, each [rows, width]


@dataclass(frozen=True)
class Actions:
    """Every choice of a token in a batch of sentences, that is, all tokens but BOS.

    They are ordered by position. Fixed shapes include the padding, with a log-probability of 0.
    """

    sentence: Tensor  # [actions], on the device of the sentences' lengths
    position: Tensor  # [actions], likewise
    log_probability: Tensor  # [actions]
    state: State  # the state in which the token was chosen


class Generator(StoredModel):
    def __init__(
        self,
        vocabulary_size: int,
        word_width: int,
        image_width: int,
        width: int,
        dropout: float,
        max_tokens: int,
    ) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        self.image = nn.Linear(image_width, 2 * width)
        self.embedding = nn.Embedding(vocabulary_size, word_width)
        self.lstm = nn.LSTMCell(word_width, width)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, vocabulary_size)

    def initial_state(self, images: Tensor) -> State:
        images = F.layer_norm(images.float(), images.shape[1:])
        hidden, cell = self.image(self.dropout(images)).chunk(2, 1)
        return hidden.tanh(), cell

    def forward(self, images: Tensor, sentences: Sentences) -> Actions:
        """Follows the given sentences. Unless their shape is fixed, it skips their padding."""
        count, max_tokens = sentences.tokens.shape
        indices = torch.arange(count * max_tokens, device=sentences.lengths.device).view(count, -1)
        if sentences.fixed_shape:
            indices, batch_sizes = indices[:, :-1].T.flatten(), [count] * (max_tokens - 1)
        else:
            packed = pack(indices, sentences.lengths - 1)
            indices, batch_sizes = packed.data, packed.batch_sizes.tolist()
            images = select_rows(images, indices[:count] // max_tokens)
        previous, tokens = to_device(indices, images.device), sentences.tokens.flatten()
        words = self.dropout(self.embedding(tokens[previous]))

        state, states = self.initial_state(images), []
        for step in words.split(batch_sizes):
            state = self.lstm(step, (state[0][: len(step)], state[1][: len(step)]))
            states.append(state)
        hidden, cell = (torch.cat(part) for part in zip(*states, strict=True))

        output = self._pad_output(hidden.dtype) if sentences.fixed_shape else self.output
        logits = output(self.dropout(hidden)).float()
        log_probability = -F.cross_entropy(logits, tokens[previous + 1], reduction="none")
        sentence, position = indices // max_tokens, indices % max_tokens + 1
        if sentences.fixed_shape:
            log_probability = log_probability * (position < sentences.lengths[sentence])
        return Actions(sentence, position, log_probability, (hidden, cell))

    def compute_loss(self, images: Tensor, sentences: Sentences) -> Tensor:
        """The mean negative log-likelihood of a token."""
        return -self(images, sentences).log_probability.sum() / (sentences.lengths - 1).sum()

    @torch.no_grad()
    def write(self, images: Tensor, temperature: float = 1.0) -> Sentences:
        """Samples a sentence for each image. At temperature 0 it takes the likeliest tokens."""
        lengths = torch.ones(len(images), dtype=torch.long)
        start = Sentences(self._create_start_tokens(images), lengths)
        return self.complete(start, self.initial_state(images), temperature)

    @torch.no_grad()
    def write_fixed_shape(self, images: Tensor) -> Sentences:
        """Like `write` at temperature 1, without reading a value on the host."""
        hidden, cell = self.initial_state(images)
        return self.complete_groups(
            self._create_start_tokens(images)[None], (hidden[None], cell[None]), first_length=1
        )

    @torch.no_grad()
    def complete(self, prefixes: Sentences, state: State, temperature: float = 1.0) -> Sentences:
        """Finishes prefixes of any lengths, each from the state before its last token.

        A sentence leaves the batch when it reaches EOS or the greatest length.
        """
        tokens = prefixes.tokens.clone()
        lengths = prefixes.lengths.to(tokens.device, copy=True)
        rows = torch.arange(len(tokens), device=tokens.device)
        last = tokens[rows, lengths - 1]
        while len(going := ((last != EOS) & (lengths[rows] < tokens.shape[1])).nonzero()[:, 0]):
            rows = rows[going]
            state = self.lstm(self.embedding(last[going]), (state[0][going], state[1][going]))
            last = sample_tokens(self.output(state[0]), temperature)
            tokens[rows, lengths[rows]] = last
            lengths[rows] += 1
        return Sentences(tokens, lengths.cpu())

    @torch.no_grad()
    def complete_groups(self, prefixes: Tensor, states: State, first_length: int) -> Sentences:
        """Like `complete`, with fixed shapes: a sentence goes on after EOS, and is cut afterwards.

        `prefixes` is [groups, rows, max_tokens], and `states` are [groups, rows, width]. The
        prefixes of group g have `first_length` + g tokens, and join the batch at that position.
        """
        tokens, (hidden, cell) = prefixes.flatten(0, 1).clone(), states
        output, state = self._pad_output(hidden.dtype), (hidden[0], cell[0])
        for group, position in enumerate(range(first_length, tokens.shape[1])):
            if 0 < group < len(prefixes):
                state = torch.cat([state[0], hidden[group]]), torch.cat([state[1], cell[group]])
            batch = tokens[: len(state[0])]
            state = self.lstm(self.embedding(batch[:, position - 1]), state)
            batch[:, position] = sample_tokens_by_block(output(state[0]))
        is_end = (tokens == EOS).long()
        is_padding = is_end.cumsum(1) > is_end
        return Sentences(tokens.masked_fill_(is_padding, PAD), (~is_padding).sum(1), True)

    def _create_start_tokens(self, images: Tensor) -> Tensor:
        tokens = torch.full((len(images), self.max_tokens), PAD, device=images.device)
        tokens[:, 0].fill_(BOS)
        return tokens

    def _pad_output(self, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
        """The output layer, padded to whole blocks with tokens of probability 0."""
        extra = -self.output.out_features % BLOCK_SIZE
        weight = F.pad(self.output.weight.to(dtype), (0, 0, 0, extra))
        bias = F.pad(self.output.bias.to(dtype), (0, extra), value=-torch.inf)
        return partial(F.linear, weight=weight, bias=bias)
