import csv
import json

import pytest

from commands import run_in_process, vqaflow
from support import write_table
from vqaflow import tables

CAPTIONS = ["007", "=1+1", "-3", "a|b\nc", "café"]


@pytest.fixture
def run(tmp_path):
    folder = tmp_path / "it's [a] run=1"
    (folder / "tables").mkdir(parents=True)
    rows = [{"image_id": i, "caption": caption} for i, caption in enumerate(CAPTIONS)]
    write_table(folder / "tables/captions.parquet", tables.CAPTIONS, rows)
    return folder


def test_sql_keeps_text_as_text_in_every_format(run):
    def output(form):
        return run_in_process("sql", run, "SELECT caption FROM captions", "--format", form).stdout

    assert json.loads(output("json")) == [{"caption": caption} for caption in CAPTIONS]
    cells = [cell for (cell,) in csv.reader(output("csv").splitlines(keepends=True))]
    assert cells == ["caption", "007", "'=1+1", "-3", "a|b\nc", "café"]
    cells = [line.strip("| ") for line in output("table").splitlines()[2:]]
    assert cells == ["007", "=1+1", "-3", r"a\|b c", "café"]


def test_sql_prints_an_empty_result(run):
    assert "caption" in run_in_process("sql", run, "SELECT * FROM captions WHERE false").stdout


@pytest.mark.parametrize(
    ("folder", "query", "message"),
    [
        (".", "SELECT * FROM caption", "This run's tables: captions"),
        (".", "SELEC 1", "syntax error"),
        (".", "", "empty"),
        ("absent", "SELECT 1", "has no tables"),
    ],
)
def test_sql_explains_faults(run, folder, query, message):
    result = vqaflow("sql", run / folder, query)
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_score_equals_the_official_evaluator(real_data):
    folder = real_data / "metric"
    result = run_in_process("score", folder / "annotations.json", folder / "results.json", "--json")
    expected = json.loads((folder / "expected.json").read_text())
    del expected["perQuestion"]
    assert json.loads(result.stdout) == expected


@pytest.mark.parametrize(
    ("answers", "output"),
    [
        ([(1, 2), (2, "3")], "overall   50.00"),
        ([(1, "2")], "has no answer to question 2"),
        ([(1, "2"), (2, "2"), (3, "2")], "answers an unknown question 3"),
        ([(1, "2"), (1, "3"), (2, "2")], "Question 1 occurs 2 times"),
        ([(1, None), (2, "2")], "at [0].answer"),
    ],
)
def test_score_needs_one_answer_to_each_question(tmp_path, answers, output):
    shared = {"question_type": "how", "answer_type": "number", "answers": [{"answer": "2"}] * 10}
    annotations = {"annotations": [shared | {"question_id": i} for i in (1, 2)]}
    (tmp_path / "a.json").write_text(json.dumps(annotations))
    (tmp_path / "r.json").write_text(
        json.dumps([{"question_id": i, "answer": a} for i, a in answers])
    )
    result = run_in_process("score", tmp_path / "a.json", tmp_path / "r.json")
    assert output in result.stdout + result.stderr


def test_score_reads_both_encodings_of_an_accent_alike(tmp_path):
    annotation = {"question_id": 1, "question_type": "what", "answer_type": "other"}
    annotation["answers"] = [{"answer": "caf\u00e9"}] * 10
    (tmp_path / "a.json").write_text(json.dumps({"annotations": [annotation]}))
    (tmp_path / "r.json").write_text(json.dumps([{"question_id": 1, "answer": "cafe\u0301"}]))
    assert (
        "overall  100.00"
        in run_in_process("score", tmp_path / "a.json", tmp_path / "r.json").stdout
    )
