"""From a spreadsheet and drawings to a model and a report, with the package from a wheel."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from functools import partial
from zipfile import ZipFile

import pytest
import yaml
from PIL import Image, ImageDraw
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import commands
from benchmark_runs import run_benchmark
from browser import opened
from vqaflow.api import InputError, Model
from vqaflow.evaluation.queries import query_run
from workflow_runs import ROOT, jobs_in

# VQA's evaluator would take the first two for one answer, and the last two for another.
GRADES = {"red": "B+", "blue": "B-", "yellow": "None", "green": "0"}
MARKUP = "<script>console.log(1)</script><img src=x>'); DROP TABLE questions; --"
QUICK = {
    "seeds": [0],
    "features": {"shards": 1, "detector": {"size": 64, "min_regions": 2}},
    "text": {"common_words": 300},
    "butd": {"width": 32, "training": {"min_steps": 100, "batch_size": 32}},
    "verdict": {"folds": 2},
    "experiments": {"ours_labels": None},
}


def draw(folder):
    """Sixty cards of one colour each. The first 40 have labels, and the next 8 validate."""
    rows, captions = [], [("image", "caption")]
    for number in range(60):
        colour = list(GRADES)[number % 4]
        image = Image.new("RGB", (64, 64), colour)
        ImageDraw.Draw(image).text((2, 2), str(number))
        image.save(folder / f"card {number}.png")
        asked = {"What grade is it?": GRADES[colour], MARKUP: "=007"}
        rows += [(f"card {number}", *pair) for pair in asked.items()]
        captions.append((f"card {number}", f"A {colour} card. {MARKUP}"))
    header = [("Photo", "Question", "Answer")]
    files = {"labels {v2}": header + rows[:80], "val": header + rows[80:96], "captions": captions}
    for name, content in files.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=";").writerows(content)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    draw(folder := tmp_path_factory.mktemp("my cards"))
    return folder


@pytest.fixture(scope="module")
def vqaflow(folder, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", site, ROOT], check=True
    )
    with ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    call = partial(commands.vqaflow, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)})

    def succeeding(*arguments):
        result = call(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    succeeding.or_fails, succeeding.site = call, site
    return succeeding


@pytest.fixture(scope="module")
def run(folder, vqaflow):
    vqaflow("init", "labels {v2}.csv", ".", "--validation", "val.csv", "--captions", "captions.csv")
    with (folder / "vqaflow.yaml").open("a") as file:
        yaml.safe_dump(QUICK, file)
    output = vqaflow("run", "--cores", "2")
    assert str(vqaflow.site / "vqaflow/bundled") in output
    assert "The report: results/own/report.html" in output
    return folder / "results/own"


@pytest.fixture(scope="module")
def moved(run, tmp_path_factory):
    return shutil.copytree(run / "model", tmp_path_factory.mktemp("elsewhere") / "cards")


@pytest.fixture(scope="module")
def model(moved):
    return Model(moved)


def sql(run, query):
    return query_run(run, query)[1]


def test_it_learns_from_drawings_and_keeps_answers_apart(run, model):
    assert sql(run, "SELECT min(accuracy) FROM table1_pseudo_labels") == [(100,)]
    assert {*GRADES.values(), "=007"} <= {*model.answers}


def test_a_second_run_does_nothing_though_its_results_lie_among_the_images(run, vqaflow):
    assert "Nothing to be done" in vqaflow("run")


def test_new_labels_need_no_new_features(run, folder, vqaflow):
    saved = (labels := folder / "labels {v2}.csv").read_bytes()
    labels.write_bytes(saved + b"card 50;Is it new?;yes")
    os.utime(labels, (0, 0))  # as when it is restored from a copy
    plan = vqaflow("run", "--dry-run")
    labels.write_bytes(saved)
    assert "train_vqa" in plan
    assert "detector_features" not in plan


@pytest.fixture
def project_copy(run, folder, tmp_path):
    """Without .snakemake/, and with modification times in the future that ignore job order."""
    project = shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".snake*"))
    for index, path in enumerate(sorted(project.rglob("*"))):
        os.utime(path, (0, time.time() + 3600 + index))
    return project


def test_a_copy_is_current_in_another_installation_until_its_content_changes(project_copy):
    def plan_jobs():
        result = commands.vqaflow("run", "--dry-run", cwd=project_copy)
        assert result.returncode == 0, result.stderr
        return jobs_in(result.stdout + result.stderr)

    assert plan_jobs() == {}
    before = (image := project_copy / "card 59.png").stat()
    Image.new("RGB", (8, 8)).save(image)
    os.truncate(image, before.st_size)
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"detector_features", "train_vqa"} <= plan_jobs().keys()


def test_a_truncated_model_is_rebuilt_and_an_unused_one_is_removed(run, project_copy):
    models = project_copy / "results/own/models"
    shutil.copytree(models / "ours_captions", models / "backup")
    os.truncate(models / "minimum_set/model.safetensors", 100)
    result = commands.vqaflow("run", "--config", "verdict={experiments: []}", cwd=project_copy)
    assert result.returncode == 0, result.stderr
    assert sorted(path.name for path in models.iterdir()) == ["backup", "minimum_set"]
    expected = (run / "vqa/minimum_set/seed0/model.safetensors").read_bytes()
    assert (models / "minimum_set/model.safetensors").read_bytes() == expected
    assert "train_vqa" not in result.stdout + result.stderr


def test_the_moved_model_gives_the_runs_own_predictions(run, moved, vqaflow, tmp_path):
    vqaflow("predict", moved, "val.csv", ".", "-o", tmp_path / "answers.json")
    given = json.loads((tmp_path / "answers.json").read_text())
    query = """SELECT question_id, answer FROM predictions JOIN experiments USING (experiment)
        WHERE method = (SELECT chosen FROM verdict) ORDER BY 1"""
    assert [(row["question_id"], row["answer"]) for row in given] == sql(run, query)


def test_ask_answers_with_confidences_and_a_picture(run, vqaflow, tmp_path):
    picture = tmp_path / "looked.png"
    said = vqaflow("ask", run, "card 57.png", "What grade is it?", "--attention", picture)
    answers, confidences = zip(*(line.split() for line in said.splitlines()), strict=True)
    assert answers[0] == "B-"
    assert 0.5 < float(confidences[0]) <= sum(map(float, confidences)) < 1.01
    with Image.open(picture) as image:
        assert image.getpixel((384, 384))[:2] == (0, 0)  # still blue


def test_python_takes_an_image_in_memory(model):
    assert (
        model.ask(Image.new("RGB", (90, 50), "red"), "What grade is it?", top=1)[0].answer == "B+"
    )
    with pytest.raises(InputError, match="question: it is empty"):
        model.ask(Image.new("RGB", (9, 9)), " ")


def test_label_asks_new_images_the_labels_questions_once_each(model, folder, tmp_path):
    for number in (58, 59):
        shutil.copy(folder / f"card {number}.png", tmp_path)
    assert sorted((pair.image, pair.question, pair.answer) for pair in model.label(tmp_path)) == [
        ("card 58.png", MARKUP, "=007"),
        ("card 58.png", "What grade is it?", "None"),
        ("card 59.png", MARKUP, "=007"),
        ("card 59.png", "What grade is it?", "0"),
    ]


def test_export_writes_the_kept_pairs_from_any_folder(run, tmp_path):
    assert commands.vqaflow("export", run, "-o", "a.parquet", cwd=tmp_path).returncode == 0
    exported = sql(
        run, f"SELECT image.path, question, answer FROM '{tmp_path}/a.parquet' ORDER BY ALL"
    )
    kept = (
        "SELECT member, question, answer FROM pseudo_labels JOIN images USING (image_id) WHERE kept"
    )
    assert exported == sql(run, f"{kept} ORDER BY ALL")
    assert {name for name, *_ in exported} == {f"card {number}.png" for number in range(48, 60)}


def test_no_picture_of_attention_replaces_its_image(model, folder):
    with pytest.raises(InputError, match="is an input"):
        model.ask(folder / "card 1.png", "What?", attention=folder / "card 1.png")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_report_opens_with_the_verdict_and_shows_text_as_text(run, width):
    [(verdict,)] = sql(run, "SELECT verdict FROM verdict")
    with opened(run / "report.html", width) as page:
        text = page.inner_text("body")
        assert text.startswith(f"Pseudo-labels {verdict}.")
        assert "commonest answer, “=007”, scores 50.0%" in text
        assert f"card. {MARKUP}" in text
        assert page.locator("script").count() == 0
        assert page.locator(".card img").count() == 12


def test_tables_come_in_three_formats_and_curves_go_to_tensorboard(run):
    for ending, cell in {"md": "100.00 |", "csv": ",100.0,", "tex": "100.00 &"}.items():
        assert cell in (run / f"tables/table1_pseudo_labels.{ending}").read_text()
    events = EventAccumulator(str(run / "tensorboard/minimum_set/seed0")).Reload().Scalars("loss")
    query = "SELECT step, value::FLOAT FROM curves WHERE model = 'minimum_set' AND metric = 'loss'"
    assert [(event.step, event.value) for event in events] == sql(run, f"{query} ORDER BY step")


def test_snakemakes_own_report_holds_ours(run, vqaflow, tmp_path):
    vqaflow("run", "--report", tmp_path / "workflow.zip")
    with ZipFile(tmp_path / "workflow.zip") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
    assert (run / "report.html").read_bytes() in contents


def test_the_command_benchmark_runs(run, tmp_path):
    rows = run_benchmark("benchmarks.commands", tmp_path / "commands.parquet", run)
    assert {"ask", "export, csv", "init, small xlsx", "label, small"} <= {r["stage"] for r in rows}
