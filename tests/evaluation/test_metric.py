import json
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vqaflow.evaluation.metric import answer_type, question_type, score
from vqaflow.evaluation.normalise import literal, normalise

PLAIN_ANSWERS = st.sampled_from(["red", "blue", "2", "hot dog"])
ANSWERS = PLAIN_ANSWERS | st.sampled_from(["Red", "two", "the hot-dog."]) | st.text(max_size=6)


def test_every_real_question_scores_as_in_the_official_evaluator(real_data):
    annotations, results, expected = (
        json.loads((real_data / "metric" / f"{name}.json").read_bytes())
        for name in ("annotations", "results", "expected")
    )
    answers = {result["question_id"]: result["answer"] for result in results}
    scores = {
        str(row["question_id"]): score(
            answers[row["question_id"]], [reference["answer"] for reference in row["answers"]]
        )
        for row in annotations["annotations"]
    }
    assert len(scores) == 4408
    assert {key: round(100 * value, 2) for key, value in scores.items()} == expected["perQuestion"]
    assert round(100 * mean(scores.values()), 2) == expected["overall"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("  The\tRed\nBus. ", "red bus"),
        ("Two", "2"),
        ("none", "0"),
        ("ten or eleven", "10 or eleven"),
        ("an", ""),
        ("t-shirt", "t shirt"),
        ("t-shirt - red", "tshirt red"),
        ("t-shirt\t-red", "tshirt red"),
        ("red,white", "red white"),
        ("1,000", "1000"),
        ("1,000 t-shirts", "1000 tshirts"),
        ("2.50", "2.50"),
        ("2.", "2"),
        ("u.s.a.", "usa"),
        ("x" + "." * 33, "x."),
        ("$5 & 10:30", "$5 & 10:30"),
        ("man's", "man's"),
        ("Dont", "don't"),
        ("3 oclock", "3 o'clock"),
        ("couldnt've", "couldn't've"),
        ("couldntve", "couldntve"),
        ("Im", "im"),
        ("well shed", "well shed"),
        ("somebody'd", "somebodyd"),
    ],
)
def test_normalise(answer, expected):
    assert normalise(answer) == expected


@pytest.mark.parametrize(
    ("votes", "expected"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1), (10, 1)]
)
def test_votes_among_ten_references(votes, expected):
    assert score("red", ["red"] * votes + ["blue"] * (10 - votes)) == expected


def test_answers_are_normalised_only_where_references_differ():
    assert score("Yes", ["yes"] * 10) == 0
    assert score("Yes", ["yes"] * 9 + ["no"]) == 1
    assert score("2", ["two", "Two.", "2"] + ["3"] * 7) == 0.9


def test_whitespace_is_always_tidied_and_is_no_difference_between_references():
    references = ["hot dog"] * 9 + ["hot\ndog "]
    assert score(" hot\tdog\n", references) == 1
    assert score("Hot dog", references) == 0


@pytest.mark.parametrize(
    ("answer", "references", "expected"),
    [
        ("Yes", ["yes"], 1),
        ("no", ["yes"], 0),
        ("2", ["3", "Two", "4"], 1),
        ("2", ["3", "Two", "4", "5"], 0.25),
        ("2", [], 0),
    ],
)
def test_any_match_is_enough_below_four_references(answer, references, expected):
    assert score(answer, references) == expected


@given(PLAIN_ANSWERS, st.lists(PLAIN_ANSWERS, min_size=4, max_size=12))
def test_score_is_the_mean_over_leaving_one_reference_out(answer, references):
    subsets = [references[:i] + references[i + 1 :] for i in range(len(references))]
    expected = mean(min(1, subset.count(answer) / 3) for subset in subsets)
    assert score(answer, references) == pytest.approx(expected)


@given(ANSWERS, st.lists(ANSWERS, max_size=10), st.data())
def test_score_is_a_share_that_ignores_the_order_of_references(answer, references, data):
    shuffled = data.draw(st.permutations(references))
    assert 0 <= score(answer, references) == score(answer, shuffled) <= 1


@given(st.text())
def test_normalised_words_are_separated_by_single_spaces(answer):
    assert normalise(answer) == " ".join(normalise(answer).split())


@pytest.mark.parametrize(
    ("expected", "answers"),
    [
        ("yes/no", ["yes", "No."]),
        ("number", ["0", "Three", "none", "1,000", "2.5", "10:30"]),
        ("other", ["red", "no parking", "2 dogs", "nan", ""]),
    ],
)
def test_answer_type(expected, answers):
    assert {answer_type(answer) for answer in answers} == {expected}


@pytest.mark.parametrize(
    ("answer", "reference", "same"),
    [
        ("B+", "B-", 0),
        ("None", "0", 0),
        ("A", "the", 0),
        ("<5", ">5", 0),
        ("Two  Dogs.", "2 dogs", 1),
    ],
)
@pytest.mark.parametrize("references", [1, 10])
def test_literal_matching_keeps_signs_and_letters(answer, reference, same, references):
    assert score(answer, [reference] * references, literal) == same


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What's < 5?", "what 's"),
        ("< Is it?", "is it"),
        ("这是什么颜色", "这 是"),
        ("यह क्या है", "यह क्या"),
    ],
)
def test_a_question_type_is_the_first_two_words_in_any_script(question, expected):
    assert question_type(question) == expected


def test_literal_matching_ignores_full_width_forms_but_not_superscripts():
    assert literal("\uff32\uff45\uff44") == literal("red")
    assert literal("x\N{SUPERSCRIPT TWO}") != literal("x2")
