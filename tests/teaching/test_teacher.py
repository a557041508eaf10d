"""Teachers, in a world where an image shows an animal and its caption gives the colour."""

from collections import Counter
from statistics import fmean

import numpy as np
import pytest
import torch

from support import EXACT, rows_of, write_store, write_table
from vqaflow import tables
from vqaflow.errors import InputError
from vqaflow.settings.sections import TeacherSettings, ThinningSettings
from vqaflow.teaching import stages

ANIMALS = ["dog", "cat", "horse", "sheep", "cow", "bird"]
COLOURS = ["red", "blue", "green", "brown"]
WHAT, COLOUR = "What animal is this?", "What color is it?"
LABELLED, UNLABELLED, RARE = range(120), range(120, 180), "bird"


def animal(image):
    return ANIMALS[image % 6]


def colour(image):
    return COLOURS[np.random.default_rng(image).integers(4)]


def labels_of(image):
    """Of the birds, just one is named in an answer. The others are named in questions."""
    pairs = {COLOUR: colour(image), f"Is the {animal(image)} asleep?": "no"}
    if animal(image) != RARE or image == 5:
        pairs[WHAT] = animal(image)
    return [
        {"image_id": image, "question": question, "answer": answer, "answers": [answer]}
        for question, answer in pairs.items()
    ]


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "stop_words", lambda: {"what", "is", "this", "it", "the", "a"})
    rng, images = np.random.default_rng(0), [*LABELLED, *UNLABELLED]
    words = [*ANIMALS, *COLOURS, "what", "is", "animal", "color", "asleep", "yes", "no"]
    glove = tmp_path / "glove"
    glove.write_text("".join(f"{w} {' '.join(map(str, rng.normal(size=50)))}\n" for w in words))
    torch.manual_seed(0)
    looks = {i: torch.eye(12)[i % 6] + 0.1 * torch.randn(2, 12) for i in images}
    write_store(tmp_path / "store", looks)
    labels = [row for image in LABELLED for row in labels_of(image)]
    captions = [{"image_id": i, "source": "human", "caption": f"a {colour(i)} one"} for i in images]
    return {
        "labelled": write_table(tmp_path / "labelled", tables.QUESTIONS, labels),
        "features": [tmp_path / "store"],
        "captions": [write_table(tmp_path / "captions", tables.CAPTIONS, captions)],
        "glove": glove,
        "answers": 100,
        "seed": 0,
        "compute": EXACT,
    }


def teach(world, asked=(), **settings):
    folder = world["glove"].parent
    splits = [{"image_id": image, "split": "unlabelled"} for image in UNLABELLED]
    stages.teach(
        **world,
        splits=write_table(folder / "splits", tables.IMAGE_SPLITS, splits),
        caption_questions=[write_table(folder / "asked", tables.CAPTION_QUESTIONS, asked)],
        pairs=folder / "pairs",
        source="mine",
        settings=TeacherSettings(**settings),
        thinning=ThinningSettings(),
    )
    return rows_of(folder / "pairs")


def share_right(pairs, question, truth):
    return fmean(p["answer"] == truth(p["image_id"]) for p in pairs if p["question"] == question)


def test_a_teacher_answers_from_the_look_of_an_image_and_from_its_captions(world, compute):
    pairs = teach(world | {"compute": compute})
    assert share_right(pairs, WHAT, animal) > 0.9
    assert share_right(pairs, COLOUR, colour) > 0.9


def test_a_teacher_that_cannot_know_says_so_in_its_guesses(world):
    pairs = teach(world | {"captions": []})
    assert share_right(pairs, COLOUR, colour) < 0.5
    guesses = [dict(pair["guesses"]) for pair in pairs if pair["question"] == COLOUR]
    assert fmean(max(each.values()) for each in guesses) < 0.5
    assert fmean(sum(each[name] for name in COLOURS) for each in guesses) > 0.9


def test_the_words_of_questions_teach_an_answer_that_is_hardly_ever_given(world):
    def belief(tags):
        pairs = teach(world, tags=tags, per_image=40, temperature=1000)
        birds = [p for p in pairs if p["question"] == WHAT and animal(p["image_id"]) == RARE]
        return fmean(dict(pair["guesses"]).get(RARE, 0) for pair in birds)

    assert belief(tags=True) > belief(tags=False) + 0.1


def test_questions_are_borrowed_from_images_that_look_alike(world):
    pairs = teach(world, per_image=5)
    assert Counter(pair["image_id"] for pair in pairs) == dict.fromkeys(UNLABELLED, 5)
    named = [pair for pair in pairs if "asleep" in pair["question"]]
    assert fmean(animal(pair["image_id"]) in pair["question"] for pair in named) > 0.9


def test_questions_from_captions_are_added_for_unlabelled_images_alone(world):
    asked = [{"image_id": image, "question": "what", "answer": "kite"} for image in (0, 120, 999)]
    [pair] = teach(world, asked, captions=("human",), per_image=0)
    assert (pair["image_id"], pair["answer"], pair["guesses"]) == (120, "kite", None)


def test_confidence_tells_right_answers_from_wrong_and_unknown_ones(world, tmp_path):
    rows = [{"image_id": 120, "question": WHAT, "answer": a} for a in ("A Dog", "cat", "gnu")]
    pairs = write_table(tmp_path / "pairs", tables.PSEUDO_LABELS, rows)
    stages.score_confidence(pairs, **world, scored=tmp_path / "scored")
    right, wrong, unknown = (row["confidence"] for row in rows_of(tmp_path / "scored"))
    assert right > 0.8 > 0.1 > wrong > unknown == 0


def test_a_clue_that_no_label_had_is_ignored(world, tmp_path):
    """Here the word "or", and captions, which only the unlabelled images have."""
    rows = [{"image_id": i, "source": "human", "caption": f"a {animal(i)}"} for i in UNLABELLED]
    write_table(world["captions"][0], tables.CAPTIONS, rows)
    rows = [
        {"image_id": 120, "question": q, "answer": "dog"}
        for q in (WHAT, "What animal is this, or is it?")
    ]
    pairs = write_table(tmp_path / "pairs", tables.PSEUDO_LABELS, rows)
    for seed in range(3):
        stages.score_confidence(pairs, **world | {"seed": seed}, scored=tmp_path / "scored")
        assert min(row["confidence"] for row in rows_of(tmp_path / "scored")) > 0.5


def test_the_word_beside_what_is_asked_about_is_the_answer(world):
    def other(image):
        return COLOURS[COLOURS.index(colour(image)) - 1 - image % 3]

    captions = [
        {
            "image_id": i,
            "source": "human",
            "caption": f"a {colour(i)} cow and then a {other(i)} dog",
        }
        for i in [*LABELLED, *UNLABELLED]
    ]
    labels = [
        {"image_id": i, "question": f"What color is the {name}?", "answer": a, "answers": [a]}
        for i in LABELLED
        for name, a in (("cow", colour(i)), ("dog", other(i)))
    ]
    write_table(world["captions"][0], tables.CAPTIONS, captions)
    write_table(world["labelled"], tables.QUESTIONS, labels)
    assert share_right(teach(world), "What color is the dog?", other) > 0.9


def test_one_labelled_image_is_refused(world):
    write_table(world["labelled"], tables.QUESTIONS, labels_of(0))
    with pytest.raises(InputError, match="two labelled images"):
        teach(world)


def test_symbols_keep_signed_questions_and_answers_distinct(world):
    grades = {"Is x < 5?": "B+", "Is x > 5?": "B-"}
    labels = [
        {"image_id": image, "question": question, "answer": answer, "answers": [answer]}
        for image in range(3)
        for question, answer in grades.items()
    ]
    write_table(world["labelled"], tables.QUESTIONS, labels)
    world |= {"tokeniser": "symbols", "matching": "literal"}
    rows = [row for row in teach(world, per_image=6) if row["kept"]]
    assert Counter((row["question"], row["answer"]) for row in rows) == dict.fromkeys(
        grades.items(), len(UNLABELLED)
    )
