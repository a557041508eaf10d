"""The real workflow, killed, started twice, and on a full disk."""

import hashlib
import json
import os
import re
import shutil
import signal

import pytest

from vqaflow.errors import InputError
from vqaflow.exporting.from_run import Export
from workflow_runs import ONE_TRAINING, TRAINING, Run, jobs_in, with_data


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    run = with_data(tmp_path_factory.mktemp("undisturbed"))
    run.snakemake(**ONE_TRAINING)
    return run


@pytest.fixture(scope="module")
def interrupted(undisturbed, tmp_path_factory):
    """Snakemake alone was killed during the training."""
    run = Run(shutil.copytree(undisturbed.folder, tmp_path_factory.mktemp("killed") / "copy"))
    shutil.rmtree(run.results / "vqa")
    shutil.rmtree(run.results / "logs")
    for name in ("predictions", "results", "controls"):
        (run.results / f"tables/{name}.parquet").unlink()
    with run.start(**ONE_TRAINING) as process:
        run.wait_for(TRAINING, "starting at 0", process)
        process.kill()
        run.output, _ = process.communicate()
    return run


@pytest.fixture
def copy(interrupted, tmp_path):
    return Run(shutil.copytree(interrupted.folder, tmp_path / "copy"))


def test_a_job_whose_workflow_is_killed_saves_and_ends(interrupted):
    assert "stopped by SIGTERM, with a checkpoint" in interrupted.output
    assert not list(interrupted.results.glob("vqa/plain/seed0/*"))


def test_a_run_that_is_killed_again_ends_as_if_undisturbed(copy, undisturbed):
    with copy.start(**ONE_TRAINING) as process:
        copy.wait_for(TRAINING, "resuming at", process)
        os.killpg(process.pid, signal.SIGKILL)
    assert re.search("resuming at [1-9]", copy.snakemake(**ONE_TRAINING))
    assert copy.weights() == undisturbed.weights()
    assert copy.sql("FROM curves") == undisturbed.sql("FROM curves")
    assert not list(copy.results.glob("checkpoints/*"))


def test_other_settings_start_anew_and_a_second_run_is_refused(copy):
    config = ONE_TRAINING | {"butd": {"training": {"min_steps": 10**6}}}
    (copy.results / f"logs/{TRAINING}.log").unlink()
    with copy.start(**config) as process:
        copy.wait_for(TRAINING, " at ", process)
        refusal = copy.snakemake(succeeds=False, **config)
        os.killpg(process.pid, signal.SIGKILL)
    assert "starting at 0" in copy.log(TRAINING)
    assert "another run is writing to results/tiny" in refusal


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_old_tables_do_not_pass_for_those_of_an_interrupted_change(undisturbed, tmp_path, number):
    run = Run(shutil.copytree(undisturbed.folder, tmp_path / "copy"))
    config = ONE_TRAINING | {"butd": {"training": {"min_steps": 10**6}}}
    with run.start(**config) as process:
        run.wait_for(TRAINING, "starting at 0 of 1000000", process)
        os.killpg(process.pid, number)
        process.communicate()
    assert {"train_vqa", "predict", "summary"} <= jobs_in(run.snakemake("-n", **config)).keys()
    assert not (run.results / "report.html").exists()
    with pytest.raises(InputError, match="is unfinished"):
        run.sql("FROM predictions")
    with pytest.raises(InputError, match="is unfinished"):
        Export(run.results)


def test_nor_for_those_of_a_change_that_failed(undisturbed, tmp_path):
    run = Run(shutil.copytree(undisturbed.folder, tmp_path / "copy"))
    config = ONE_TRAINING | {"splits": {"labelled": 10**6}}
    run.snakemake(succeeds=False, **config)
    assert {"split", "train_vqa", "summary"} <= jobs_in(run.snakemake("-n", **config)).keys()

    # The earlier settings get their results back, and only the forced jobs execute.
    output = run.snakemake("--forcerun", "split", "predict", **ONE_TRAINING)
    assert "[train_vqa plain 0] inputs, settings and code are unchanged" in output
    assert "[predict plain 0] batches of questions 100%" in output
    assert run.log(TRAINING) == undisturbed.log(TRAINING)
    assert run.sql("FROM controls") == undisturbed.sql("FROM controls")
    assert not (run.results / ".superseded").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_is_named_and_leaves_no_table(copy):
    table = copy.results / "tables/vocabulary.parquet"
    table.unlink()
    (draft := table.with_name(f".{table.name}.draft")).mkdir()
    (draft / table.name).symlink_to("/dev/full")
    output = copy.snakemake("--until", "vocabulary", succeeds=False, **ONE_TRAINING)
    assert "Error: The disk is full" in output
    assert not table.exists()


def test_the_run_and_its_jobs_are_recorded(undisturbed):
    import torch

    record = json.loads((undisturbed.results / "run.json").read_text())
    assert (record["seeds"], record["settings"]["butd"]["width"]) == ([0], 16)
    assert torch.__version__.startswith(record["packages"]["torch"])
    archive = (undisturbed.folder / "data/val2014.zip").read_bytes()
    digest = hashlib.sha256(archive).hexdigest()
    assert {"file": "data/val2014.zip", "sha256": digest} in record["inputs"]
    assert [weights["repository"] for weights in record["weights"]] == ["timm/resnet18.a1_in1k"]

    jobs = [json.loads(file.read_text()) for file in undisturbed.results.glob("logs/**/*.json")]
    assert {"train_vqa", "split", "query"} <= {job["rule"] for job in jobs}
    for job in jobs:
        assert 10 < job["peak_mb"] < job["mem_mb"] and job["runtime"] and job["finished"]
