import pickle
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from other_formats import HEIGHT, WIDTH, random_features, write_hdf5, write_npz, write_tsv
from support import write_table
from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.features.importing.stages import import_features, locate_features
from vqaflow.features.store import FeatureStore

WRITERS = {
    "six.tsv.0": write_tsv,
    "ten.tsv": partial(write_tsv, lxmert=True),
    "python3.tsv": partial(write_tsv, cell=str),
    "columns": write_npz,
    "rows": partial(write_npz, by_rows=True),
    "train.hdf5": write_hdf5,
}


def imported(location, ids, folder, shards=2):
    folder.mkdir(exist_ok=True)
    images = write_table(folder / "images", tables.IMAGES, ({"image_id": i} for i in sorted(ids)))
    locate_features(location, images, folder / "places")
    for shard in range(shards):
        import_features(folder / "places", folder / str(shard), shard, shards)
    return [folder / str(shard) for shard in range(shards)]


def assert_holds(shards, features, ids):
    store = FeatureStore(shards)
    assert set(store.table["image_id"].to_pylist()) == set(ids)
    for image_id in ids:
        boxes, vectors = features[image_id]
        np.testing.assert_allclose(store.boxes(image_id) * ([WIDTH, HEIGHT] * 2), boxes, atol=1e-3)
        np.testing.assert_allclose(store.vectors(image_id), vectors, atol=1e-3)


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=8)
@given(st.lists(st.integers(0, 10**6), min_size=2, max_size=9, unique=True), st.integers(1, 4))
def test_each_layout_gives_the_regions_of_the_runs_images(tmp_path_factory, name, ids, shards):
    folder, features = tmp_path_factory.mktemp("import"), random_features(ids)
    location = WRITERS[name](folder / name, features)
    assert_holds(imported(location, ids[1:], folder, shards), features, ids[1:])


def test_hdf5_with_a_fixed_number_of_regions(tmp_path):
    features = random_features([9, 4, 7], regions=3)
    location = write_hdf5(tmp_path / "train36.hdf5", features, fixed=True)
    assert_holds(imported(location, features, tmp_path), features, features)


def test_the_real_layouts_give_the_same_bytes(real_data, tmp_path):
    six, ten, npz = (
        imported(real_data / "bottom-up" / name, [184613, 391895, 522418], tmp_path / name)
        for name in ("six-columns.tsv", "ten-columns.tsv", "npz")
    )
    for files in zip(six, ten, npz, strict=True):
        assert len({file.read_bytes() for file in files}) == 1
    assert FeatureStore(six).vectors(391895).shape == (37, 2048)


def test_a_tsv_may_have_a_mark_a_header_and_windows_line_ends(tmp_path):
    features = random_features([1, 2])
    file = write_tsv(tmp_path / "a.TSV", features)
    file.write_text(f"image_id\tw\n{file.read_text()}\n", "utf-8-sig", newline="\r\n")
    assert_holds(imported(file, features, tmp_path), features, features)


def test_faults_are_named(tmp_path):
    features = random_features([1, 2, 3])
    (folder := tmp_path / "theirs").mkdir()
    with pytest.raises(InputError, match=r"holds no \.tsv"):
        imported(folder, features, tmp_path)
    file = write_tsv(folder / "a.tsv", features)
    with pytest.raises(InputError, match=r"no features for 1 of 2 images, such as \[8\]"):
        imported(folder, [1, 8], tmp_path)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"features of image 3 in .*a\.tsv"):
        imported(folder, features, tmp_path)
    write_tsv(file, features | random_features([3], width=7))
    with pytest.raises(InputError, match="has 7 values, and others have 6"):
        imported(folder, features, tmp_path)
    features[2][1][0, 0] = 1e6
    write_tsv(file, features)
    with pytest.raises(InputError, match=r"image 2 .* not finite"):
        imported(folder, features, tmp_path)
    write_npz(folder, {1: features[1]})
    with pytest.raises(InputError, match="Image 1 occurs twice"):
        imported(folder, features, tmp_path)


def test_pickled_ids_run_no_code(tmp_path):
    class Code:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    file = write_hdf5(tmp_path / "val.hdf5", random_features([1]))
    (tmp_path / "val_imgid2idx.pkl").write_bytes(pickle.dumps(Code()))
    with pytest.raises(InputError, match="not only to numbers"):
        imported(file, [1], tmp_path)
    assert not (tmp_path / "ran").exists()


def test_hdf5_without_h5py_names_the_remedy(tmp_path, monkeypatch):
    file = write_hdf5(tmp_path / "train.hdf5", random_features([1]))
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"train\.hdf5: HDF5 needs h5py.*Python 3\.14"):
        imported(file, [1], tmp_path)
