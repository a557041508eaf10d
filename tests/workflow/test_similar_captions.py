"""The real workflow, with paper B's tables."""

import json
import re
import shutil

import pytest
import yaml
from PIL import Image

from vqaflow.api import Model
from workflow_runs import ROOT, Run, jobs_in, replace_answers, with_data

ROWS = yaml.safe_load((ROOT / "config/experiments/similar_captions.yaml").read_text())[
    "experiments"
]
TABLES = ["table1_captions", "table2_tags", "table3_similarity", "table4_thresholds"]
FEWER = dict.fromkeys(["ban", "nouns_adjectives", "nouns_verbs", "adjectives_verbs", "all_caption"])
FEWER |= dict.fromkeys(["mcan_cap", "total_oracle_sweep"])


def config(*sweep):
    swept = {"question_sweep": {"sweep": [0.1, 0.2, 0.66, *sweep]}}
    swept["question_similarity"] = {"captions": {"threshold": 0.66}}
    return dict(tables=TABLES, experiments=FEWER | swept, mcan={"layers": 1}, models=["nouns"])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = with_data(tmp_path_factory.mktemp("workflow"))
    run.output = run.snakemake(**config())
    return run


@pytest.fixture
def copy(finished, tmp_path):
    return Run(shutil.copytree(finished.folder, tmp_path / "copy"))


@pytest.mark.parametrize("view", TABLES)
def test_tables_have_their_documented_columns_and_are_printed(finished, view):
    columns = "method, accuracy, yes_no, number, other, ci_low, ci_high, seeds, paper_accuracy"
    rows = finished.sql(f"SELECT difference, difference_low, captioned, {columns} FROM {view}")
    assert all((row[0] is None) == (row[3] == "MCAN") for row in rows)
    assert f"## {view}\n" in finished.output


def test_total_similarity_is_marked_as_an_oracle_everywhere(finished):
    summary = (finished.results / "summary.md").read_text()
    assert set(re.findall(r"Total similarity[^|]*?(?= +\|)", summary)) == {
        "Total similarity (oracle)"
    }
    assert "reads the true answer" in summary


def test_the_share_with_a_caption_is_the_share_that_is_similar_enough(finished):
    shares = dict(finished.sql("SELECT experiment, captioned FROM results"))
    (expected,) = finished.sql(
        "SELECT 100 * avg((question_similarity >= 0.66)::INT),"
        " 100 * avg((oracle_similarity >= 0.76)::INT) FROM caption_similarity"
    )
    assert all(0 < share < 100 for share in expected)
    assert (shares["question_similarity"], shares["total_oracle"]) == pytest.approx(expected)
    assert (shares["mcan"], shares["question_sweep-0.1"], shares["gqrc"]) == (0, 100, None)


def test_thresholds_that_select_the_same_captions_train_once(finished):
    assert finished.sql("SELECT threshold, trained_as FROM table4_thresholds") == [
        (0.1, "question_sweep-0.1"),
        (0.2, "question_sweep-0.1"),
        (0.66, "question_similarity"),
    ]
    trained = re.findall(r"\[train_vqa (question\S*) 0\] steps 100%", finished.output)
    assert sorted(trained) == ["question_similarity", "question_sweep-0.1"]


def test_a_new_threshold_trains_only_its_own_model(copy):
    assert not jobs_in(copy.snakemake("--dry-run", **config()))
    output = copy.snakemake(**config(0.3, 0.99))
    assert re.findall(r"\[train_vqa (\S+) 0\] steps 100%", output) == ["question_sweep-0.99"]
    assert len(copy.sql("FROM table4_thresholds")) == 5


def test_the_captioner_is_measured_and_the_similarities_are_plotted(finished):
    assert finished.sql("SELECT images, count FROM caption_quality")[0] == ("validation", 20)
    assert len(finished.sql("FROM caption_quality WHERE bleu1 > 20")) == 3
    with Image.open(finished.results / "figures/similarity.png") as figure:
        assert len(figure.convert("L").getcolors()) > 1


def test_validation_answers_and_captions_reach_the_oracle_alone(finished, copy):
    def replace_captions(content):
        for annotation in content["annotations"]:
            annotation["caption"] = "A giraffe"

    copy.edit("v2_Annotations_Val_mscoco.zip", replace_answers)
    copy.edit("annotations_trainval2014.zip", replace_captions, "captions_val")
    copy.delete_training_records()
    assert "[train_captioner 0] steps 100%" in copy.snakemake(**config())
    for query in ("FROM captions WHERE source = 'captioner'", "FROM curves"):
        assert copy.sql(query) == finished.sql(query)
    answers = "list((caption, answer) ORDER BY question_id)"
    query = f"SELECT experiment, {answers} FROM predictions GROUP BY 1"
    before, after = dict(finished.sql(query)), dict(copy.sql(query))
    assert [name for name in before if before[name] != after[name]] == ["total_oracle"]


def test_pseudo_labels_combine_with_any_model_and_imported_captions(copy):
    ids = [image_id for (image_id,) in copy.sql("SELECT image_id FROM images")]
    results = [{"image_id": image_id, "caption": "A zebra."} for image_id in ids]
    (copy.folder / "results.json").write_text(json.dumps(results))
    both = dict(method="Both", model="ban", sources=["baseline"], filter="similarity", captions={})
    copy.snakemake(
        tables=["table1_captions"],
        experiments=dict.fromkeys(ROWS) | {"both": both},
        captions={"source": "imported", "file": "results.json"},
        filter={"captions": "imported"},
    )
    assert copy.sql("SELECT DISTINCT caption FROM predictions") == [("a zebra",)]
    (kept,) = copy.sql("SELECT count(*) FROM pseudo_labels WHERE kept HAVING count(*) > 0")
    assert copy.sql("SELECT pseudo_labels FROM results") == [kept]
    assert not {("table2_tags",), ("table4_thresholds",)} & set(copy.sql("SHOW TABLES"))


def test_a_moved_model_writes_its_own_captions_and_answers_as_in_the_run(finished, tmp_path):
    model = Model(shutil.copytree(finished.results / "models/nouns", tmp_path / "model"))
    data = finished.folder / "data"
    shutil.unpack_archive(data / "v2_Questions_Val_mscoco.zip", tmp_path / "questions")
    pairs = model.predict(*(tmp_path / "questions").iterdir(), data / "val2014.zip")
    assert [p.answer for p in sorted(pairs, key=lambda p: p.question_id)] == finished.answers()[
        "nouns"
    ]
    assert (tmp_path / "model/captioner/model.safetensors").exists()
