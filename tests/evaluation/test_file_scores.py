import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import run_in_process
from vqaflow.errors import InputError
from vqaflow.evaluation.file_scores import score_files
from vqaflow.exporting.pair import Pair
from vqaflow.exporting.writers import writer_for

# Image, question, true answer and predicted answer. Only the official rules equate B+ and B-.
ROWS = [
    ("left/1.png", "Which grade?", "B+", "B-"),
    ("right/1.png", "Which grade?", "-", "-"),
    ("right/1.png", "How many seals?", "two", "2"),
    ("3.png", "Is it signed?", "Yes", "yes."),
]


def write_csv(file, header, rows):
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([header.split(), *rows])
    return file


def write_predictions(file, rows=ROWS):
    pairs = [Pair(n, row[0], row[1], row[3], 0.5, {}) for n, row in enumerate(rows, 1)]
    writer_for(file, None, with_images=False, force=True)(pairs)
    return file


@pytest.fixture(scope="module")
def truth(tmp_path_factory):
    file = tmp_path_factory.mktemp("truth") / "truth.csv"
    return write_csv(file, "image question answer", [row[:3] for row in ROWS])


@given(st.permutations(ROWS), st.sampled_from(["csv", "json", "jsonl", "parquet"]))
def test_predictions_score_alike_in_any_order_and_format(truth, rows, extension):
    assert score_files(truth, write_predictions(truth.with_name(f"out.{extension}"), rows)) == {
        "overall": 75,
        "perAnswerType": {"other": 50, "number": 100, "yes/no": 100},
        "perQuestionType": {"which grade": 50, "how many": 100, "is it": 100},
    }


@pytest.mark.parametrize(
    ("options", "expected"), [([], " 75.00"), (["--matching", "official"], "100.00")]
)
def test_the_command_selects_the_matching_rules_and_columns(tmp_path, options, expected):
    truth = write_csv(tmp_path / "truth.csv", "image question gold", [row[:3] for row in ROWS])
    results = write_predictions(tmp_path / "answers.json")
    output = run_in_process("score", truth, results, "--answer-column", "gold", *options).stdout
    assert output.startswith(f"overall  {expected}")


@pytest.mark.parametrize(
    ("truth_header", "truth_rows", "result_header", "result_rows"),
    [
        ("qid answer", [("b", "x"), ("a", "y")], "question_id answer", [("a", "y"), ("b", "z")]),
        ("question answer", [("P?", "x"), ("Q?", "y")], "question_id answer", [(2, "y"), (1, "z")]),
        (
            "image question answer",
            [("7", "Q?", "x"), ("black%20cat", "Q?", "y")],
            "image question answer",
            [("val/Black cat.jpg", "Q?", "y"), ("val/007.png", "Q?", "z")],
        ),
        (
            "question_id image question answer",
            [(1, "a.png", "Q?", "x"), (2, "b.png", "Q?", "y")],
            "question_id image question answer",
            [(2, "b.png", "Q? Be brief.", "y"), (1, "a.png", "Q? Be brief.", "z")],
        ),
    ],
    ids=["ids", "row numbers", "stems and numbers", "reworded questions"],
)
def test_rows_are_joined(tmp_path, truth_header, truth_rows, result_header, result_rows):
    truth = write_csv(tmp_path / "truth.csv", truth_header, truth_rows)
    results = write_csv(tmp_path / "results.csv", result_header, result_rows)
    assert score_files(truth, results)["overall"] == 50


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:2], r"no answer to the question in row 4 of .*truth.csv \(2 in all\)"),
        ([*ROWS, ROWS[3]], r"lacks the question in row 6 of .*out.csv"),
        ([*ROWS[:3], ("4.png", *ROWS[3][1:])], "no answer to the question in row 5"),
    ],
)
def test_unmatched_rows_are_named(truth, tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        score_files(truth, write_predictions(tmp_path / "out.csv", rows))


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("question_id answer", [(1, "x"), (1, "y")], "repeats the question_id 1"),
        ("answer confidence", [("x", 1)], "needs a question_id"),
        ("question_id answer1 answer2", [(n, "x", "y") for n in range(1, 5)], "has 2 answers"),
    ],
)
def test_ambiguous_results_are_rejected(truth, tmp_path, header, rows, message):
    with pytest.raises(InputError, match=message):
        score_files(truth, write_csv(tmp_path / "out.csv", header, rows))


def test_several_references_give_partial_credit(tmp_path):
    record = {"image": "a.png", "question": "Color?", "answers": ["red"] * 8 + ["pink"] * 2}
    (truth := tmp_path / "truth.jsonl").write_text(json.dumps(record))
    results = write_predictions(tmp_path / "out.json", [("a.png", "Color?", "", "Pink")])
    assert score_files(truth, results)["overall"] == 60  # the official value for 2 matches of 10


@pytest.mark.parametrize(("matching", "expected"), [(None, 0), ("literal", 100)])
def test_vqa_annotations_default_to_the_official_rules(tmp_path, matching, expected):
    annotation = {"question_id": 1, "question_type": "is", "answer_type": "yes/no"}
    annotation["answers"] = [{"answer": "yes"}] * 10
    (truth := tmp_path / "truth.json").write_text(json.dumps({"annotations": [annotation]}))
    results = write_predictions(tmp_path / "out.csv", [("a.png", "Is it?", "", "Yes")])
    assert score_files(truth, results, matching)["overall"] == expected
