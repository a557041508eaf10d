from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.data.demo.questions import ask
from vqaflow.data.demo.scenes import COLOURS, PLACES, SHAPES, random_scene
from vqaflow.data.demo.truth import is_true
from vqaflow.evaluation.truth import measure_truth

ITEMS = [{"cross", "red", "sky"}, {"cross", "blue", "lake"}, {"star", "red", "lake"}]


@given(st.integers(0, 10_000))
def test_the_demos_own_questions_have_one_true_answer(seed):
    scene = random_scene(rng := Random(seed))
    items = [{item.shape, item.colour, item.place} for item in scene.items]
    answers = [*COLOURS, *PLACES, *SHAPES, *"012345", "yes", "no"]
    for question in ask(scene, rng):
        assert [a for a in answers if is_true(question.text, a, items)] == [question.answer]


@pytest.mark.parametrize(
    ("question", "answer", "true"),
    [
        ("how many crosses are there", "two", True),
        ("what is in the lake", "star", True),
        ("what are in the lake", "crosses", True),
        ("what has a red star", "lake", True),
        ("what is the color of the circle", "red", False),
        ("what is the star", "star", False),
        ("where is the red blue star", "lake", None),
        ("the the star", "red", None),
    ],
)
def test_other_wordings(question, answer, true):
    assert is_true(question, answer, ITEMS) is true


def test_shares_are_of_the_sound_pairs_that_can_be_read(tmp_path):
    scene = [{"image_id": 1, "shape": "star", "colour": "red", "place": "sky", "box": [0] * 4}]
    keys = "question", "answer", "flaw", "kept"
    pairs = [
        dict(zip(keys, row, strict=True), source="mine", image_id=1)
        for row in [
            ("where is the star", "sky", None, True),
            ("where is the star", "sky", "duplicate", False),
            ("where is the star", "lake", None, False),
            ("is there a cross", "yes", None, False),
            ("star star", "sky", None, True),
        ]
    ]
    measure_truth(
        [write_table(tmp_path / "pairs", tables.PSEUDO_LABELS, pairs)],
        write_table(tmp_path / "scenes", tables.SCENES, scene),
        tmp_path / "truth",
    )
    assert list(rows_of(tmp_path / "truth")[0].values()) == ["mine", 4, 75, 33.33, 100]
