import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.captions.rules.thinning import thin


@given(st.lists(st.sampled_from("abc"), max_size=60), st.integers(0, 20), st.integers(0, 99))
def test_a_sharp_decay_keeps_one_more_than_the_free_count(answers, free, seed):
    keep = thin(answers, np.random.default_rng(seed), free=free, decay=1e-3)
    assert keep.dtype == bool
    kept = Counter(answer for answer, chosen in zip(answers, keep, strict=True) if chosen)
    assert kept == {answer: min(count, free + 1) for answer, count in Counter(answers).items()}


def test_a_frequent_answer_grows_with_the_logarithm_of_its_count():
    # dc/dn = exp(-(c - 100) / 200) from c = n = 100 gives c = 100 + 200 ln(1 + (n - 100) / 200).
    answers = ["white"] * 5000 + ["violet"] * 90
    masks = np.array([thin(answers, np.random.default_rng(seed)) for seed in range(20)])
    expected = 100 + 200 * math.log(1 + 4900 / 200)
    assert masks[:, :5000].sum(axis=1).mean() == pytest.approx(expected, rel=0.02)
    assert masks[:, 5000:].all()


def test_early_pairs_are_not_favoured():
    keep = thin(["white"] * 10_000, np.random.default_rng(0))
    assert keep[:5000].sum() / keep.sum() == pytest.approx(0.5, abs=0.06)


def test_the_seed_decides_the_result():
    first, again, other = (thin(["2"] * 999, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("settings", [{"free": -1}, {"decay": 0.0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(ValueError, match="decay > 0"):
        thin(["2"], np.random.default_rng(0), **settings)


def test_importing_it_loads_no_language_library():
    script = "import sys, vqaflow.captions.rules.thinning; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"spacy", "nltk", "torch"} & set(modules)
