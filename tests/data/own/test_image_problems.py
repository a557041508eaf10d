"""What init and the run make of missing, damaged, embedded and unlabelled images."""

import csv
import os
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from PIL import Image

from commands import run_in_process
from dicom_files import encode_dicom, make_dicom
from vqaflow import tables
from vqaflow.data.images import image_batches
from vqaflow.data.own.init import describe_data
from vqaflow.data.own.inputs import OwnInputs
from vqaflow.data.own.prompts import read_prompts
from vqaflow.data.own.rows import read_table
from vqaflow.data.own.stages import list_images, read_questions
from vqaflow.errors import InputError
from vqaflow.settings.load import load_settings
from vqaflow.settings.sections import OwnSettings, TableSettings
from workflow_runs import ROOT


def encode_image(level):
    Image.new("L", (4, 4), level).save(content := BytesIO(), "PNG")
    return content.getvalue()


def write_images(directory, numbers, offset=0):
    Path(directory).mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Path(directory, f"{number}.png").write_bytes(encode_image(number + offset))


def write_labels(file, numbers, answer="yes", question="Lit?", encoding="utf-8"):
    rows = "".join(f"{number}.png,{question},{answer}\n" for number in numbers)
    Path(file).write_text("image,question,answer\n" + rows, encoding)


def describe(labels="labels.csv", images="images", **own):
    return "\n".join(describe_data(OwnSettings(labels, images, **own)))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_images("images", range(14))
    write_labels("labels.csv", range(13))


def test_one_message_names_all_missing_and_damaged_images():
    Path("images/3.png").unlink()
    Path("images/5.png").unlink()
    Path("images/7.png").write_bytes(encode_image(7)[:45])
    expected = (
        r"(?s)3\.png \(row 5 .*5\.png \(row 7 .*cannot be read: 7\.png.*--skip-missing-images"
    )
    with pytest.raises(InputError, match=expected):
        describe()
    with pytest.raises(InputError, match=expected):
        read_prompts(Path("labels.csv"), Path("images"), TableSettings())

    table = TableSettings(skip_missing_images=True)
    assert "10 questions on 10 images" in describe(table=table)
    prompts = read_prompts(Path("labels.csv"), Path("images"), table)
    assert prompts.ids == [1, 2, 3, 5, 7, 9, 10, 11, 12, 13]


def test_damaged_files_without_a_question_are_named_and_not_used():
    Path("images/cut.png").write_bytes(encode_image(99)[:45])
    Path("images/page.jpg").write_text("<html>")
    assert "2 files are left out: cut.png (it is damaged), page.jpg" in describe()
    list_images([Path("images")], Path("found"), Path("used"))
    members = tables.read(Path("used"))["member"].to_pylist()
    assert sorted(members) == sorted(f"{number}.png" for number in range(14))


def test_unlabelled_files_are_shown_and_a_pattern_leaves_them_out():
    write_images("images/seg", range(5), offset=100)
    assert "Unlabelled: such as 13.png, seg/0.png" in describe()
    assert "14, of which 1 have no question" in describe(ignore_files=("seg",))
    list_images([Path("images")], Path("found"), Path("used"), ignore_files=("seg/*.png",))
    assert len(tables.read(Path("used"))) == 14


class TestSplitDirectories:
    @pytest.fixture(autouse=True)
    def split_directories(self, project):
        for name, count, offset in (("train", 12, 0), ("test", 3, 100)):
            write_images(f"data/{name}", range(count), offset)
            write_labels(f"data/{name}/labels.csv", range(count))

    def describe(self, images):
        return describe("data/train/labels.csv", images, validation="data/test/labels.csv")

    def test_names_are_relative_to_their_table(self):
        findings = self.describe("data")
        assert "  train/0.png | Lit?" in findings
        assert "  test/0.png | Lit?" in findings
        assert "Overlap" not in findings

    def test_a_missing_image_is_not_taken_from_the_other_split(self):
        Path("data/test/1.png").unlink()
        with pytest.raises(InputError, match=r"1\.png \(row 3 of data/test"):
            self.describe("data")

    def test_images_beside_a_table_are_not_replaced_by_others(self):
        shutil.move("data/train", "data/first")
        with pytest.raises(InputError, match=r"data/test/0\.png is not in data/first"):
            read_prompts(Path("data/test/labels.csv"), Path("data/first"), TableSettings())

    def test_a_zip_of_the_images_beside_a_table_is_accepted(self):
        shutil.make_archive("copy", "zip", "data/train")
        assert "12 questions" in describe("data/train/labels.csv", "copy.zip")


def test_rounds_of_labels_add_up_and_their_disagreements_are_counted():
    write_labels("round2.csv", [0, 1, 13])
    write_labels("round3.csv", [2], answer="no")
    findings = run_in_process("init", "labels.csv", "round2.csv", "round3.csv", "images").stdout
    assert "14, of which 0 have no question" in findings
    assert "Repeated rows: 2 " in findings
    assert '1 questions have different answers in different rows: "lit?" on 2.png' in findings

    own = load_settings(yaml.safe_load(Path("vqaflow.yaml").read_text()), ROOT / "config").own
    found, used, questions = map(Path, ("found", "used", "questions"))
    list_images(OwnInputs(own).images(), found, used)
    files = OwnInputs(own).get_label_files()
    read_questions(files, [], found, used, questions, Path("findings"), own.table)
    assert tables.read(questions)["question_id"].to_pylist() == [*range(1, 18)]


def test_each_file_keeps_its_own_encoding():
    write_labels("labels.csv", range(12), question="Is the café lit?", encoding="cp1252")
    write_labels("val.csv", [12], question="Is the crêpe hot?")
    findings = describe(validation="val.csv")
    assert "| Is the café lit? |" in findings
    assert "| Is the crêpe hot? |" in findings


@pytest.mark.parametrize("path", [None, "image.png"])
def test_images_inside_parquet_reach_the_feature_extractor(path, cache_directory):
    for file, levels in (("a.parquet", range(6)), ("b.parquet", range(6, 12))):
        rows = [
            {"image": {"bytes": encode_image(n), "path": path}, "question": "Level?", "answer": n}
            for n in levels
        ]
        pq.write_table(pa.Table.from_pylist(rows), file)
    assert "Images: 12," in run_in_process("init", "a.parquet", "b.parquet").stdout

    inputs = OwnInputs(OwnSettings(("a.parquet", "b.parquet")))
    found, used, questions = map(Path, ("found", "used", "questions"))
    list_images(inputs.images(), found, used)
    files = inputs.get_label_files()
    read_questions(files, [], found, used, questions, Path("findings"), TableSettings())
    shutil.rmtree(cache_directory / "embedded-images")
    [(ids, pixels)] = image_batches(tables.read(used), 4, 100, 1)
    answers = {row["image_id"]: row["answer"] for row in tables.read(questions).to_pylist()}
    assert [answers[i] for i in ids] == [str(level) for level in pixels[:, 0, 0, 0]]
    assert len(read_prompts(Path("a.parquet"), None, TableSettings()).images) == 6


def test_dicom_files_without_an_extension_are_grouped_by_patient():
    Path("scans").mkdir()
    for number in range(12):
        values = np.random.default_rng(number).integers(0, 4096, (16, 16), dtype=np.uint16)
        dataset = make_dicom(values, PatientID=f"secret{number // 2}")
        Path(f"scans/IM{number}").write_bytes(encode_dicom(dataset))
    Path("labels.csv").write_text("".join(f"IM{number}|Is it lit?|no\n" for number in range(12)))
    findings = describe(images="scans")
    assert "12 images of 6 patients" in findings
    assert "secret" not in findings
    assert "PatientID" not in describe(images="scans", table=TableSettings(group_column=""))


@pytest.mark.skipif("VQAFLOW_TEST_DATA" not in os.environ, reason="needs VQAFLOW_TEST_DATA")
def test_vqa_med_and_daquar_are_read_as_they_are_published():
    directory = Path(os.environ["VQAFLOW_TEST_DATA"])
    for name, parse in (
        ("vqa-med/train.txt", lambda lines: [line.split("|") for line in lines]),
        ("daquar/data_train.csv", lambda lines: [(i, q, a) for q, a, i in csv.reader(lines[1:])]),
    ):
        expected = parse((directory / name).read_text("utf-8").splitlines())
        rows = read_table(directory / name).rows
        assert [[r.image, r.question, *r.answers] for r in rows] == [
            [" ".join(cell.split()) for cell in cells] for cells in expected
        ]
