import json
import shutil

import pytest
import yaml
from PIL import Image

from commands import vqaflow
from vqaflow import tables
from vqaflow.data.own.dataset import Dataset
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.inputs import read_labels
from vqaflow.data.own.stages import list_images, read_questions
from vqaflow.errors import InputError
from vqaflow.settings.fitting import fit_to_data
from vqaflow.settings.load import load_settings
from vqaflow.settings.sections import TableSettings
from workflow_runs import ROOT


def write_labels(file, numbers):
    file.write_text("image,question,answer\n" + "".join(f"{n},Which?,B+\n" for n in numbers))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Labels on 14 of 17 images. Of the 3 for validation, one is labelled and one is a copy."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()
    for number in range(17):
        Image.new("L", (4, 4), number).save(f"images/{number}.png")
    shutil.copy("images/1.png", "images/copy.png")
    write_labels(tmp_path / "labels.csv", range(14))
    write_labels(tmp_path / "val.csv", [0, "copy", 14])
    return tmp_path


def test_init_says_what_it_found_and_writes_a_short_file(folder):
    said = vqaflow("init", "labels.csv", "images", "--validation", "val.csv").stdout
    for finding in ("14 questions on 14 images", "17, of which 2 have no", "Overlap: 2 training"):
        assert finding in said
    assert yaml.safe_load((folder / "vqaflow.yaml").read_text()) == {
        "preset": "own",
        "name": "own",
        "own": {"labels": "labels.csv", "images": "images", "validation": "val.csv"},
    }


def test_init_replaces_no_other_settings_unless_forced(folder):
    (folder / "vqaflow.yaml").write_text("seeds: [5]")
    assert "--force" in vqaflow("init", "labels.csv", "images").stderr
    assert (folder / "vqaflow.yaml").read_text() == "seeds: [5]"
    assert vqaflow("init", "labels.csv", "images", "--force").returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["val.csv", "images"], "questions on 3 images, and training needs 10"),
        (["labels.csv", "images", "--validation", "labels.csv"], "not in the validation file"),
        (["absent.csv", "images"], "No such file"),
        (["labels.csv", "absent"], "no directory or zip absent"),
        (["labels.csv", "images", "--captions", "val.csv"], "no column for the caption"),
        (["labels.csv", "images", "--answer-column", "truth"], "no column truth"),
    ],
)
def test_a_fault_writes_nothing(folder, arguments, message):
    assert message in vqaflow("init", *arguments).stderr
    assert not (folder / "vqaflow.yaml").exists()


def test_no_training_question_is_about_a_validation_image_or_its_copy(folder):
    found, used, questions = (folder / name for name in ("found", "used", "questions"))
    list_images([folder / "images"], found, used, None, ())
    files = [folder / "labels.csv"], [folder / "val.csv"]
    read_questions(*files, found, used, questions, folder / "findings", TableSettings())
    joined = tables.read(questions, columns=["image_id", "split"]).join(
        tables.read(used), "image_id"
    )
    training = {row["member"] for row in joined.to_pylist() if row["split"] is None}
    assert training == {f"{number}.png" for number in range(2, 14)}


def fitted(folder, own=(), **overrides):
    own = {"labels": "labels.csv", "images": "images", **dict(own)}
    settings = load_settings({"preset": "own", "own": own, **overrides}, ROOT / "config")
    return fit_to_data(settings, ImageCollection(folder / "images"))


def test_rows_that_the_data_cannot_feed_are_left_out_with_a_note(folder):
    settings, notes = fitted(folder, {"captions": "captions.csv"})
    assert (list(settings.rows), notes) == (["minimum_set", "ours_labels", "ours_captions"], [])

    settings, notes = fitted(folder, tables=["table1_pseudo_labels", "table1_captions"])
    assert list(settings.rows) == ["minimum_set", "ours_labels", "ban", "mcan"]
    assert notes == [
        "Left out, as there are no captions: Ours (with captions), GQRC, Ours (stopword)."
    ]

    write_labels(folder / "labels.csv", range(17))
    settings, notes = fitted(folder)
    assert (list(settings.rows), settings.candidates) == (["minimum_set"], ("minimum_set",))
    assert notes[1] == "Left out, as no image is without a question: Ours (labels only)."


def test_a_validation_file_is_never_split_anew(folder):
    with pytest.raises(InputError, match=r"would train on own\.validation"):
        fitted(folder, {"validation": "val.csv"}, splits={"validation": 2})


def test_the_commonest_of_many_answers_is_found(folder):
    rows = [{"image": n, "question": "Which?", "answers": ["a"]} for n in range(10)]
    rows[0]["answers"] = [*(f"answer {n}" for n in range(20_000)), "Red", "red"]
    (folder / "labels.json").write_text(json.dumps(rows))
    labels = read_labels([folder / "labels.json"], [], TableSettings())
    dataset = Dataset(labels, ImageCollection(folder / "images").get_rows(), TableSettings())
    assert dataset.training[0]["answer"] == "Red"
