# The run's settings, and the helpers that rules share.

import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from vqaflow.data.own.inputs import OwnInputs
from vqaflow.errors import InputError
from vqaflow.fingerprint import fingerprint
from vqaflow.jobs.records import RecordStore
from vqaflow.jobs.staleness import get_file_key
from vqaflow.settings.experiments import GENERATORS
from vqaflow.settings.fitting import fit_to_data
from vqaflow.settings.load import load_settings
from vqaflow.settings.plan import plan_run

ROOT = Path(workflow.basedir)
STAGE = str(ROOT / "workflow/scripts/stage.py")


@contextmanager
def exit_on_input_error():
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


with exit_on_input_error():
    settings = load_settings(config, ROOT / "config")
    OWN, NOTES = settings.preset == "own", []
    if OWN:
        IMAGE_COLLECTION = OwnInputs(settings.own).open_images()
        settings, NOTES = fit_to_data(settings, IMAGE_COLLECTION)
    RUN = f"results/{settings.name}"
    DEMO = Path(RUN, "data/demo")
    LINKS = Path(RUN, "downloads")
    plan = plan_run(settings, DEMO, LINKS)

IMPORTED = settings.features.store_of(settings.vqa.features) == "imported"
SPLITS = ("labelled", "development", "unlabelled", "validation")
HANDED = f"{RUN}/model"
RUN_LOCK = FileLock(Path(RUN, ".locks/run"))
RECORDS = RecordStore(Path(RUN))
ERRORS = Path(RUN, "logs/errors.txt")


wildcard_constraints:
    seed=r"\d+",
    shard=r"\d+",
    size=r"\d+",
    fold=r"\d+",
    source=r"[a-z0-9_]+",
    by="similarity|confidence",
    origin=r"[a-z_]+",
    subset=r"(subsets/\w+/)?",
    side=r"(test/)?",
    experiment=r"[^/]+",


def stage(function, /, *wildcards, **values):
    """A rule's `stage` param: its library function, and the wildcards and settings that it takes.

    It carries a hash of the function's code for the job's record.
    """
    path, name = f"vqaflow.{function}".rsplit(".", 1)
    return {
        "module": path,
        "function": name,
        "code": fingerprint(path, name),
        "wildcards": wildcards,
        "settings": to_jsonable_python(values),
        "sources": [],
        "run": RUN,
    }


def add_sources(stage, files):
    """Makes `files` inputs for the record only. Snakemake would parse braces in their names."""
    return stage | {"sources": [str(file) for file in files]}


def add_model_code(stage, model):
    """A VQA model is imported by name, so the stage's own hash does not cover its code."""
    return stage | {"code": stage["code"] + fingerprint(f"vqaflow.vqa.{model}", model.upper())}


def get_keys(files):
    return [get_file_key(str(file), Path(RUN)) for file in files]


def split_stage(wildcards):
    splits = replace(settings.splits, labelled=int(wildcards.size))
    return stage("data.splits.split", settings=splits)


def table(name):
    return f"{RUN}/tables/{name}.parquet"


def shards(store):
    return [f"{RUN}/features/{store}/{shard}.arrow" for shard in range(settings.features.shards)]


def features(extractor):
    return shards(settings.features.store_of(extractor))


def captions(source):
    return f"{RUN}/captions/{source}.parquet"


def pseudo_labels(source, seed, filter="none", random=False):
    name = "pairs" if filter == "none" else f"{'as_many_as' if random else 'by'}_{filter}"
    return f"{RUN}/pseudo_labels/{source}/seed{seed}/{name}.parquet"


def within(folder, file):
    """The same file in a subfolder that is laid out like the run's own, as for other labels."""
    return file.replace(f"{RUN}/", f"{RUN}/{folder}", 1)


def every_source(filter_of=lambda source: "none"):
    return [
        pseudo_labels(source, seed, filter_of(source))
        for source, seeds in settings.sources.items()
        for seed in seeds
    ]


def lock_run():
    try:
        RUN_LOCK.acquire(blocking=False)
    except Timeout:
        sys.exit(f"Error: another run is writing to {RUN}. Wait for it, or set another name.")


def show_notes():
    for note in NOTES:
        print(f"Note: {note}", file=sys.stderr)


def show_errors():
    """Repeats the faults in the user's input below Snakemake's own report."""
    if ERRORS.exists():
        for message in dict.fromkeys(ERRORS.read_text("utf-8").splitlines()):
            print(f"\nError: {message}", file=sys.stderr)
