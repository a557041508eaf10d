from pathlib import Path

import numpy as np
import pytest

from support import rows_of, write_table
from vqaflow import tables
from vqaflow.evaluation.bootstrap import bootstrap, resample
from vqaflow.evaluation.experiments import list_experiments
from vqaflow.evaluation.queries import build_table
from vqaflow.evaluation.scores import score_predictions
from vqaflow.settings.experiments import CaptionUse, Experiment

QUERIES = Path(__file__).parents[2] / "workflow/queries"
TYPES = ["yes/no", "number", "other", "other"]
# Which of four questions each seed answers rightly.
RIGHT = {
    "upper_bound": ["1111", "1111"],
    "ours": ["1010", "1110"],
    "minimum_set": ["1000", "0000"],
    "one_seed": ["1110"],
}
FIRST = ("table1_pseudo_labels",)


@pytest.fixture
def query(tmp_path):
    questions = [
        {"question_id": i, "image_id": i // 2, "answers": ["1"], "answer_type": answer_type}
        for i, answer_type in enumerate(TYPES)
    ]
    answers = [
        {"experiment": name, "seed": seed, "question_id": i, "answer": answer}
        | {"caption": "a dog" if name == "one_seed" and i == 2 else None}
        for name, seeds in RIGHT.items()
        for seed, given in enumerate(seeds)
        for i, answer in enumerate(given)
    ]
    files = {
        n: tmp_path / n for n in ("questions", "predictions", "resamples", "experiments", "curves")
    }
    write_table(files["questions"], tables.QUESTIONS, questions)
    volumes = [{"model": name, "seed": 0, "metric": "pseudo_labels", "value": 7} for name in RIGHT]
    write_table(files["curves"], tables.CURVES, volumes)
    unscored = write_table(tmp_path / "unscored", tables.PREDICTIONS, answers)
    score_predictions([unscored], files["questions"], files["predictions"])
    bootstrap(files["predictions"], files["questions"], files["resamples"])
    experiments = {
        "upper_bound": Experiment("Upper", FIRST, paper_accuracy=62.09),
        "ours": Experiment("Ours", FIRST, sources=("densecap",), versus=("minimum_set", "removed")),
        "minimum_set": Experiment("Minimum", FIRST),
        "one_seed": Experiment(
            "Total", ("table3_similarity",), captions=CaptionUse("total", 0.7), versus=("ours",)
        ),
    }
    captions = "detector_phrases", "human", {}, "imported"
    list_experiments(files["experiments"], experiments, 3000, *captions, True, [])

    def run(name, query=None):
        views = {view: [file] for view, file in files.items() if view != name}
        files[name] = tmp_path / name
        build_table(QUERIES / f"{query or name}.sql", files[name], **views)
        return rows_of(files[name])

    run("comparisons")
    run("results")
    return run


def test_imported_features_put_upper_bound_beside_its_published_figure(query):
    [row] = query("reproduction")
    assert (row["method"], row["difference"], row["flagged"]) == ("Upper", 37.91, True)
    assert "not comparable" in row["paper_note"]


def test_table1_equals_figures_worked_out_by_hand(query):
    upper, ours, minimum = query("table1_pseudo_labels", "pseudo_label_table")
    assert [row["accuracy"] for row in (upper, ours, minimum)] == [100, 62.5, 12.5]
    assert (ours["yes_no"], ours["number"], ours["other"], ours["seeds"]) == (100, 50, 50, 2)
    assert [row["gap_closed"] for row in (upper, ours, minimum)] == [
        1,
        pytest.approx(50 / 87.5, abs=0.005),
        0,
    ]
    assert (ours["ci_low"], ours["ci_high"], upper["ci_low"]) == (50, 100, 100)
    assert (ours["dense_captions"], ours["filter_captions"]) == ("detector_phrases", None)
    assert (upper["paper_accuracy"], ours["paper_accuracy"]) == (62.09, None)
    assert "not comparable" in upper["paper_note"]


def test_differences_are_paired(query):
    # Ours leads by 0, 50, 100 and 50 points on the four combinations of seed and image.
    assert list(query("comparisons")[0].values()) == ["Ours", "Minimum", 50, 0, 100, 2]


def test_a_row_with_fewer_seeds_is_compared_on_those(query):
    (row,) = query("table3_similarity", "caption_table")
    assert (row["method"], row["oracle"], row["seeds"]) == ("Total (oracle)", True, 1)
    assert (row["accuracy"], row["captioned"], row["versus"]) == (75, 25, "Ours")
    # In seed 0 it leads by 50 points on one image and by none on the other.
    assert (row["difference"], row["difference_low"], row["difference_high"]) == (25, 0, 50)


def test_resampling_images_gives_the_binomial_standard_error():
    scores = (np.arange(400) % 2).astype(float).reshape(1, 1, 400)
    assert resample(scores, np.ones(400, int)).std() == pytest.approx(50 / 400**0.5, rel=0.06)


def test_resampling_seeds_gives_the_standard_error_of_their_mean():
    seeds = np.array([0.3, 0.4, 0.5])
    scores = np.broadcast_to(seeds[None, :, None], (1, 3, 10))
    spread = resample(scores, np.ones(10, int)).std()
    assert spread == pytest.approx(100 * seeds.std() / 3**0.5, rel=0.06)
