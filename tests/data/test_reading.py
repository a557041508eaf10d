import json
import shutil
from zipfile import ZipFile

import pytest

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.data import coco
from vqaflow.data.demo.write import write_demo
from vqaflow.data.images import image_batches
from vqaflow.data.layout import Layout
from vqaflow.data.visual_genome import read_region_descriptions
from vqaflow.data.vqa import read_questions
from vqaflow.errors import InputError

QUESTIONS = "v2_OpenEnded_mscoco_train2014_questions.json"
ANNOTATIONS = "v2_mscoco_train2014_annotations.json"


@pytest.fixture
def zipped(tmp_path):
    folder = tmp_path / "zipped"
    write_demo(folder, tmp_path / "truth.parquet", train_images=6, validation_images=3, seed=0)
    return folder


@pytest.fixture
def unpacked(zipped, tmp_path):
    for archive in zipped.glob("*.zip"):
        shutil.unpack_archive(archive, tmp_path / "unpacked")
    return tmp_path / "unpacked"


def read(folder, **options):
    layout = Layout(folder)
    found, used, questions, captions = (folder / f"{name}.parquet" for name in "fuqc")
    coco.list_images(layout.images(), found, used, **options)
    read_questions(layout.questions(), layout.annotations(), found, used, questions)
    coco.read_human_captions(layout.captions(), used, captions)
    batches = image_batches(tables.read(used), size=32, batch_size=4, threads=2)
    pixels = {i: image.tolist() for batch in batches for i, image in zip(*batch, strict=True)}
    return rows_of(questions), rows_of(captions), pixels


def edit(file, change):
    content = json.loads(file.read_text())
    change(content)
    file.write_text(json.dumps(content))


def test_zipped_and_unpacked_data_read_alike(zipped, unpacked):
    questions, captions, pixels = read(zipped)
    assert (len(questions), len(captions), len(pixels)) == (45, 45, 9)
    assert read(unpacked) == (questions, captions, pixels)


def test_files_as_other_systems_save_them_read_alike(zipped, unpacked):
    expected = read(zipped)
    file = unpacked / QUESTIONS
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    for name in ("train2014.zip", "v2_Questions_Val_mscoco.zip"):
        with ZipFile(zipped / name, "a") as archive:
            first = archive.namelist()[0].rpartition("/")[2]
            archive.writestr(f"__MACOSX/._{first}", b"\0\5")
    assert read(zipped) == read(unpacked) == expected


def test_max_images_drops_images_with_their_questions(zipped):
    questions, _, pixels = read(zipped, max_images=4)
    assert len(pixels) == 4
    assert {question["image_id"] for question in questions} == set(pixels)


def test_a_question_without_its_image_is_named(unpacked):
    next((unpacked / "train2014").glob("*0002.jpg")).unlink()
    with pytest.raises(InputError, match=r"Question \d+ in .*questions.json is about image 2,"):
        read(unpacked)


@pytest.mark.parametrize("kept_bytes", [0, 20, 900])
def test_a_damaged_image_is_named(unpacked, kept_bytes):
    image = next((unpacked / "val2014").iterdir())
    image.write_bytes(image.read_bytes()[:kept_bytes])
    with pytest.raises(InputError, match=f"Cannot read image {image.name} in "):
        read(unpacked)


def test_a_damaged_image_can_be_left_out(unpacked):
    next((unpacked / "train2014").glob("*0002.jpg")).write_bytes(b"")
    with pytest.raises(InputError, match=r"set exclude_images to \[2\]"):
        read(unpacked)
    questions, _, pixels = read(unpacked, exclude=(2,))
    assert {question["image_id"] for question in questions} == set(pixels) == {1, *range(3, 10)}


def test_a_cut_zip_is_named(zipped):
    archive = zipped / "val2014.zip"
    archive.write_bytes(archive.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"Cannot read .*val2014\.zip"):
        read(zipped)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (QUESTIONS, lambda c: c["questions"][3].pop("question"), r"at questions\[3\]\.question"),
        (QUESTIONS, lambda c: c["questions"].append(c["questions"][0]), "occurs 2 times"),
        (ANNOTATIONS, lambda c: c["annotations"].pop(), "has no answer in"),
        (ANNOTATIONS, lambda c: c["annotations"][1].update(answers=[]), r"\[1\]\.answers"),
    ],
)
def test_a_fault_in_the_labels_is_named(unpacked, file, change, message):
    edit(unpacked / file, change)
    with pytest.raises(InputError, match=message):
        read(unpacked)


def test_region_descriptions_are_rescaled_and_come_from_training_images_only(tmp_path):
    names = {10: "labelled", 11: "validation", 12: "development"}
    splits = [{"image_id": image_id, "split": name} for image_id, name in names.items()]
    region = {"phrase": "a dog", "x": 200, "y": 100, "width": 700, "height": 100}
    coco_ids = dict(enumerate([*names, None]))
    images = [
        {"image_id": i, "coco_id": c, "width": 800, "height": 400} for i, c in coco_ids.items()
    ]
    (tmp_path / "i.json").write_text(json.dumps(images))
    (tmp_path / "r.json").write_text(json.dumps([{"id": i, "regions": [region]} for i in coco_ids]))
    splits = write_table(tmp_path / "splits", tables.IMAGE_SPLITS, splits)
    read_region_descriptions(tmp_path / "r.json", tmp_path / "i.json", splits, tmp_path / "out")
    assert rows_of(tmp_path / "out") == [
        {"image_id": 10, "box": [0.25, 0.25, 1.0, 0.5], "phrase": "a dog"}
    ]


def test_captions_are_imported_from_a_results_file(tmp_path):
    images = write_table(tmp_path / "images", tables.IMAGES, [{"image_id": 1}])
    results = [{"image_id": 1, "caption": "a cat. "}, {"image_id": 2, "caption": "a dog"}]
    (tmp_path / "r.json").write_text(json.dumps(results))
    coco.import_captions(tmp_path / "r.json", images, tmp_path / "out")
    assert rows_of(tmp_path / "out") == [{"image_id": 1, "source": "imported", "caption": "a cat."}]
