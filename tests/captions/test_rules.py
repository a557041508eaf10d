import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.captions.rules import Question, questions_from_captions

NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
DIGITS = {word: str(value) for value, word in enumerate(NUMBERS, start=1)}


def ask(caption, kind=None):
    (questions,) = questions_from_captions([caption])
    return {q.question: q.answer for q in questions if kind in (None, q.kind)}


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("a red bus", {"what is the color of the bus": "red"}),
        ("a green square", {"what is the color of the square": "green"}),
        ("one dog", {"how many dogs are there": "1"}),
        ("two dogs", {"how many dogs are there": "2"}),
        ("three people", {"how many people are there": "3"}),
        ("a person in the middle", {"where is the person": "middle"}),
        ("a man wearing a hat", {"what is the man wearing": "hat"}),
        ("a dog to the left of a cat", {"what is to the left of a cat": "dog"}),
        (
            "a cup on a dining table",
            {"what is on a dining table": "cup", "what is the cup on": "table"},
        ),
        (
            "a brown teddy bear on the right",
            {
                "what is on the right": "bear",
                "what is the color of the teddy bear": "brown",
                "where is the brown teddy bear": "right",
            },
        ),
        (
            "a red star in the sky",
            {
                "what is in the sky": "star",
                "what is the color of the star": "red",
                "where is the red star": "sky",
            },
        ),
        (
            "two circles in the lake",
            {
                "what is in the lake": "circles",
                "how many circles are in the lake": "2",
                "where are the circles": "lake",
            },
        ),
    ],
)
def test_short_phrases_give_exactly_these_questions(caption, expected):
    assert ask(caption) == expected


@pytest.mark.parametrize(
    ("caption", "kind", "question", "answer"),
    [
        ("Tractor parked on roof", "object", "what is parked on the roof", "tractor"),
        ("A farmer carries a ladder.", "object", "what does the farmer carry", "ladder"),
        ("Two boys push a canoe.", "object", "what do the boys push", "canoe"),
        ("The goats stand on a roof.", "object", "what stands on a roof", "goats"),
        ("A tractor parked behind a barn", "object", "what is parked behind a barn", "tractor"),
        ("A herd of goats crossing a bridge", "object", "what is crossing a bridge", "goats"),
        ("A nurse in a coat is holding a lamp", "object", "what is the nurse holding", "lamp"),
        ("A boy trying to lift a barrel", "object", "what is the boy trying to lift", "barrel"),
        ("A sailor eating a bowl of soup", "object", "what is the sailor eating", "soup"),
        ("A sailor eating a hot dog", "object", "what is the sailor eating", "hot dog"),
        ("A nurse riding a bike", "object", "what is the nurse riding", "bicycle"),
        ("A saucer with a lemon on it", "object", "what is on the saucer", "lemon"),
        ("A crate containing lemons", "object", "what does the crate contain", "lemons"),
        ("A cook puts a pie into an oven", "object", "what does the cook put into an oven", "pie"),
        ("4 goats are eating hay", "number", "how many goats are eating hay", "4"),
        ("One child sits on a wall", "number", "how many children sit on a wall", "1"),
        ("A cook holding five spoons", "number", "how many spoons are there", "5"),
        ("A big grey fire truck", "color", "what is the color of the fire truck", "gray"),
        ("The canoe is yellow.", "color", "what is the color of the canoe", "yellow"),
        ("A goat sleeps in a barn", "location", "where does the goat sleep", "barn"),
        ("A frog is sitting in a bathtub", "location", "where is the frog sitting", "bathtub"),
        ("A boy reading a map in a tent", "location", "where is the boy reading a map", "tent"),
    ],
)
def test_sentences_become_questions(caption, kind, question, answer):
    assert ask(caption, kind).get(question) == answer


@pytest.mark.parametrize(
    ("caption", "kind"),
    [
        ("A nurse is holding a lamp and a ladder", "object"),
        ("A nurse smiles because a farmer has dropped a ladder", "object"),
        ("A nurse is hugging a farmer", "object"),
        ("A nurse is not holding a lamp", None),
        ("A two story barn", "number"),
        ("A nurse lifts a lamp with one hand", "number"),
        ("A black and white goat", "color"),
        ("A red canoe beside a blue canoe", "color"),
        ("A jug of orange juice", "color"),
        ("A white man", "color"),
        ("A farmer in a jacket", "location"),
        ("", None),
        (" ?! ", None),
    ],
)
def test_no_question_is_asked_where_it_would_be_wrong(caption, kind):
    assert ask(caption, kind) == {}


def test_captions_are_read_lazily_and_answered_in_order():
    results = questions_from_captions(itertools.cycle(["two goats", "", "a pink canoe"]))
    assert list(itertools.islice(results, 3)) == [
        [Question("number", "how many goats are there", "2")],
        [],
        [Question("color", "what is the color of the canoe", "pink")],
    ]


def test_a_very_long_list_is_read():
    assert ask("two goats, " + "a hen, " * 5000) == {"how many goats are there": "2"}


WORDS = (
    "A the two 3 Red orange dog dogs man barn top left is has been being sits holding parked to in "
    "on of with next and while that it 's , . - ? there"
)


@given(st.lists(st.lists(st.sampled_from(WORDS.split())).map(" ".join) | st.text(), max_size=20))
def test_any_text_gives_well_formed_questions(captions):
    results = questions_from_captions(captions)
    openings = {"object": "what ", "number": "how many ", "color": "what is ", "location": "where "}
    for caption, questions in zip(captions, results, strict=True):
        assert len({q.question for q in questions}) == len(questions)
        for q in questions:
            assert q.question.startswith(openings[q.kind])
            assert q.question == " ".join(q.question.lower().replace("?", "").split())
            assert q.answer.isdigit() if q.kind == "number" else q.answer in caption.lower()


def test_three_quarters_of_ren_et_als_own_answers_are_recovered(real_data):
    with (real_data / "cocoqa-reference.jsonl").open() as file:
        images = [json.loads(line) for line in file]
    results = questions_from_captions(caption for image in images for caption in image["captions"])
    ours = {
        (image["image_id"], question.kind, question.answer)
        for image in images
        for _ in image["captions"]
        for question in next(results)
    }
    theirs = {
        (image["image_id"], pair["type"], DIGITS.get(pair["answer"], pair["answer"]))
        for image in images
        for pair in image["pairs"]
    }
    held_out = {image["image_id"] for image in images[1::2]}
    for name, part in (("all", theirs), ("held out", {t for t in theirs if t[0] in held_out})):
        print(f"recall, {name}: {len(part & ours) / len(part):.1%} of {len(part)}")
    for kind in ("object", "number", "color", "location"):
        wanted = {triple for triple in theirs if triple[1] == kind}
        assert len(wanted & ours) / len(wanted) >= 0.75, kind
