import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.generation.pairs import hash_questions, join_pair, split_pair
from vqaflow.generation.pseudo_labels import Pair, pairs_per_image, write_pseudo_labels
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, SEP, UNK

words = st.lists(st.integers(5, 50), min_size=1, max_size=12)


@given(words, words, st.integers(5, 30))
def test_a_joined_pair_fits_and_splits_again(question, answer, max_tokens):
    sentence = join_pair(question, answer, max_tokens)
    assert len(sentence) == min(max_tokens, len(question) + len(answer) + 3)
    found_question, found_answer, well_formed = split_pair(sentence)
    assert well_formed
    assert found_question == question[: len(found_question)]
    assert found_answer == answer or len(found_question) == 1


@pytest.mark.parametrize(
    "body",
    [
        [7, 8, EOS],
        [7, SEP, EOS],
        [SEP, 7, EOS],
        [7, SEP, 8],
        [7, SEP, 8, SEP, 9, EOS],
        [7, SEP, UNK, EOS],
        [EOS],
    ],
)
def test_malformed_sentences(body):
    assert not split_pair([BOS, *body])[2]


def test_flawed_pairs_are_marked_and_none_is_dropped(tmp_path):
    pairs = [
        Pair(1, "how many dogs", "2", well_formed=False),
        Pair(1, "how many dogs", "2"),
        Pair(1, "How many dogs?", "two"),
        Pair(1, "how many dogs", "3"),
        Pair(2, "how many dogs", "2"),
    ]
    write_pseudo_labels(tmp_path / "out", pairs, "baseline", 0)
    rows = rows_of(tmp_path / "out")
    assert [row["flaw"] for row in rows] == ["malformed", None, "duplicate", None, None]
    assert [row["kept"] for row in rows] == [False, True, False, True, True]


def test_the_default_volume_is_that_of_the_labelled_images(tmp_path):
    questions = [{"image_id": image_id} for image_id in [1, 1, 1, 2, 2]]
    labelled = write_table(tmp_path / "labelled", tables.QUESTIONS, questions)
    counts = pairs_per_image(10_000, labelled, None, np.random.default_rng(0))
    assert set(counts) == {2, 3}
    assert counts.mean() == pytest.approx(2.5, abs=0.02)


BODIES = st.lists(st.sampled_from([0, SEP, 5, 6]), max_size=4)


@given(BODIES, BODIES)
def test_question_hashes_are_equal_only_for_equal_questions(first, second):
    pairs = [[BOS, *body, EOS][:5] for body in (first, second)]
    hashes = hash_questions(Sentences.of(pairs, 5))
    assert (hashes[0] == hashes[1]) == (split_pair(pairs[0])[0] == split_pair(pairs[1])[0])
