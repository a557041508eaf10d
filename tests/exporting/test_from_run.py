import json

import pytest

from commands import run_in_process
from support import write_table
from vqaflow import tables

SPLITS = ["labelled", "development", "validation", "unlabelled"]
HUMAN_TRAIN, PSEUDO = ("1.png", "train", "human"), ("4.png", "train", "pseudo")
HELD_OUT = [("2.png", "development", "human"), ("3.png", "validation", "human")]


@pytest.fixture
def run_directory(tmp_path):
    (directory := tmp_path / "results/own/tables").mkdir(parents=True)
    (directory.parent / "run.json").write_text(json.dumps({"seeds": [0]}))
    images = [{"image_id": n, "location": "images", "member": f"{n}.png"} for n in range(1, 5)]
    label = {"question": "Color?", "answer": "red", "answers": ["pink", "red", "red"]}
    questions = [
        label | {"question_id": n, "image_id": n, "split": s} for n, s in enumerate(SPLITS, 1)
    ]
    pseudo_label = {"source": "teacher", "seed": 0, "image_id": 4, "confidence": 0.5, "kept": True}
    write_table(directory / "images.parquet", tables.IMAGES, images)
    write_table(directory / "questions.parquet", tables.QUESTIONS, questions)
    write_table(directory / "pseudo_labels.parquet", tables.PSEUDO_LABELS, [label | pseudo_label])
    return directory.parent


def export_records(run_directory, options):
    output = run_directory.parents[1] / "pairs.json"
    result = run_in_process("export", run_directory, "-o", output, *options.split())
    assert not result.returncode, result.stderr
    return json.loads(output.read_text())


def test_the_default_is_pseudo_labels_in_five_columns(run_directory):
    assert export_records(run_directory, "") == [
        dict(question_id=5, image="4.png", question="Color?", answer="red", confidence=0.5)
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--labels human", [HUMAN_TRAIN]),
        ("--labels all", [HUMAN_TRAIN, PSEUDO]),
        ("--labels all --split validation", HELD_OUT[1:]),
        ("--labels all --split all", [HUMAN_TRAIN, *HELD_OUT, PSEUDO]),
    ],
)
def test_held_out_labels_are_exported_only_on_request(run_directory, options, expected):
    records = export_records(run_directory, options)
    assert [(record["image"], record["split"], record["source"]) for record in records] == expected
    assert (records[0]["answer"], records[0]["answers"]) == ("red", ["pink", "red", "red"])


def test_a_run_without_pseudo_labels_exports_its_human_labels(run_directory):
    (run_directory / "tables/pseudo_labels.parquet").unlink()
    assert [record["source"] for record in export_records(run_directory, "--labels all")] == [
        "human"
    ]


@pytest.mark.parametrize("options", ["--split validation", "--labels human --min-confidence 0.5"])
def test_contradictory_options_are_rejected(run_directory, tmp_path, options):
    result = run_in_process("export", run_directory, "-o", tmp_path / "a.csv", *options.split())
    assert result.returncode == 1
    assert "--labels human" in result.stderr
