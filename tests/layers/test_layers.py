import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from support import assert_same_with_gradients
from vqaflow.layers.attention import Attention
from vqaflow.layers.dropout import Dropout
from vqaflow.layers.ragged import Ragged

CPU = torch.device("cpu")
LENGTHS = st.lists(st.integers(1, 5), min_size=1, max_size=5)


def sequences(lengths, width=8):
    torch.manual_seed(0)
    parts = [torch.randn(length, width) for length in lengths]
    return parts, torch.cat(parts), Ragged(torch.tensor(lengths), CPU)


@given(LENGTHS, st.data())
def test_ragged_operations_equal_loops_over_sequences(lengths, data):
    parts, rows, layout = sequences(lengths)
    assert layout.pad(rows).equal(nn.utils.rnn.pad_sequence(parts, batch_first=True))
    assert layout.unpad(layout.pad(rows)).equal(rows)
    torch.testing.assert_close(layout.sum(rows), torch.stack([part.sum(0) for part in parts]))
    torch.testing.assert_close(layout.softmax(rows), torch.cat([p.softmax(0) for p in parts]))
    chosen = data.draw(st.lists(st.integers(0, len(lengths) - 1), min_size=1))
    assert rows[layout.rows_of(torch.tensor(chosen))].equal(torch.cat([parts[i] for i in chosen]))


@given(LENGTHS, st.booleans())
def test_attention_equals_pytorchs(lengths, causal):
    parts, rows, layout = sequences(lengths)
    ours, theirs = Attention(8, 2, 0.1).eval(), nn.MultiheadAttention(8, 2)
    theirs.in_proj_weight.data = torch.cat([ours.query.weight, ours.key_value.weight])
    theirs.in_proj_bias.data = torch.cat([ours.query.bias, ours.key_value.bias])
    theirs.out_proj.load_state_dict(ours.merge.state_dict())
    masks = [torch.ones(n, n, dtype=bool).triu(1) & causal for n in lengths]
    expected = [theirs(p, p, p, attn_mask=mask)[0] for p, mask in zip(parts, masks, strict=True)]
    found = ours.recall(rows, layout, ours.remember(rows, layout), causal)
    torch.testing.assert_close(found, torch.cat(expected))


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 20)), min_size=1, max_size=6))
def test_attention_in_groups_equals_attention_to_each_sequence_alone(pairs):
    lengths, others = zip(*sorted(pairs), strict=True)
    (parts, rows, layout), (sources, *source) = sequences(lengths), sequences(others)
    attention = Attention(8, 2, 0.1).eval()

    def alone(part, memory):
        one, other = (Ragged(torch.tensor([len(x)]), CPU) for x in (part, memory))
        return attention.recall(part, one, attention.remember(memory, other))

    for found, memories in (
        (attention(rows, layout), parts),
        (attention(rows, layout, source), sources),
    ):
        assert_same_with_gradients(found, torch.cat(list(map(alone, parts, memories))), attention)


@pytest.mark.parametrize(
    ("lengths", "groups"), [([3, 16, 17, 30, 99], [2, 2, 1]), ([3, 99, 17], [3]), ([9, 2], [2])]
)
def test_only_a_sorted_batch_is_grouped(lengths, groups):
    assert Ragged(torch.tensor(lengths), CPU).groups() == groups


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_of_each_column_independently_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    ones = torch.ones(50_001, 4)
    result = Dropout(rate)(ones)
    assert (result == 0).float().mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert result.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert (result.T.corrcoef() - torch.eye(4)).abs().max() < 0.02
    assert Dropout(rate).eval()(ones).equal(ones)
