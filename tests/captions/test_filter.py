from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.captions.filter import keep_best, keep_random, score_similarity
from vqaflow.captions.similarity import Similarity
from vqaflow.settings.sections import FilterSettings

# cos(dog, cat) = 0.6, cos(dog, bus) = 0, cos(cat, bus) = 0.8, cos(dog, the) = -1
VECTORS = {"dog": [2, 0], "cat": [3, 4], "bus": [0, 1], "the": [-1, 0]}


def similarities(pairs):
    def look_up(words):
        return np.array([VECTORS.get(word, [0, 0]) for word in words], np.float32).reshape(-1, 2)

    texts, captions = zip(*pairs, strict=True)
    rows = np.arange(len(pairs))
    return Similarity(texts, captions, {"the"}, look_up)(rows, rows).tolist()


def test_similarity_equals_values_worked_out_by_hand():
    cases = {
        ("dog", "dog"): 1,
        ("dog", "bus"): 0.5,
        ("dog bus", "cat"): (0.8 + 0.9) / 2,
        ("dog", "bus cat"): 0.8,
        ("the", "the dog"): 0,  # only the caption loses its stop words
        ("dog zzz", "cat zzz"): 0.8,
        ("zzz", "dog"): np.nan,
        ("dog", "the zzz"): np.nan,
    }
    assert similarities(list(cases)) == pytest.approx(list(cases.values()), abs=1e-6, nan_ok=True)


text = st.lists(st.sampled_from([*VECTORS, "zzz"]), max_size=5).map(" ".join)


@given(st.lists(st.tuples(text, text), min_size=1, max_size=6))
def test_a_similarity_does_not_depend_on_its_batch(pairs):
    alone = [similarities([pair])[0] for pair in pairs]
    assert similarities(pairs) == pytest.approx(alone, abs=1e-6, nan_ok=True)


def test_a_pair_gets_its_total_similarity_to_its_images_best_caption(tmp_path):
    glove = tmp_path / "glove.txt"
    glove.write_text("".join(f"{word} {x} {y}\n" for word, (x, y) in VECTORS.items()))
    pairs = [{"image_id": image_id, "question": "dog", "answer": "bus"} for image_id in (3, 1, 2)]
    captions = [{"image_id": i, "caption": c} for i, c in [(1, "dog"), (2, "dog"), (1, "cat")]]
    pairs = write_table(tmp_path / "pairs", tables.PSEUDO_LABELS, pairs)
    captions = write_table(tmp_path / "captions", tables.CAPTIONS, captions)
    score_similarity(pairs, captions, tmp_path / "out", glove)
    found = [row["similarity"] for row in rows_of(tmp_path / "out")]
    assert found == [None, pytest.approx((0.8 + 0.9) / 2), pytest.approx((1 + 0.5) / 2)]


def filtered(tmp_path, rows, keep, by="similarity"):
    rows = [dict(zip(("answer_type", by, "flaw"), row, strict=True)) for row in rows]
    scored = write_table(tmp_path / "scored", tables.PSEUDO_LABELS, rows)
    keep_best(scored, tmp_path / "filtered", by, FilterSettings(keep=keep, min_confidence=0.6))
    return [row["kept"] for row in rows_of(tmp_path / "filtered")]


def test_each_answer_type_has_its_own_threshold(tmp_path):
    rows = [
        ("other", 0.8, None),
        ("other", 0.9, None),
        ("number", 0.6, None),
        ("number", 0.5, None),
    ]
    assert filtered(tmp_path, rows, 0.5) == [False, True, True, False]


def test_the_best_of_a_type_are_not_kept_if_the_teacher_doubts_them(tmp_path):
    rows = [("other", 0.5, None), ("other", 0.1, None), ("number", 0.7, None), ("number", 1, None)]
    assert filtered(tmp_path, rows, 0.5, "confidence") == [False, False, False, True]


def test_flawed_and_unscored_pairs_are_never_kept(tmp_path):
    rows = [("other", 0.9, "duplicate"), ("other", None, None), ("other", 0.5, None)]
    assert filtered(tmp_path, rows, 1) == [False, False, True]


def test_the_random_subset_has_the_filters_size_in_each_type(tmp_path):
    rows = [
        ("other" if i % 3 else "yes/no", i / 300, None if i % 10 else "malformed")
        for i in range(300)
    ]
    kept = filtered(tmp_path, rows, 0.3)
    keep_random(tmp_path / "filtered", tmp_path / "control", seed=0)
    control = [row for row in rows_of(tmp_path / "control") if row["kept"]]
    assert sum(kept) == 81
    assert Counter(row["answer_type"] for row in control) == {"other": 54, "yes/no": 27}
    assert not any(row["flaw"] for row in control)
    assert np.mean([row["similarity"] for row in control]) == pytest.approx(0.5, abs=0.1)
