import colorsys
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from vqaflow.data.demo.write import write_demo

SPLITS = {"Train": 300, "Val": 100}
WORDS = {
    "shape": "circle|square|triangle|star|cross|diamond",
    "colour": "red|blue|green|yellow|purple|orange|white",
    "place": "sky|field|lake",
}
NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5}
HUES = {"red": 0, "orange": 30, "yellow": 60, "green": 120, "blue": 230, "purple": 280}


def read_json(archive, member=None):
    with ZipFile(archive) as opened:
        return json.loads(opened.read(member or opened.namelist()[0]))


def mentioned(text):
    """The attributes that a text names, in its order."""
    pattern = "|".join(rf"\b(?P<{name}>{words})(?:e?s)?\b" for name, words in WORDS.items())
    return {match.lastgroup: match[match.lastgroup] for match in re.finditer(pattern, text)}


def matching(objects, attributes):
    return [row for row in objects if attributes.items() <= row.items()]


def solve(question, objects):
    """Answer from the truth table. Fails where "the ..." does not name exactly one object."""
    attributes = mentioned(question)
    if question.startswith("How many"):
        return str(len(matching(objects, attributes)))
    if question.startswith(("Is there", "Are there", "Can you see")):
        return "yes" if matching(objects, attributes) else "no"
    if question.startswith("Is the"):
        name, claimed = attributes.popitem()
        [subject] = matching(objects, attributes)
        return "yes" if subject[name] == claimed else "no"
    [subject] = matching(objects, attributes)
    if question.startswith("Where"):
        return subject["place"]
    return subject["colour" if "color" in question else "shape"]


def pixel_box(row):
    return [round(128 * edge) for edge in row["box"]]


def colour_name(pixel):
    hue, saturation, value = colorsys.rgb_to_hsv(*pixel / 255)
    if saturation < 0.6:
        return "white" if value > 0.9 else "muted"
    return min(HUES, key=lambda name: abs((360 * hue - HUES[name] + 180) % 360 - 180))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "data"
    truth = folder.parent / "truth.parquet"
    write_demo(folder, truth, train_images=SPLITS["Train"], validation_images=SPLITS["Val"], seed=0)
    return folder


@pytest.fixture(scope="module")
def truth(folder):
    objects = defaultdict(list)
    for row in pq.read_table(folder.parent / "truth.parquet").to_pylist():
        objects[row["image_id"]].append(row)
    return dict(objects)


@pytest.fixture(scope="module")
def questions(folder):
    rows = []
    for split in SPLITS:
        asked = read_json(folder / f"v2_Questions_{split}_mscoco.zip")["questions"]
        answered = read_json(folder / f"v2_Annotations_{split}_mscoco.zip")["annotations"]
        by_id = {row["question_id"]: row for row in answered}
        rows += [row | by_id[row["question_id"]] for row in asked]
    return rows


@pytest.fixture(scope="module")
def images(folder):
    pixels = {}
    for split, expected in (("train2014", SPLITS["Train"]), ("val2014", SPLITS["Val"])):
        with ZipFile(folder / f"{split}.zip") as archive:
            assert len(archive.namelist()) == expected
            for name in archive.namelist():
                image_id = int(re.fullmatch(rf"{split}/COCO_{split}_(\d{{12}})\.jpg", name)[1])
                image = Image.open(BytesIO(archive.read(name)), formats=["JPEG"])
                pixels[image_id] = np.asarray(image, dtype=float)
    return pixels


def test_archives_have_the_names_and_keys_of_the_real_sample(folder, real_data):
    def outline(value):
        if isinstance(value, dict):
            return {key: outline(inner) for key, inner in value.items()}
        return [outline(inner) for inner in value[:1]] if isinstance(value, list) else type(value)

    def contents(path):
        with ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".json")]
            return {name: outline(json.loads(archive.read(name))) for name in names}

    real = {path.name: contents(path) for path in (real_data / "vqa-sample").glob("*.zip")}
    assert len(real) == 7
    assert {name: contents(folder / name) for name in real} == real


def test_truth_table_covers_every_image(folder, truth, images):
    schema = pq.read_schema(folder.parent / "truth.parquet")
    assert schema.names == ["image_id", "shape", "colour", "place", "box"]
    assert schema.types == [pa.int64(), *[pa.string()] * 3, pa.list_(pa.float32(), 4)]
    assert truth.keys() == images.keys()
    assert len(images) == sum(SPLITS.values())
    assert {image.shape for image in images.values()} == {(128, 128, 3)}


def test_two_to_five_objects_lie_in_cells_of_their_own(truth):
    assert {len(objects) for objects in truth.values()} == {2, 3, 4, 5}
    for objects in truth.values():
        boxes = np.array([pixel_box(row) for row in objects])
        cells = boxes[:, :2] // 32
        assert (cells == boxes[:, 2:] // 32).all()
        assert len(np.unique(cells, axis=0)) == len(objects)


def test_objects_have_their_colour_and_empty_cells_have_none(truth, images):
    for image_id, objects in truth.items():
        image = images[image_id]
        empty = set(np.ndindex(4, 4))
        for row in objects:
            x1, y1, x2, y2 = pixel_box(row)
            assert colour_name(image[(y1 + y2) // 2, (x1 + x2) // 2]) == row["colour"]
            empty.remove((y1 // 32, x1 // 32))
        centres = image[16::32, 16::32]
        assert {colour_name(centres[cell]) for cell in empty} == {"muted"}


def test_objects_stand_on_their_place(truth, images):
    for image_id, objects in truth.items():
        for row in objects:
            x, y, _, _ = pixel_box(row)
            red, green, blue = images[image_id][y // 32 * 32 + 16, x // 32 * 32]
            seen = "field" if blue < red else "sky" if green > 150 else "lake"
            assert seen == row["place"]


def test_objects_look_most_like_others_of_their_shape(truth, images):
    silhouettes = defaultdict(list)
    for image_id, objects in truth.items():
        for row in objects:
            x1, y1, x2, y2 = pixel_box(row)
            patch = images[image_id][y1:y2, x1:x2]
            painted = np.abs(patch - patch[len(patch) // 2, len(patch) // 2]).max(axis=-1) < 40
            samples = np.linspace(0, len(patch) - 1, 24).round().astype(int)
            silhouettes[row["shape"]].append(painted[np.ix_(samples, samples)])
    typical = {shape: np.mean(masks, axis=0) for shape, masks in silhouettes.items()}
    for shape, masks in silhouettes.items():
        for mask in masks:
            assert min(typical, key=lambda name: np.square(typical[name] - mask).sum()) == shape


def test_every_question_is_unambiguous_and_rightly_answered(questions, truth):
    assert len({row["question_id"] for row in questions}) == 5 * len(truth)
    for row in questions:
        expected = solve(row["question"], truth[row["image_id"]])
        assert row["multiple_choice_answer"] == expected, row["question"]
        assert [reference["answer"] for reference in row["answers"]] == [expected] * 10


def test_answers_are_balanced(questions):
    types = Counter(row["answer_type"] for row in questions)
    shares = {name: count / len(questions) for name, count in types.items()}
    assert shares == pytest.approx({"yes/no": 0.3, "number": 0.2, "other": 0.5}, abs=0.04)
    answers = Counter(row["multiple_choice_answer"] for row in questions)
    assert answers["yes"] / types["yes/no"] == pytest.approx(0.5, abs=0.06)
    assert answers.keys() >= {*"01234", *"|".join(WORDS.values()).split("|")}


@pytest.mark.parametrize(
    ("opening", "question_type"),
    [
        ("What is the color of the", "what is the color of the"),
        ("What shape", "what"),
        ("Is there a star", "is there a"),
        ("Is there an orange", "is there"),
        ("How many crosses", "how many"),
        ("Where can", "none of the above"),
    ],
)
def test_question_type_is_the_longest_official_opening(questions, opening, question_type):
    types = {row["question_type"] for row in questions if row["question"].startswith(opening)}
    assert types == {question_type}


def test_every_image_has_five_true_captions(folder, truth):
    captions = defaultdict(set)
    for split in ("train2014", "val2014"):
        member = f"annotations/captions_{split}.json"
        for row in read_json(folder / "annotations_trainval2014.zip", member)["annotations"]:
            captions[row["image_id"]].add(row["caption"].lower())

    for image_id, objects in truth.items():
        assert len(captions[image_id]) == 5
        for caption in captions[image_id]:
            # A closing place also holds for an earlier clause that names none.
            place = {key: value for key, value in mentioned(caption).items() if key == "place"}
            for clause in re.split(", | and ", caption):
                attributes = place | mentioned(clause)
                found = len(matching(objects, attributes))
                stated = [NUMBERS[word] for word in clause.split() if word in NUMBERS]
                assert "shape" in attributes
                assert [found] == stated if stated else found > 0, caption


def test_half_of_the_images_have_true_region_descriptions(folder, truth):
    genome = {row["image_id"]: row for row in read_json(folder / "image_data.json.zip")}
    described = {row["coco_id"] for row in genome.values()}
    assert len(described) == len(truth) / 2
    assert min(described) <= SPLITS["Train"] < max(described)
    assert not genome.keys() & truth.keys()

    entries = read_json(folder / "region_descriptions.json.zip")
    assert {entry["id"] for entry in entries} == genome.keys()
    for entry in entries:
        image = genome[entry["id"]]
        assert image["width"] == image["height"] > 128
        phrases = defaultdict(list)
        for region in entry["regions"]:
            x, y = region["x"], region["y"]
            corners = (x, y, x + region["width"], y + region["height"])
            phrases[tuple(edge / image["width"] for edge in corners)].append(region["phrase"])
        for row in truth[image["coco_id"]]:
            own = phrases.pop(tuple(row["box"]))
            assert len(own) in (1, 2)
            assert all(len(mentioned(p)) > 1 and matching([row], mentioned(p)) for p in own)
        assert not phrases


def test_a_seed_fixes_every_byte_across_processes(tmp_path):
    script = (
        "import sys; from pathlib import Path; from vqaflow.data.demo.write import write_demo;"
        "write_demo(Path(), Path('truth.parquet'), train_images=8, validation_images=4,"
        " seed=int(sys.argv[1]))"
    )

    def files(seed, hash_seed, time_zone):
        out = tmp_path / hash_seed
        out.mkdir()
        environment = os.environ | {"PYTHONHASHSEED": hash_seed, "TZ": time_zone}
        subprocess.run([sys.executable, "-c", script, seed], cwd=out, env=environment, check=True)
        return {path.name: path.read_bytes() for path in out.iterdir()}

    first, again, other = files("7", "1", "UTC0"), files("7", "2", "JST-9"), files("8", "3", "UTC0")
    assert len(first) == 10
    assert first == again
    assert all(first[name] != other[name] for name in first)
