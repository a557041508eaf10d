# Which views a run has, and what each is made from.

import time
from typing import get_args

from vqaflow.jobs.provenance import read_packed_experiments
from vqaflow.settings.experiments import Table

STARTED = time.time()
TABLES = [name for name in get_args(Table) if any(name in row.tables for row in ROWS.values())]
TEACHERS = [settings.teachers[name] for name in settings.sources if name in settings.teachers]
ASKED = sorted(
    {origin for teacher in TEACHERS if teacher.ask for origin in teacher.captions}
    | ({plan.dense_captions} if "densecap" in settings.sources else set())
)
SHARED_QUERIES = dict.fromkeys(get_args(Table), "caption_table") | {
    "table1_pseudo_labels": "pseudo_label_table",
    "ablation": "pseudo_label_table",
    "label_sweep": "label_sweep",
}


def views(*names, when=True):
    return {name: [table(name)] for name in names if when}


def formatted(name):
    return [f"{RUN}/tables/{name}.{ending}" for ending in ("md", "csv", "tex")]


def every_curve():
    folders = [
        f"generators/{source}/seed{seed}"
        for source, seeds in settings.sources.items()
        for seed in seeds
        if source in GENERATORS
    ]
    folders += {"region_captioner"} & set(plan.captions)
    folders += [f"captioner/fold{fold}" for fold in FOLDS if "captioner" in plan.captions]
    models = dict.fromkeys(trained(name, seed) for name in ROWS for seed in settings.seeds_of(name))
    return [f"{folder}/curves.parquet" for folder in [*(f"{RUN}/{f}" for f in folders), *models]]


# Each view that a query makes, with the views that it reads: none, if the run has no use for it.
QUERIES = {
    "questions": {"parts": [rules.split.output[name] for name in SPLITS]},
    "captions": {"parts": [captions(source) for source in plan.captions]},
    "pseudo_labels": {"parts": every_source(settings.filter_of)},
    "caption_questions": {"parts": asked_about(*ASKED)},
    "curves": {"parts": every_curve},
    "results": views(
        "experiments", "predictions", "questions", "resamples", "curves", "comparisons"
    ),
    "question_types": views("experiments", "predictions", "questions"),
    "comparisons": views("experiments", "predictions", "resamples"),
    "reproduction": views("results", when=IMPORTED and ROWS.keys() & {"upper_bound", "mcan"}),
    "keep_rates": views("pseudo_labels", when=settings.sources),
    "diversity": views("diversity_by_seed", when=settings.sources),
    "caption_similarity": {
        "matched": [f"{RUN}/matched/splits/validation.parquet"] * bool(APPENDING)
    },
    **{name: views("results", when=name in TABLES) for name in get_args(Table)},
}
# The views that other rules make, and whether the run has a use for them.
STAGE_VIEWS = {
    "findings": OWN,
    "diversity_by_seed": settings.sources,
    "truth": settings.sources and settings.drawn,
    "verdict": settings.cross_validated,
    "caption_quality": APPENDING and "human" in plan.captions,
}
# The views that every run has.
CORE_VIEWS = ["experiments", "images", "inputs", "predictions", "resamples", "splits", "vocabulary"]
VIEWS = [name for name, inputs in QUERIES.items() if any(inputs.values())]
VIEWS += [name for name, used in STAGE_VIEWS.items() if used]
DETAILS = ["comparisons", "caption_quality", "keep_rates", "diversity", "truth"]
DETAILS = [name for name in DETAILS if name in VIEWS]
# The same for the other files that users open.
EXTRAS = [
    (rules.plot_similarities.output, APPENDING),
    (rules.plot_label_sweep.output, "label_sweep" in TABLES),
    ([HANDED], settings.candidates),
    *((formatted(name), name in TABLES) for name in get_args(Table)),
    *(([f"{RUN}/test/{name}.json"], name in settings.test_split) for name in ROWS),
]


def query_inputs(wildcards):
    name = wildcards.name
    file = SHARED_QUERIES.get(name, name)
    inputs = {view: files() if callable(files) else files for view, files in QUERIES[name].items()}
    return inputs | {"query": ROOT / f"workflow/queries/{file}.sql"}


def get_unused_results():
    """The results that earlier settings can have led to, and that the present ones do not."""
    unused = [table(name) for name in [*QUERIES, *STAGE_VIEWS] if name not in VIEWS]
    unused += [file for files, used in EXTRAS if not used for file in files]
    experiments = {*ROWS, *read_packed_experiments(RECORDS)} - {*settings.packed}
    return unused + [f"{RUN}/models/{name}" for name in experiments]


def show_results():
    headline, summary = map(Path, rules.summary.output[:2])
    if headline.exists() and headline.stat().st_mtime > STARTED:
        print(f"\n{headline.read_text('utf-8')}")
        print("These tables:", *map(table, TABLES), sep="\n  ")
        print(f"All results: {summary}")
        if Path(HANDED).exists():
            print(f"The model: {HANDED}")
        if Path(rules.write_report.output.page).exists():
            print(f"The report: {rules.write_report.output.page}")
