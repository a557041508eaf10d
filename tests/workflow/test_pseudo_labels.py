"""The real workflow, with paper A's table."""

import random
import re
import shutil

import pytest
import yaml
from PIL import Image

from browser import opened
from support import rows_of
from vqaflow.data.demo.write import write_demo
from vqaflow.jobs.records import RecordStore
from workflow_runs import ROOT, Run, jobs_in, replace_answers, with_data

PAPER = yaml.safe_load((ROOT / "config/experiments/pseudo_labels.yaml").read_text())["experiments"]
ROWS = [*PAPER, "ours_labels", "ours_captions"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    run = with_data(tmp_path_factory.mktemp("workflow"))
    run.output = run.snakemake()
    return run


@pytest.fixture
def copy(finished, tmp_path):
    return Run(shutil.copytree(finished.folder, tmp_path / "copy"))


def test_the_run_shows_progress_and_ends_with_its_table(finished):
    assert re.search(r"\[train_vqa upper_bound 0\] steps 100%", finished.output)
    ending = finished.output.rpartition("steps (100%) done")[2]
    assert re.search(r"\| Minimum-Set Only +\| +\d+\.\d\d \|.*48\.90 \|", ending)
    assert "one seed" in ending
    assert "Dense captions: region captioner" in ending
    assert "results/tiny/tables/table1_pseudo_labels.parquet" in ending


@pytest.mark.parametrize(
    ("view", "columns"),
    {
        "questions": "question_id, image_id, question, answers, answer_type, split",
        "vocabulary": "id, token, count",
        "captions": "image_id, source, caption",
        "pseudo_labels": "source, seed, image_id, question, answer, similarity, kept",
        "predictions": "experiment, seed, question_id, answer, score",
        "table1_pseudo_labels": "method, accuracy, yes_no, number, other, ci_low, ci_high, seeds,"
        " paper_accuracy, gap_closed",
        "diversity": "source, novel_questions, unique_ngrams, self_bleu",
    }.items(),
)
def test_views_have_their_documented_columns(finished, view, columns):
    assert finished.sql(f"SELECT {columns} FROM {view}")


def test_every_source_labels_unlabelled_images_only(finished):
    query = (
        "SELECT DISTINCT source, split FROM pseudo_labels JOIN splits USING (image_id) WHERE kept"
    )
    sources = ["adversarial", "baseline", "borrowed", "captioned", "densecap"]
    assert sorted(finished.sql(query)) == [(source, "unlabelled") for source in sources]


def test_a_collapse_would_show_in_the_curves(finished):
    query = "SELECT DISTINCT metric FROM curves WHERE model = 'adversarial_generator'"
    metrics = {metric for (metric,) in finished.sql(query)}
    assert {"reward", "text_accuracy", "pair_accuracy", "distinct_questions"} <= metrics


def test_the_report_has_the_papers_figures_curves_and_rejected_pairs(finished):
    with opened(finished.results / "report.html", 390) as page:
        text = page.inner_text("main")
        for part in ("48.90", "not comparable", "Reward", "Pairs: adversarial", "Captions: human"):
            assert part in text
        assert page.locator(".card .no", has_text="similarity").count()


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.snakemake()


def test_the_filters_threshold_reruns_only_what_depends_on_it(finished):
    plan = finished.snakemake("--dry-run", filter={"keep": 0.6})
    jobs = jobs_in(plan)
    assert (jobs.pop("train_vqa"), jobs.pop("predict")) == (2, 2)  # filtered and random
    after = {"score", "bootstrap", "query", "summary", "record_run", "all", "total"}
    after |= {"write_report", "tensorboard"}
    assert set(jobs) == {"keep_best", "keep_random", *after}


def test_only_scoring_and_the_questions_view_receive_validation_answers(finished):
    producers = RecordStore(finished.results).read_producers()
    readers = {key for key, job in producers.items() if "splits/validation.parquet" in job.inputs}
    assert readers == {"tables/predictions.parquet", "tables/questions.parquet"}


def test_validation_answers_reach_no_model_and_hidden_labels_only_upper_bound(finished, copy):
    hidden = {
        i for (i,) in finished.sql("SELECT question_id FROM questions WHERE split = 'unlabelled'")
    }

    # Dealing the same words and answers out anew holds the token vocabulary fixed.
    def deal_words(content):
        questions = [q for q in content["questions"] if q["question_id"] in hidden]
        words = " ".join(question["question"] for question in questions).split()
        random.Random(0).shuffle(words)
        for index, question in enumerate(questions):
            question["question"] = " ".join(words[index :: len(questions)])

    def deal_answers(content):
        annotations = [a for a in content["annotations"] if a["question_id"] in hidden]
        ids = random.Random(0).sample(sorted(hidden), len(hidden))
        for annotation, question_id in zip(annotations, ids, strict=True):
            annotation["question_id"] = question_id

    copy.edit("v2_Questions_Train_mscoco.zip", deal_words)
    copy.edit("v2_Annotations_Train_mscoco.zip", deal_answers)
    copy.edit("v2_Annotations_Val_mscoco.zip", replace_answers)
    copy.delete_training_records()
    output = copy.snakemake()
    assert "[train_vqa minimum_set 0] steps 100%" in output
    assert not re.search(r"\[(\w*train|teach|generate|predict).*reusing", output)
    assert copy.sql("SELECT max(accuracy) FROM table1_pseudo_labels") == [(0,)]
    for view in ("vocabulary", "pseudo_labels", "verdict"):
        assert copy.sql(f"FROM {view}") == finished.sql(f"FROM {view}")
    before, after = finished.answers(), copy.answers()
    assert [name for name in before if before[name] != after[name]] == ["upper_bound"]


def test_captions_reach_no_row_that_claims_to_do_without_them(finished, copy):
    def reword(content):
        for annotation in content["annotations"]:
            annotation["caption"] = "A giraffe is in the sky."

    copy.edit("annotations_trainval2014.zip", reword, "captions")
    copy.snakemake()
    before, after = finished.answers(), copy.answers()
    assert [name for name in before if before[name] != after[name]] == ["ours_captions"]


def test_the_run_gives_its_verdict_and_hands_over_the_model_that_it_names(finished):
    [(verdict, chosen)] = finished.sql("SELECT verdict, chosen FROM verdict")
    assert f"Pseudo-labels {verdict}. " in finished.output
    name = {"Ours (with captions)": "ours_captions", "Minimum-Set Only": "minimum_set"}[chosen]
    handed, trained = (finished.results / f for f in ("model", f"vqa/{name}/seed0"))
    for file in ("model.safetensors", "answers.parquet"):
        assert (handed / file).read_bytes() == (trained / file).read_bytes()


def test_a_folds_teacher_borrows_no_held_out_label(finished):
    fold = finished.results / "subsets/fold0"
    known, held_out, borrowed = (
        rows_of(fold / f"{name}.parquet")
        for name in (
            "splits/labelled",
            "splits/validation_prompts",
            "pseudo_labels/captioned/seed0/pairs",
        )
    )
    assert not {row["image_id"] for row in held_out} & {r["image_id"] for r in known + borrowed}
    asked = {row["question"] for row in borrowed if row["guesses"]}
    assert set() < asked <= {row["question"] for row in known}


def test_a_sweep_of_labels_gives_a_table_and_a_plot(copy):
    sweep = {"labels": [50, 100], "experiments": ["minimum_set", "ours_labels"]}
    output = copy.snakemake(label_sweep=sweep)
    assert sorted(re.findall(r"\[train_vqa (\S+) 0\] steps 100%", output)) == [
        "minimum_set-labels50",
        "ours_labels-labels50",
    ]
    query = """SELECT labels, method, difference IS NOT NULL, value FROM label_sweep
        JOIN curves ON model = experiment AND metric = 'human_labels' ORDER BY ALL"""
    assert copy.sql(query) == [
        (50, "Minimum-Set Only", False, 40),
        (50, "Ours (labels only)", True, 40),
        (100, "Minimum-Set Only", False, 80),
        (100, "Ours (labels only)", True, 80),
    ]
    with Image.open(copy.results / "figures/label_sweep.png") as figure:
        assert len(figure.convert("L").getcolors()) > 1


def test_new_pixels_get_new_features_even_after_an_interruption(copy):
    write_demo(
        copy.folder / "other", copy.folder / "t", train_images=60, validation_images=20, seed=1
    )
    shutil.copy(copy.folder / "other/val2014.zip", copy.folder / "data")
    assert "Minimum-Set Only" not in copy.snakemake("--until", "list_images")
    assert not list(copy.results.glob("model*/*")) + list(copy.results.glob("report.html"))
    assert "resnet_features" in copy.snakemake("--dry-run")


def test_an_edited_image_in_a_folder_is_noticed(tmp_path):
    run = with_data(tmp_path)
    shutil.unpack_archive(tmp_path / "data/val2014.zip", tmp_path / "data")
    (tmp_path / "data/val2014.zip").unlink()
    run.snakemake("--until", "list_images")
    first, second, *_ = (tmp_path / "data/val2014").iterdir()
    first.write_bytes(second.read_bytes())
    assert "using 80 of 80 images" in run.snakemake("--until", "list_images")


def test_removed_rows_leave_no_tables_behind(copy):
    copy.snakemake(experiments=dict.fromkeys(set(ROWS) - {"minimum_set"}))
    assert copy.sql("SELECT method, pseudo_labels FROM table1_pseudo_labels") == [
        ("Minimum-Set Only", 0)
    ]
    views = {name for (name,) in copy.sql("SHOW TABLES")}
    assert not views & {"pseudo_labels", "keep_rates", "diversity", "captions", "caption_questions"}
    assert "verdict" not in views
    assert not list(copy.results.glob("model*/*"))


def test_the_table_counts_the_pairs_that_each_row_trained_on(finished):
    kept = dict(finished.sql("SELECT source, count(*) FROM pseudo_labels WHERE kept GROUP BY 1"))
    used = dict(finished.sql("SELECT experiment, pseudo_labels FROM table1_pseudo_labels"))
    assert used["adversarial_filtered"] == used["adversarial_random"] == kept["adversarial"]
    assert used["densecap"] == kept["densecap"]


def test_data_without_region_descriptions_gets_phrases_from_the_detector(tmp_path):
    run = with_data(tmp_path)
    (tmp_path / "data/region_descriptions.json.zip").unlink()
    experiments = dict.fromkeys(ROWS)
    experiments["densecap"] = {"filter": "similarity"}
    run.snakemake(
        experiments=experiments,
        seeds=[3, 4],
        vqa={"features": "detector"},
        filter={"captions": "human"},
    )
    query = "SELECT dense_captions, filter_captions, seeds FROM table1_pseudo_labels"
    assert run.sql(query) == [("detector_phrases", "human", 2)]
    assert not (run.results / "features/resnet").exists()


def test_an_unknown_setting_stops_the_run_before_any_job(tmp_path):
    output = with_data(tmp_path).snakemake(succeeds=False, butd={"widht": 3})
    assert "Unknown setting butd.widht. Did you mean butd.width?" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_a_fault_in_the_data_is_repeated_at_the_end(tmp_path):
    run = with_data(tmp_path)
    run.edit("v2_Questions_Val_mscoco.zip", lambda c: c["questions"][0].update(image_id=999))
    output = run.snakemake(succeeds=False)
    assert any("image 999, which is not among" in line for line in output.splitlines()[-6:])
    assert "Traceback" not in output
