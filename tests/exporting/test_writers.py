import csv
import json
from io import BytesIO

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from dicom_files import encode_dicom, make_dicom
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.prompts import read_prompts
from vqaflow.errors import InputError
from vqaflow.evaluation.file_scores import score_files
from vqaflow.evaluation.formats import as_latex
from vqaflow.exporting.pair import Pair
from vqaflow.exporting.writers import writer_for
from vqaflow.settings.sections import TableSettings

ASKED = [
    ("a.png", "=HYPERLINK(1)", "007"),
    ("a.png", "Is <image> a café?", "no"),
    ("b.png", "Q", "NA"),
]


@pytest.fixture
def pairs(tmp_path):
    for name, colour in {"a.png": "red", "b.png": "blue"}.items():
        Image.new("RGB", (4, 4), colour).save(tmp_path / name)
    files = {row["member"]: row for row in ImageCollection(tmp_path).get_rows()}
    return [Pair.about(files[name], n, *texts, 0.5) for n, (name, *texts) in enumerate(ASKED)]


def written(file, pairs, form=None):
    writer_for(file, form, force=True)(pairs)
    return file


def test_csv_cells_run_no_formula(tmp_path, pairs):
    rows = csv.DictReader(written(tmp_path / "a.csv", pairs).read_text("utf-8").splitlines())
    assert [(row["image"], row["question"], row["answer"]) for row in rows] == [
        ("a.png", "'=HYPERLINK(1)", "007"),
        *ASKED[1:],
    ]


def test_vqa_json_serves_as_questions_and_as_annotations(tmp_path, pairs):
    file = written(tmp_path / "vqa.json", pairs, "vqa")
    assert score_files(file, written(tmp_path / "results.json", pairs))["overall"] == 100
    prompts = read_prompts(file, tmp_path, TableSettings())
    assert prompts.ids == [0, 1, 2]
    assert [row["member"] for row in prompts.images] == ["a.png", "a.png", "b.png"]


def test_a_conversation_for_llava_places_its_image_once(tmp_path, pairs):
    first, second = json.loads(written(tmp_path / "a.json", pairs, "llava").read_text())
    assert (first["image"], second["image"]) == ("a.png", "b.png")
    assert first["conversations"] == [
        {"from": "human", "value": "<image>\n=HYPERLINK(1)"},
        {"from": "gpt", "value": "007"},
        {"from": "human", "value": "Is image a café?"},
        {"from": "gpt", "value": "no"},
    ]


def test_hugging_faces_datasets_loads_the_parquet_file_with_its_images(tmp_path, pairs):
    from datasets import Dataset

    file = written(tmp_path / "a.parquet", pairs)
    (tmp_path / "a.png").unlink()
    rows = Dataset.from_parquet(str(file), cache_dir=tmp_path / "cache")
    assert [(row["image"].getpixel((0, 0)), row["answer"]) for row in rows] == [
        ((255, 0, 0), "007"),
        ((255, 0, 0), "no"),
        ((0, 0, 255), "NA"),
    ]


def test_a_failure_leaves_the_earlier_file(tmp_path, pairs):
    (tmp_path / "a.parquet").write_text("earlier")
    (tmp_path / "b.png").unlink()
    with pytest.raises(InputError, match=r"image b\.png"):
        written(tmp_path / "a.parquet", pairs)
    assert (tmp_path / "a.parquet").read_text() == "earlier"


def test_latex_runs_no_command():
    text = as_latex(["95%"], [[r"\input{x} & $y_1"], ["[a]"]])
    for escaped in (r"95\%", r"\textbackslash{}input\{x\} \& \$y\_1", "{}[a]"):
        assert escaped in text


def test_a_chat_template_accepts_messages_and_loads_their_images(tmp_path, pairs, monkeypatch):
    from transformers import AutoProcessor

    processor = AutoProcessor.from_pretrained("HuggingFaceTB/SmolVLM-256M-Instruct")
    processor.image_processor.do_image_splitting = False
    monkeypatch.chdir(tmp_path)
    lines = written(tmp_path / "a.jsonl", pairs, "messages").read_text().splitlines()
    messages = json.loads(lines[1])["messages"]
    inputs = processor.apply_chat_template(messages, tokenize=True, return_dict=True)
    text = processor.decode(inputs["input_ids"][0], skip_special_tokens=True)
    assert text.split() == ["User:Is", "image", "a", "café?", "Assistant:", "no"]
    assert np.asarray(inputs["pixel_values"])[0, 0, :, 0, 0].tolist() == [1, -1, -1]  # red


def test_an_embedded_dicom_image_has_its_pixels_and_no_patient_data(tmp_path):
    (tmp_path / "a.dcm").write_bytes(encode_dicom(make_dicom([[0, 1600]], PatientID="MRN-4711")))
    file = {"origin": None, "location": str(tmp_path), "member": "a.dcm"}
    output = written(tmp_path / "a.parquet", [Pair.about(file, 1, "Q", "A", 0.5)])
    [image] = pq.read_table(output)["image"].to_pylist()
    assert b"MRN-4711" not in image["bytes"]
    assert np.asarray(Image.open(BytesIO(image["bytes"]))).tolist() == [[[0] * 3, [100] * 3]]
