import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from support import assert_same_with_gradients
from vqaflow.layers.ragged import Ragged
from vqaflow.text.recurrent import every_state, final_state, run_packed
from vqaflow.text.sentences import Sentences

# So few words that sentences share prefixes, contain each other and repeat.
TEXTS = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5), min_size=1, max_size=8)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
@given(TEXTS)
def test_states_and_gradients_are_those_of_each_sentence_alone(kind, texts):
    torch.manual_seed(0)
    rnn, embedding = layers = nn.ModuleList([kind(5, 4), nn.Embedding(3, 5)])
    sentences = Sentences.of(texts, 6)
    alone = [rnn(embedding(torch.tensor(text)))[0] for text in texts]
    words = embedding(torch.tensor([token for text in texts for token in text]))
    for found, expected in (
        (every_state(rnn, embedding, sentences), torch.cat(alone)),
        (run_packed(rnn, words, sentences.layout()), torch.cat(alone)),
        (final_state(rnn, embedding, sentences), torch.stack([states[-1] for states in alone])),
    ):
        assert_same_with_gradients(found, expected, layers)


@pytest.mark.parametrize("kind", [nn.GRU, nn.LSTM])
def test_small_gradients_survive_float16_autocast(kind):
    """CUDA autocast uses float16 for these layers, even when it is set to bfloat16."""
    torch.manual_seed(0)
    rnn, embedding = kind(5, 4), nn.Embedding(3, 5)
    sentences = Sentences.of([[0, 1, 2]], 3).to(torch.device("cpu"), fixed_shape=True)
    words = embedding(sentences.tokens[0])
    (expected,) = torch.autograd.grad(rnn(words)[0].sum(), rnn.weight_hh_l0)
    with torch.autocast("cpu", torch.float16):
        results = (
            every_state(rnn, embedding, sentences),
            run_packed(rnn, words, Ragged(sentences.lengths, words.device)),
        )
    for states in results:
        (gradient,) = torch.autograd.grad(1e-9 * states.float().sum(), rnn.weight_hh_l0)
        torch.testing.assert_close(1e9 * gradient, expected)
