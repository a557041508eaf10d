import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.data.splits import assign
from vqaflow.errors import InputError
from vqaflow.settings.sections import SplitSettings


@given(st.lists(st.integers(1, 6), min_size=120, max_size=200), st.integers(0, 99))
def test_splits_come_as_near_to_their_sizes_as_whole_images_allow(counts, seed):
    counts = np.array(counts)
    names = assign(counts, np.zeros(len(counts), bool), SplitSettings(seed, 50, 0.2, 30))
    size = {name: counts[names == name].sum() for name in set(names)}
    assert abs(size["validation"] - 30) <= 3
    assert abs(size["development"] - 10) <= 3
    assert abs(size["development"] + size["labelled"] - 50) <= 3


def test_the_datas_own_val_images_can_be_the_validation_split():
    in_val = np.arange(40) >= 30
    names = assign(np.full(40, 2), in_val, SplitSettings(0, 20, 0.1, None))
    assert ((names == "validation") == in_val).all()


def test_the_seed_decides_the_split():
    def draw(seed):
        return list(assign(np.ones(99, int), np.zeros(99, bool), SplitSettings(seed, 20, 0.1, 9)))

    assert draw(0) == draw(0) != draw(1)


def test_images_without_questions_are_unlabelled():
    counts = np.arange(40) % 2
    names = assign(counts, np.zeros(40, bool), SplitSettings(0, 10, 0.2, 5))
    assert set(names[counts == 0]) == {"unlabelled"}


@pytest.mark.parametrize(
    ("labelled", "validation", "message"),
    [(99, 5, "only 5 are left"), (15, 5, "No image is left"), (5, None, "no val questions")],
)
def test_impossible_splits_are_explained(labelled, validation, message):
    with pytest.raises(InputError, match=message):
        assign(np.ones(20, int), np.zeros(20, bool), SplitSettings(0, labelled, 0.1, validation))


@given(st.lists(st.integers(1, 50), min_size=10, max_size=15), st.integers(0, 99))
def test_all_labels_of_ten_images_fill_the_splits_and_the_folds(counts, seed):
    settings = SplitSettings(seed, None, 0.05, round(0.2 * sum(counts)))
    names = list(assign(np.array([*counts, 0]), np.zeros(len(counts) + 1, bool), settings))
    assert names.count("labelled") >= 6
    assert {"validation", "development"} < set(names)
    assert [n for n, name in enumerate(names) if name == "unlabelled"] == [len(counts)]


def test_the_presets_split_is_the_one_that_published_results_use():
    names = assign(np.arange(40) % 3 + 1, np.zeros(40, bool), SplitSettings(0, 30, 0.2, 20))
    assert "".join(name[0] for name in names) == "lvvvvuluuldvuuuuulvudldvvulvlululuvlullu"


def test_validation_can_be_a_share_of_the_questions():
    names = assign(np.ones(100, int), np.zeros(100, bool), SplitSettings(0, 30, 0.2, 0.25))
    assert list(names).count("validation") == 25
