"""From questions and captions to MCAN-Cap's text, with vectors simple enough to check by hand."""

from dataclasses import replace

import pytest

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.captions.appending import appended
from vqaflow.captions.matching import match_captions, tag_captions
from vqaflow.captions.sharing import share_models
from vqaflow.errors import InputError
from vqaflow.settings.experiments import CaptionUse, Experiment

GLOVE = "dog 1 0\ncat 3 4\ngrass 0 2\nthe 1 0\nbus -1 0\n"
DOG = "A brown dog is running on the grass."
CAPTIONS = [(1, "A bus"), (1, DOG), (2, "The bus"), (4, "Unknown words"), (4, "...")]
QUESTIONS = [
    (1, "Dog or cat?", "grass"),
    (2, "The dog?", "cat"),
    (3, "Dog?", "dog"),
    (4, "Dog?", "dog"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("appending")
    (folder / "glove").write_text(GLOVE)
    rows = [{"image_id": image, "caption": caption} for image, caption in CAPTIONS]
    tag_captions(write_table(folder / "captions", tables.CAPTIONS, rows), folder / "tagged")
    return folder


def match(folder, schema=tables.QUESTIONS, questions=QUESTIONS):
    rows = [dict(zip(("image_id", "question", "answer"), row, strict=True)) for row in questions]
    questions = write_table(folder / "questions", schema, rows)
    match_captions(questions, folder / "tagged", folder / "matched", folder / "glove")
    return tables.read(folder / "matched")


def test_similarities_equal_values_worked_out_by_hand(folder):
    found = match(folder).to_pydict()
    assert found["caption"] == [DOG, "The bus", None, "Unknown words"]
    # Dog matches dog (1), and cat matches grass (0.9) better than dog (0.8). "Or" has no vector.
    # The second caption loses "the", which leaves bus: opposite to the and dog, 0.2 from cat.
    assert found["question_similarity"] == [pytest.approx(0.95), 0, None, None]
    assert found["oracle_similarity"] == [pytest.approx(0.975), pytest.approx(0.1), None, None]


def test_questions_without_answers_have_no_total_similarity(folder):
    found = match(folder, tables.PROMPTS)
    assert found["question_similarity"][0].as_py() == pytest.approx(0.95)
    assert found["oracle_similarity"].null_count == 4


def test_captions_of_other_images_are_an_error(folder):
    with pytest.raises(InputError, match="has a caption"):
        match(folder, questions=[(9, "Dog?", "dog")])


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (CaptionUse(), "a brown dog is running on the grass"),
        (CaptionUse(stop_words=False), "brown dog running grass"),
        (CaptionUse(tags=("N",)), "dog grass"),
        (CaptionUse(tags=("N", "J")), "brown dog grass"),
        (CaptionUse(tags=("J", "V")), "brown is running"),
        (CaptionUse(max_tokens=5), "a brown"),
        (CaptionUse(max_tokens=2), None),
        (None, None),
    ],
)
def test_which_words_are_appended(folder, use, expected):
    assert appended(match(folder), use)[0] == expected


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (CaptionUse(), [True, True, False, True]),
        (CaptionUse(threshold=0), [True, True, False, False]),
        (CaptionUse(threshold=0.94), [True, False, False, False]),
        (CaptionUse(threshold=0.96), [False] * 4),
        (CaptionUse("total", 0.96), [True, False, False, False]),
    ],
)
def test_which_questions_get_their_caption(folder, use, expected):
    assert [words is not None for words in appended(match(folder), use)] == expected


def test_thresholds_that_select_the_same_captions_share_a_model(folder):
    match(folder)
    sweep = Experiment("x", captions=CaptionUse(), sweep=(0, 0.5, 0.9, 0.96, 0.99))
    rows = sweep.rows("q") | replace(sweep, model="ban", sweep=(0.5,)).rows("ban")
    swept = list(rows)
    rows["named"] = Experiment("x", captions=CaptionUse("total", 0.96))
    share_models([folder / "matched"], folder / "shared", rows, swept, {n: [0] for n in rows})
    assert dict(map(dict.values, rows_of(folder / "shared"))) == {
        "q-0": "q-0",
        "q-0.5": "named",
        "q-0.9": "named",
        "q-0.96": "q-0.96",
        "q-0.99": "q-0.96",
        "ban-0.5": "ban-0.5",
    }


def test_a_possessive_is_a_stop_word(tmp_path):
    rows = [{"image_id": 1, "caption": "There's a dog's bed"}]
    tag_captions(write_table(tmp_path / "captions", tables.CAPTIONS, rows), tmp_path / "tagged")
    words = rows_of(tmp_path / "tagged")[0]["caption_words"]
    assert [word["word"] for word in words if not word["stop"]] == ["dog", "bed"]
