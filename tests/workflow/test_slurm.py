"""The workflow on a real SLURM. `.ci/slurm ./run test tests/workflow/test_slurm.py` starts one."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from functools import partial

import pytest

from scheduling_runs import list_targets, run_snakemake, start_snakemake, wait_for_success
from vqaflow.jobs.slurm import cancel_orphaned_jobs
from workflow_runs import ONE_TRAINING, ROOT, TRAINING, Run, with_data

pytestmark = pytest.mark.skipif("VQAFLOW_TEST_SLURM" not in os.environ, reason="needs .ci/slurm")

FAST_POLLING = "--seconds-between-status-checks", "1"
# Writes the version to the output once the file `release` exists, or too late after SIGTERM.
JOB_SCRIPT = """
touch "$1.started"
trap '[[ -e late ]] && sleep 2 && echo $3 >"$1"; exit 1' TERM
until [[ -e release || $3 == 2 ]]; do sleep 0.1; done
echo $3 >"$1"
"""


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "job.sh").write_text(JOB_SCRIPT)
    (tmp_path / "features").touch()
    (tmp_path / "results").mkdir()
    yield tmp_path
    subprocess.run(["scancel", "--me"], check=True)


@pytest.fixture
def start_on_slurm(directory):
    return partial(start_snakemake, directory, *FAST_POLLING, "--latency-wait", 1, profile="slurm")


def query_jobs(*options, fields="%i"):
    command = ["squeue", "--noheader", f"--format={fields}", *options]
    return subprocess.check_output(command, text=True).splitlines()


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def count_started_jobs(directory):
    return len(list(directory.glob("results/*.started")))


def test_local_cores_limits_only_local_jobs_and_a_failed_query_loses_none(
    directory, start_on_slurm, monkeypatch
):
    (squeue := directory / "squeue").write_text("#!/bin/sh\ntouch query_failed; exit 1")
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    with start_on_slurm(*list_targets("local", 6), "results/train0") as process:
        wait_until(lambda: (directory / "results/train0.started").exists())
        assert count_started_jobs(directory) == 4 + 1
        wait_until((directory / "query_failed").exists)
        squeue.unlink()
        assert query_jobs(fields="%C") == ["4"]
        (directory / "release").touch()
        wait_for_success(process)
    assert (directory / "results/train0").read_text() == "1\n"


def test_purged_jobs_are_judged_by_their_outputs(directory, start_on_slurm):
    """One job succeeds, one is cancelled while running, and one while queued."""
    targets = list_targets("cpu", 3)
    for target in targets:
        (directory / target).write_text("stale")
    with start_on_slurm(*targets, "--forceall", "--set-threads", "cpu=2") as process:
        wait_until(lambda: count_started_jobs(directory) == 2)
        process.send_signal(signal.SIGSTOP)
        [queued], [running, _] = query_jobs("--states=PD"), query_jobs("--states=R")
        subprocess.run(["scancel", queued, running], check=True)
        (directory / "release").touch()
        wait_until(lambda: not query_jobs("--states=all"))
        process.send_signal(signal.SIGCONT)
        output = wait_for_success(process)
    assert [(directory / target).read_text() for target in targets] == ["1\n"] * 3
    assert output.count("has been submitted") == 3 + 2


@pytest.mark.parametrize(("partition", "submission_count"), [("main", 2), ("requeue", 1)])
def test_a_preempted_job_runs_again_without_using_a_retry(
    directory, start_on_slurm, partition, submission_count
):
    options = "--retries", 0, "--set-resources", f"cpu:slurm_partition={partition}"
    with start_on_slurm("results/cpu0", *options) as process:
        wait_until(lambda: count_started_jobs(directory))
        [job_id] = query_jobs()
        urgent = ["sbatch", "-p", "urgent", "-c", "4", "--wrap", "touch release"]
        subprocess.run(urgent, cwd=directory, check=True)
        wait_until((directory / "release").exists)
        if partition == "requeue":  # SLURM would delay the restart by two minutes
            subprocess.run(["scontrol", "update", f"JobId={job_id}", "StartTime=now"], check=True)
        output = wait_for_success(process)
    assert (directory / "results/cpu0").read_text() == "1\n"
    assert output.count("has been submitted") == submission_count


def test_orphaned_jobs_end_before_a_rerun_starts_its_own(directory, start_on_slurm):
    targets = list_targets("cpu", 2)
    (directory / "late").touch()
    with start_on_slurm(*targets, "--set-threads", "cpu=4"):  # which kills it on exit
        wait_until(lambda: count_started_jobs(directory))
    cancel_orphaned_jobs(shutil.copytree(directory / "results", directory / "copy"))
    assert sorted(query_jobs(fields="%T")) == ["PENDING", "RUNNING"]

    run_snakemake(directory, *targets, version="2")
    assert query_jobs() == []
    assert [(directory / target).read_text() for target in targets] == ["2\n"] * 2


def test_a_cancelled_training_resumes_and_the_tables_are_those_of_a_local_run(tmp_path):
    local = with_data(tmp_path / "local")
    local.snakemake(**ONE_TRAINING)
    cluster = Run(shutil.copytree(local.folder, tmp_path / "cluster"))
    for name in ("logs", "features", "vqa"):
        shutil.rmtree(cluster.results / name)
    forced = "--forcerun", "fetch_weights", "resnet_features", "train_vqa", "predict"

    options = "--workflow-profile", ROOT / "profiles/slurm", "--max-threads", "1", *FAST_POLLING
    options += ("--slurm-keep-successful-logs",)
    with cluster.start(*forced, *options, **ONE_TRAINING) as process:
        cluster.wait_for(TRAINING, "starting at 0", process)
        jobs = subprocess.check_output(["squeue", "-h", "-o", "%i %k %c %m %l"], text=True)
        [(number, _, *asked)] = [job.split() for job in jobs.splitlines() if "train_vqa" in job]
        subprocess.run(["scancel", number], check=True)
        output, _ = process.communicate()
    assert process.returncode == 0, output

    assert asked == ["1", "2500M", "2:00:00"]
    assert re.search(r"resuming at [1-9]", cluster.log(TRAINING))
    assert cluster.weights() == local.weights()
    for view in ("controls", "predictions", "curves"):
        assert cluster.sql(f"FROM {view}") == local.sql(f"FROM {view}")
    record = json.loads((cluster.results / f"logs/{TRAINING}.json").read_text())
    assert (record["threads"], record["gpu"]) == (1, 1)
    submitted = {log.parent.name for log in cluster.folder.glob(".snakemake/slurm_logs/rule_*/*")}
    assert {"rule_resnet_features", "rule_train_vqa", "rule_predict"} <= submitted
    assert not submitted & {"rule_fetch_weights", "rule_query"}
