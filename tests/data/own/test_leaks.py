"""From a user's tables to the split files."""

from pathlib import Path

import pytest

from drawn_images import draw_scene
from support import rows_of
from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.init import describe_data
from vqaflow.data.own.stages import list_images, read_questions
from vqaflow.data.splits import hold_out, split
from vqaflow.errors import InputError
from vqaflow.settings.fitting import fit_to_data
from vqaflow.settings.load import load_settings
from workflow_runs import ROOT

SPLITS = ("labelled", "development", "unlabelled", "validation")


@pytest.fixture(autouse=True)
def project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    for number in range(32):
        draw_scene(number).save(f"images/{number}.png")


def write_labels(file, numbers, **columns):
    """`columns` maps a heading to a function of the image number."""
    rows = [("image", "question", "answer", *columns)]
    rows += [(n, "Which?", "a", *(get_value(n) for get_value in columns.values())) for n in numbers]
    Path(file).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def save_copy(number):
    draw_scene(number).resize((96, 96)).save(f"images/copy{number}.jpg")


class Run:
    """The stems of the images in each split, and of those with a question in each split's file."""

    def __init__(self, splits=(), **own):
        own = {"labels": "labels.csv", "images": "images", **own}
        overrides = {"preset": "own", "own": own, "splits": dict(splits)}
        settings = load_settings(overrides, ROOT / "config")
        self.findings = "\n".join(describe_data(settings.own))
        settings, self.notes = fit_to_data(settings, ImageCollection(Path("images")))
        found, used, questions = map(Path, ("found", "used", "questions"))
        list_images([Path("images")], found, used, None, ())
        files = [Path(own["labels"])], [Path(own["validation"])] if "validation" in own else []
        read_questions(*files, found, used, questions, Path("findings"), settings.own.table)
        split(used, questions, *map(Path, ("splits", *SPLITS, "prompts")), settings.splits)

        self.stems = {row["image_id"]: Path(row["member"]).stem for row in rows_of(used)}
        self.splits = {self.stems[r["image_id"]]: r["split"] for r in rows_of(Path("splits"))}
        self.questions = {name: self.read_stems(name) for name in SPLITS}

    def read_stems(self, file):
        return {self.stems[row["image_id"]] for row in rows_of(Path(file))}

    def get_fold(self, fold):
        hold_out(Path("labelled"), Path("fold"), Path("fold_prompts"), fold, 3)
        return self.read_stems("fold_prompts")


def to_stems(numbers):
    return set(map(str, numbers))


def test_a_copy_of_a_validation_image_is_neither_trained_on_nor_pseudo_labelled():
    for number in (0, 5, 31):
        save_copy(number)
    write_labels("labels.csv", range(20))
    write_labels("val.csv", ["copy0", "copy31"])
    run = Run(validation="val.csv")
    assert "0.png = copy0.jpg; 31.png = copy31.jpg; 5.png = copy5.jpg" in run.findings
    assert run.splits["0"] == run.splits["31"] == "validation"
    assert run.splits["5"] == run.splits["copy5"]
    assert run.questions["validation"] == {"copy0", "copy31"}
    assert run.questions["labelled"] | run.questions["development"] == to_stems(range(1, 20))


def test_copies_of_labelled_images_do_not_count_as_unlabelled_images():
    save_copy(3)
    write_labels("labels.csv", range(32))
    assert "no image is without a question" in Run().notes[-1]


@pytest.mark.parametrize(
    ("heading", "table"),
    [("patient_id", {}), ("Video ID", {}), ("farm", {"group_column": "farm"})],
)
def test_a_group_lies_in_one_split_and_one_fold(heading, table):
    write_labels("labels.csv", range(30), **{heading: lambda n: f"P{n // 3}"})
    run = Run(table=table)
    assert f"same {heading} stay in one split (30 images in 10 groups)" in run.findings
    parts = [
        run.questions["validation"],
        run.questions["development"],
        *map(run.get_fold, range(3)),
    ]
    assert sorted(int(stem) for part in parts for stem in part) == list(range(30))
    for part in parts:
        assert len(part) == 3 * len({int(stem) // 3 for stem in part}) > 0


def test_a_group_in_the_validation_file_leaves_training():
    write_labels("labels.csv", range(20), patient_id=lambda n: f"{n // 2}.0", study_id=lambda n: 1)
    with Path("labels.csv").open("a") as file:
        file.write("25,,,0,1\n26,,,5,1\nmissing,,,5,1\n")
    write_labels("val.csv", [30], Patient=lambda n: "000")
    run = Run(validation="val.csv")
    assert {s for s, name in run.splits.items() if name == "validation"} == {"0", "1", "25", "30"}
    assert run.questions["labelled"] | run.questions["development"] == to_stems(range(2, 20))
    assert run.splits["26"] == run.splits["10"].replace("labelled", "unlabelled")


def test_too_few_groups_are_refused_unless_the_column_is_disabled():
    write_labels("labels.csv", range(30), scene_id=lambda n: n % 2)
    with pytest.raises(InputError, match=r"2 groups by the column scene_id.*--group-column"):
        Run()
    assert "Groups" not in Run(table={"group_column": ""}).findings


@pytest.mark.parametrize("value", ["test", "Val", "validation", "dev", "val2014", "test-dev"])
def test_rows_marked_as_held_out_are_the_validation_split(value):
    write_labels("labels.csv", range(30), split=lambda n: value if n >= 20 else "train")
    run = Run()
    assert run.questions["validation"] == to_stems(range(20, 30))
    assert run.questions["labelled"] | run.questions["development"] == to_stems(range(20))
    assert "Splits: the column split" in run.findings


def test_test_rows_are_scored_and_val_rows_are_the_development_split():
    write_labels("labels.csv", range(30), Set=lambda n: ("train", "", "val", "test")[n // 8])
    assert Run().questions == {
        "labelled": to_stems(range(16)),
        "development": to_stems(range(16, 24)),
        "validation": to_stems(range(24, 30)),
        "unlabelled": set(),
    }


def test_test_rows_are_left_out_beside_a_validation_file():
    write_labels("labels.csv", range(30), split=lambda n: "test" if n >= 20 else "train")
    write_labels("val.csv", [30])
    run = Run(validation="val.csv")
    assert set().union(*run.questions.values()) == to_stems([*range(20), 30])
    assert {stem for stem, name in run.splits.items() if name == "unlabelled"} == {"31"}


def test_a_group_that_the_split_column_divides_is_not_trained_on():
    columns = {"split": lambda n: "test" if n >= 21 else "train", "case_id": lambda n: n // 2}
    write_labels("labels.csv", range(30), **columns)
    run = Run()
    assert run.questions["labelled"] | run.questions["development"] == to_stems(range(20))
    assert "Overlap: 1 training images, such as 20.png" in run.findings


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"split": lambda n: n % 2}, {}, r'"0" in row 2 of labels.csv.*--split-column'),
        ({"subset": lambda n: "train" if n else "tset"}, {}, '"tset" in row 2'),
        ({"split": lambda n: "val"}, {}, "0 images that the column split does not hold out"),
        ({}, {"table": {"group_column": "farm"}}, "no column farm"),
        ({}, {"table": {"split_column": "phase"}}, "no column phase"),
        ({"patient_id": str, "patient_no": str}, {}, "Name one with --group-column"),
        (
            {"split": lambda n: "train" if n else "test"},
            {"splits": {"validation": 5}},
            "conflicts with the split column",
        ),
    ],
)
def test_an_unusable_column_is_reported(columns, options, message):
    write_labels("labels.csv", range(30), **columns)
    with pytest.raises(InputError, match=message):
        Run(**options)


def test_columns_that_hold_topics_are_ignored():
    write_labels("labels.csv", range(30), subset=lambda n: "indoor", subject=lambda n: "physics")
    findings = Run().findings
    assert "Splits" not in findings
    assert "Groups" not in findings


def test_new_labels_move_no_image_to_another_split():
    write_labels("labels.csv", range(28))
    before = Run(splits={"development": 0.3})
    write_labels("labels.csv", [*range(32), 0, 0, 0])
    after = Run(splits={"development": 0.3})
    assert {name: stems & to_stems(range(28)) for name, stems in after.questions.items()} == (
        before.questions
    )
