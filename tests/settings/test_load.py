from pathlib import Path

import pytest

from vqaflow.errors import InputError
from vqaflow.settings.load import load_settings
from vqaflow.settings.plan import plan_run

PRESETS = Path(__file__).parents[2] / "config"


def load(**overrides):
    return load_settings(overrides, PRESETS)


def test_the_papers_preset_has_the_papers_figures():
    settings = load(preset="pseudo-labels", data="vqa")
    assert (settings.splits.labelled, settings.splits.validation) == (30_000, 53_171)
    assert settings.features.resnet.architecture == "resnet101"
    assert (settings.text.vocabulary_size, settings.generator.width) == (10_067, 512)
    adversarial = settings.adversarial
    assert (adversarial.rollouts, adversarial.discriminators.steps) == (3, 20)
    assert adversarial.learning_rate == 5e-5


def test_an_override_leaves_the_rest_of_its_group_alone():
    plain, changed = load(), load(butd={"training": {"epochs": "3"}})
    assert changed.butd.training.epochs == 3
    assert changed.butd.training.learning_rate == plain.butd.training.learning_rate
    assert changed.butd.width == plain.butd.width


def test_another_preset_takes_nothing_from_the_demo():
    settings = load(preset="small", data="vqa")
    assert (settings.name, settings.vqa.features, settings.seeds) == (
        "small",
        "detector",
        (0, 1, 2),
    )


@pytest.mark.parametrize("null", [None, "null"])
def test_experiments_can_be_removed_and_added(null):
    row = {"method": "Both", "sources": ["densecap", "baseline"]}
    experiments = load(experiments={"baseline": null, "both": row}).experiments
    assert "baseline" not in experiments
    assert experiments["both"].sources == ("densecap", "baseline")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seed": 1}, "Unknown setting seed. Did you mean seeds?"),
        ({"filter": {"kep": 1}}, "Unknown setting filter.kep. Did you mean filter.keep?"),
        ({"filter": {"threshold": 0.7}}, "Unknown setting filter.threshold. Did you mean filter."),
        ({"butd": {"training": {"epoch": 1}}}, "Did you mean butd.training.epochs?"),
        ({"rollouts": 2}, "Did you mean adversarial.rollouts?"),
        ({"experiments": {"x": {"method": "X", "source": []}}}, "mean experiments.x.sources?"),
        ({"experiments": {"x": {}}}, "experiments.x.method is missing"),
        ({"experiments": {"x": {"method": "X", "versus": ["basline"]}}}, "Did you mean baseline?"),
        ({"experiments": {"x": {"method": "X", "filter": "similarity"}}}, "needs pseudo-label"),
        ({"experiments": {"baseline": {"random": True}}}, "needs a filter"),
        ({"preset": "smal"}, "Did you mean small?"),
        ({"preset": "small"}, "--config data=FOLDER"),
        ({"filter": {"keep": 30}}, "filter.keep: Input should be less than or equal to 1"),
        ({"filter": 0.5}, "filter: expected a group of settings"),
        ({"mcan": {"heads": 7}}, "cannot be divided among 7 heads"),
        ({"experiments": {"x": {"method": "X", "tables": ["controls"]}}}, "add controls to tables"),
        ({"captions": {"folds": 1}}, "folds is at least 2"),
        ({"tables": ["table5"]}, "tables.0: Input should be 'table1_pseudo_labels'"),
        ({"experiments": {"mcan_cap": {"captions": {"treshold": 1}}}}, "captions.threshold?"),
        ({"experiments": {"nouns": {"captions": {"similarity": "total"}}}}, "needs a threshold"),
        ({"experiments": {"mcan": {"sweep": [0.5]}}}, "a sweep needs captions"),
        ({"experiments": {"question_sweep": {"sweep": [74]}}}, "question_sweep.sweep.0: Input"),
        ({"experiments": {"question_sweep": {"sweep": {"start": 0, "stp": 1}}}}, "sweep.st"),
        ({"experiments": {"ban": {"versus": ["question_sweep"]}}}, "such as question_sweep-0.67"),
        ({"generator": {"max_tokens": 10}}, "widest of adversarial.discriminators.kernels"),
        ({"experiments": {"basline": None}}, "Did you mean baseline?"),
        ({"experiments": {"x": {"method": "Baseline"}}}, "the same method"),
        ({"experiments": {"x": {"method": "X", "sources": ["borowed"]}}}, "mean borrowed?"),
        ({"teachers": {"borrowed": {"tag": False}}}, "Did you mean teachers.borrowed.tags?"),
        ({"teachers": {"borrowed": {"per_image": 0}}}, "it would write no pairs"),
        ({"teachers": {"densecap": {}}}, "cannot be named densecap"),
        ({"verdict": {"experiments": ["ours"]}}, "verdict.experiments: there is no experiment"),
        ({"verdict": {"experiments": ["baseline"]}}, "baseline cannot run in verdict.experiments"),
        ({"verdict": {"experiments": ["upper_bound"]}}, "upper_bound to have pseudo-labels"),
        ({"experiments": {"ours_captions": {"model": "mcan"}}}, "the same model without them"),
        ({"experiments": {"ours_captions": {"labels": "all"}}}, "labels to be labelled"),
        ({"tables": ["label_sweep"]}, "needs label_sweep.labels"),
        ({"label_sweep": {"labels": [9], "experiments": ["densecap"]}}, "only teachers"),
        ({"data": "vqa"}, "config/small.yaml"),
        ({"seeds": 3}, "seeds: expected a list"),
        ({"seeds": [1, 1]}, "twice"),
        ({"seeds": []}, "seeds: "),
        ({"name": "../elsewhere"}, "name: "),
    ],
)
def test_a_bad_setting_is_named(overrides, message):
    if "generator" in overrides:
        overrides |= {"preset": "pseudo-labels", "data": "vqa"}
    with pytest.raises(InputError) as error:
        load(**overrides)
    assert message in str(error.value)


def test_missing_files_are_named_before_any_job(tmp_path):
    with pytest.raises(InputError, match=r"no data folder .*absent"):
        plan_run(load(name=2024, data=str(tmp_path / "absent")), tmp_path, tmp_path)
    with pytest.raises(InputError, match=r"neither train2014\.zip nor train2014"):
        plan_run(load(name=2024, data=str(tmp_path)), tmp_path, tmp_path)
    with pytest.raises(InputError, match=r"text\.vectors: there is no file glove\.txt"):
        plan_run(load(text={"vectors": "glove.txt"}), tmp_path, tmp_path)


def test_a_range_of_thresholds_fans_out_with_the_papers_figures():
    rows = load(preset="similar-captions", data="vqa").rows
    swept = [row for name, row in rows.items() if name.startswith("question_sweep")]
    assert [row.captions.threshold for row in swept] == [n / 100 for n in range(60, 90)]
    assert {row.method: row.paper_accuracy for row in swept if row.paper_accuracy} == {
        "Question similarity 0.67": 67.26,
        "Question similarity 0.74": 67.32,
        "Question similarity 0.86": 67.15,
    }
    assert "minimum_set" not in rows


def test_a_table_brings_its_rival_and_a_new_row_joins_the_first_table():
    settings = load(
        tables=["table2_tags", "table1_pseudo_labels"],
        seeds=[4, 2, 7],
        table_seeds={"table2_tags": 2},
        experiments={"mine": {"method": "Mine"}},
    )
    assert (settings.rows["mcan"].tables, settings.rows["mine"].tables) == ((), ("table2_tags",))
    assert "ban" not in settings.rows
    assert settings.seeds_of("mcan") == settings.seeds_of("nouns") == (4, 2)
    assert settings.seeds_of("baseline") == (4, 2, 7)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"filter": {"captions": "imported"}}, "Imported captions need captions.file"),
        ({"captions": {"source": "pretrained"}}, "Pretrained captions need captions.model"),
        ({"captions": {"file": "results.json"}}, "captions.file is unused"),
    ],
)
def test_a_source_of_captions_goes_with_its_file_or_model(overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plan_run(load(**overrides), tmp_path, tmp_path)


def test_rows_and_sources_get_the_seeds_that_some_table_needs():
    few = {"table1_pseudo_labels": 2, "table1_captions": 1, "table3_similarity": 1}
    settings = load(seeds=[0, 1, 2], table_seeds=few)
    assert (settings.seeds_of("ban"), settings.sources["baseline"]) == ((0,), (0, 1))
    assert settings.seeds_of("mcan") == (0, 1, 2)  # Table 2's rows are compared with it


def test_a_row_of_a_sweep_can_be_a_rival_whichever_tables_are_made():
    experiments = {"total_oracle_sweep": {"versus": ["question_sweep-0.74"]}}
    rows = load(experiments=experiments, tables=["table1_captions"]).rows
    assert list(rows) == ["ban", "gqrc", "mcan", "mcan_cap"]


def test_a_new_row_with_captions_joins_a_table_that_shows_them():
    rows = load(experiments={"mine": {"method": "Mine", "captions": {}}}).rows
    assert rows["mine"].tables == ("table1_captions",)


def test_a_sweep_of_labels_compares_like_with_like_and_reuses_the_runs_own_number():
    sweep = {"labels": [600, 200], "experiments": ["ours_labels"]}
    rows = load(label_sweep=sweep).rows
    assert {row.title: row.versus for row in rows.values() if "label_sweep" in row.tables} == {
        "Minimum-Set Only": (),
        "Ours (labels only)": ("minimum_set",),
        "Minimum-Set Only, 200 labels": (),
        "Ours (labels only), 200 labels": ("minimum_set-labels200",),
    }


def test_the_verdict_is_about_the_first_of_its_experiments_that_runs():
    assert load().cross_validated == ("ours_captions", "minimum_set")
    assert load(experiments={"ours_captions": None}).cross_validated[0] == "ours_labels"
    both = {"ours_captions": {"versus": ["ours_labels", "minimum_set"]}}
    assert load(experiments=both).cross_validated == ("ours_captions", "minimum_set")
    assert load(experiments={"minimum_set": None}).cross_validated == ()
    assert load(tables=["table1_captions"]).cross_validated == ()
