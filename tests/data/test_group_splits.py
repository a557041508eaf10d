from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow import tables
from vqaflow.data.group_splits import assign_folds, assign_image_splits
from vqaflow.errors import InputError
from vqaflow.settings.sections import SplitSettings


def get_splits(question_counts, settings):
    """`question_counts` maps an image id to its number of questions. Each image is a group."""
    rows = [
        {"image_id": image_id, "group_id": image_id, "question": "Which?"}
        for image_id, count in question_counts.items()
        for _ in range(count)
    ]
    image_ids = sorted(question_counts)
    table = pa.Table.from_pylist(rows, tables.GROUPED_QUESTIONS)
    return dict(
        zip(image_ids, assign_image_splits(np.array(image_ids), table, settings), strict=True)
    )


QUESTION_COUNTS = st.dictionaries(st.integers(0, 2**48 - 1), st.integers(1, 20), max_size=20)


@given(QUESTION_COUNTS, st.integers(0, 20))
def test_an_images_split_does_not_depend_on_other_images(changes, seed):
    counts, settings = dict.fromkeys(range(300), 1), SplitSettings(seed, None, 0.05, 0.2)
    assert get_splits(counts, settings).items() <= get_splits(counts | changes, settings).items()


@given(QUESTION_COUNTS)
def test_a_groups_fold_does_not_depend_on_other_groups(additions):
    folds = assign_folds(np.array([*range(50), *additions]), 3)
    assert list(folds[:50]) == list(assign_folds(np.arange(50), 3))


def test_splits_and_folds_have_their_expected_shares():
    splits = get_splits(dict.fromkeys(range(10_000), 1), SplitSettings(0, None, 0.05, 0.2))
    expected = {"validation": 2000, "development": 400, "labelled": 7600}
    assert Counter(splits.values()) == pytest.approx(expected, abs=120)
    assert list(np.bincount(assign_folds(np.arange(9000), 3))) == pytest.approx([3000] * 3, abs=140)


@given(st.integers(8, 14), st.integers(0, 999), st.floats(0.01, 0.99))
def test_few_images_fill_every_split_and_fold(image_count, seed, share):
    counts = dict.fromkeys(range(seed, seed + image_count), 2)
    splits = get_splits(counts, SplitSettings(seed, None, 0.05, share))
    assert set(splits.values()) == {"labelled", "development", "validation"}
    labelled = np.array([image_id for image_id, name in splits.items() if name == "labelled"])
    assert np.bincount(assign_folds(labelled, 3), minlength=3).min() >= 2


@pytest.mark.parametrize("validation", [0.2, 40])
def test_a_label_sweep_keeps_the_validation_split(validation):
    counts = dict.fromkeys(range(100), 2)
    full, subset = (get_splits(counts, SplitSettings(0, n, 0.1, validation)) for n in (None, 60))
    assert all((full[i] == "validation") == (subset[i] == "validation") for i in counts)
    sizes = Counter(subset.values())
    assert (sizes["development"], sizes["labelled"]) == (3, 27)


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match="needs 6 images in 3 groups"):
        get_splits(dict.fromkeys(range(7), 1), SplitSettings(0, None, 0.05, 0.2))
    with pytest.raises(InputError, match="only 2 groups"):
        assign_folds(np.array([1, 1, 2, 2]), 3)
