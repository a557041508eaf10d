import torch
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.layers.fixed_ragged import Capacity, FixedRagged

LENGTHS = st.lists(st.integers(1, 5), min_size=1, max_size=5)


@given(LENGTHS, st.data())
def test_filler_rows_change_no_result_and_get_no_gradient(lengths, data):
    torch.manual_seed(0)
    total, count = sum(lengths), len(lengths)
    capacity = Capacity(data.draw(st.integers(total, 5 * count)), max_length=5)
    layout = FixedRagged(torch.tensor(lengths), capacity)
    rows = torch.randn(capacity.row_count, 3, requires_grad=True)
    parts = rows[:total].split(lengths)

    padded, sums, weights = layout.pad(rows), layout.sum(rows), layout.softmax(rows)
    assert padded.equal(torch.stack([torch.cat([p, torch.zeros(5 - len(p), 3)]) for p in parts]))
    assert layout.unpad(padded)[:total].equal(rows[:total])
    torch.testing.assert_close(sums, torch.stack([part.sum(0) for part in parts]))
    torch.testing.assert_close(weights[:total], torch.cat([part.softmax(0) for part in parts]))
    assert not weights[total:].any()
    owners = [index for index, length in enumerate(lengths) for _ in range(length)]
    assert layout.spread(torch.arange(count))[:total].tolist() == owners
    (gradient,) = torch.autograd.grad(sum(x.square().sum() for x in (padded, sums, weights)), rows)
    assert not gradient[total:].any()


@given(LENGTHS)
def test_offsets_assign_every_row_to_a_sequence_within_max_length(lengths):
    capacity = Capacity.from_lengths(torch.tensor(lengths), max_length=5)
    offsets = FixedRagged(torch.tensor(lengths), capacity).offsets
    assert offsets.diff()[: len(lengths)].tolist() == lengths
    assert (offsets[0], offsets[-1]) == (0, capacity.row_count)
    assert 0 <= offsets.diff().min() <= offsets.diff().max() <= 5


def test_random_batches_share_few_capacities_with_little_filler():
    torch.manual_seed(0)
    batches = torch.randint(10, 55, (1000, 64))
    row_counts = torch.tensor([Capacity.from_lengths(batch, 100).row_count for batch in batches])
    assert len(row_counts.unique()) <= 5
    assert row_counts.sum() < 1.1 * batches.sum()
