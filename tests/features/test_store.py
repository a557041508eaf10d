import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support import write_store
from vqaflow.errors import InputError
from vqaflow.features.store import FeatureStore, write_shard


@given(st.lists(st.integers(1, 5), min_size=2, max_size=8), st.randoms())
def test_regions_come_back_unpadded_in_the_order_asked(tmp_path_factory, counts, random):
    folder = tmp_path_factory.mktemp("store")
    items = [(100 - i, torch.randn(count, 6).half()) for i, count in enumerate(counts)]
    write_store(folder / "0", dict(items[:1]))
    write_store(folder / "1", dict(items[1:]))
    write_shard(folder / "empty", 6, [])
    store = FeatureStore([folder / "0", folder / "empty", folder / "1"])

    asked = random.choices(items, k=5)
    regions = store.regions([image_id for image_id, _ in asked], torch.device("cpu"))
    assert regions.counts.tolist() == [len(vectors) for _, vectors in asked]
    assert torch.equal(regions.vectors, torch.cat([vectors for _, vectors in asked]).float())


def test_pooled_features_are_the_mean_of_the_regions(tmp_path):
    store = write_store(tmp_path / "0", {7: torch.tensor([[1.0, 0], [2, 5]])})
    assert store.pooled([7]).tolist() == [[1.5, 2.5]]


def test_opening_a_store_copies_no_vectors(tmp_path):
    write_store(tmp_path / "0", {1: torch.zeros(1000, 2048)})
    before = pa.total_allocated_bytes()
    store = FeatureStore([tmp_path / "0"])
    assert pa.total_allocated_bytes() - before < 100_000
    assert not store.vectors(1).flags.owndata


def test_another_arrow_file_is_refused(tmp_path):
    pa.ipc.new_file(str(tmp_path / "0"), pa.schema([("x", pa.int8())])).close()
    with pytest.raises(InputError, match="not a feature shard"):
        FeatureStore([tmp_path / "0"])
