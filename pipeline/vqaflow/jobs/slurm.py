"""Snakemake's SLURM executor, with status checks that always end and without orphaned jobs."""

import getpass
import json
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from snakemake_executor_plugin_slurm import Executor  # type: ignore[import-untyped]
from snakemake_interface_executor_plugins.registry import (  # type: ignore[import-untyped]
    ExecutorPluginRegistry,
)

from vqaflow.atomic import replacing
from vqaflow.errors import InputError

SUBMISSION_FILE = ".locks/slurm.json"  # in the run's directory, while it may have jobs
COMMAND_TIMEOUT_SECONDS = 120
CANCEL_TIMEOUT_SECONDS = 600
MAX_POLL_INTERVAL_SECONDS = 60
POLL_BACKOFF_FACTOR = 1.1
# A job that SLURM requeues is listed as COMPLETING and then PENDING, never in one of these.
FINAL_STATES = frozenset(
    [
        "BOOT_FAIL",
        "CANCELLED",
        "COMPLETED",
        "DEADLINE",
        "FAILED",
        "NODE_FAIL",
        "OUT_OF_MEMORY",
        "PREEMPTED",
        "TIMEOUT",
    ]
)


class SlurmCommandError(Exception):
    """squeue or scancel is missing, has failed or has timed out."""


@dataclass
class Submission:
    """Identifies all jobs of one Snakemake process, which share a job name."""

    job_name: str
    run_directory: str
    clusters: list[str]

    def query_states(self) -> dict[str, str]:
        """Maps job IDs to states. SLURM purges a job MinJobAge seconds after it has ended."""
        options = "--all", "--array", "--states=all", "--noheader", "--format=%i|%T"
        lines = self._run_command("squeue", *options).splitlines()
        return dict(line.strip().split("|", 1) for line in lines if "|" in line)

    def cancel_jobs(self) -> None:
        self._run_command("scancel")

    def _run_command(self, *command: str) -> str:
        filters = [f"--name={self.job_name}", f"--user={getpass.getuser()}"]
        if self.clusters:
            filters.append(f"--clusters={','.join(self.clusters)}")
        try:
            result = subprocess.run(
                [*command, *filters],
                capture_output=True,
                text=True,
                timeout=COMMAND_TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SlurmCommandError(str(error)) from error
        if result.returncode:
            raise SlurmCommandError(f"{command[0]} failed: {result.stderr.strip()}")
        return result.stdout


def cancel_orphaned_jobs(run_directory: Path) -> None:
    """Cancels the jobs that a killed Snakemake left in `run_directory`, and waits for them."""
    if not (file := run_directory / SUBMISSION_FILE).exists():
        return
    submission = Submission(**json.loads(file.read_bytes()))
    # In a copy of the directory, the file names the jobs of the original, which may be running.
    if submission.run_directory == str(run_directory.resolve()):
        try:
            _cancel_and_wait(submission)
        except SlurmCommandError as error:
            raise InputError(
                f"Cannot cancel the SLURM jobs named {submission.job_name}, which an earlier run "
                f"submitted: {error}. If none of them is queued or running, delete {file}."
            ) from None
    file.unlink()


def _cancel_and_wait(submission: Submission) -> None:
    if not _has_unfinished_jobs(submission):
        return
    print(f"Cancelling an earlier run's SLURM jobs, named {submission.job_name}", file=sys.stderr)
    submission.cancel_jobs()
    deadline = time.monotonic() + CANCEL_TIMEOUT_SECONDS
    while _has_unfinished_jobs(submission):
        if time.monotonic() > deadline:
            raise SlurmCommandError(f"they have not ended after {CANCEL_TIMEOUT_SECONDS} seconds")
        time.sleep(1)


def _has_unfinished_jobs(submission: Submission) -> bool:
    return not FINAL_STATES.issuperset(submission.query_states().values())


def _get_file_versions(paths: Iterable[str]) -> set[tuple[str, int]]:
    return {(str(path), Path(path).stat().st_mtime_ns) for path in paths if Path(path).exists()}


class SlurmExecutor(Executor):  # type: ignore[misc]
    """Submits jobs as the plugin does, and replaces its status check.

    The plugin's check never ends for a job that was purged before its final state was read, that
    pre-emption or a node failure ended without a requeue, or that was active while a query failed.
    """

    run_directory: ClassVar[Path]
    next_seconds_between_status_checks: float

    def __post_init__(self) -> None:
        self.workflow.executor_settings.status_command = None  # silences the advice on sacct
        super().__post_init__()
        self.submission = Submission(self.run_uuid, str(self.run_directory.resolve()), clusters=[])
        self.outputs_at_submission: dict[Any, set[tuple[str, int]]] = {}  # of active jobs
        self.has_submitted = False

    def run_jobs(self, jobs: list[Any]) -> None:
        for job in jobs:
            self.outputs_at_submission[job] = _get_file_versions(job.output)
            names = map(job.resources.get, ("cluster", "clusters", "slurm_cluster"))
            self.submission.clusters = sorted({*self.submission.clusters, *filter(None, names)})
        with replacing(self.run_directory / SUBMISSION_FILE) as draft:
            draft.write_text(json.dumps(asdict(self.submission)))
        self.has_submitted = True
        super().run_jobs(jobs)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        """Reports the jobs that have ended, and yields the others."""
        unfinished = self._report_finished_jobs(active_jobs) if active_jobs else []
        interval = self.workflow.remote_execution_settings.seconds_between_status_checks
        if unfinished and len(unfinished) == len(active_jobs):
            increased = POLL_BACKOFF_FACTOR * self.next_seconds_between_status_checks
            interval = max(interval, min(increased, MAX_POLL_INTERVAL_SECONDS))
        self.next_seconds_between_status_checks = interval
        for job_info in unfinished:
            yield job_info

    def _report_finished_jobs(self, active_jobs: list[Any]) -> list[Any]:
        """Returns the jobs that are still queued or running."""
        try:
            states = self.submission.query_states()
        except SlurmCommandError as error:
            self.logger.warning(f"Cannot query the jobs' states, and will retry: {error}")
            return active_jobs
        unfinished = []
        for job_info in active_jobs:
            state = states.get(job_info.external_jobid)
            if state is None or state in FINAL_STATES:
                self._report_job(job_info, state)
            else:
                unfinished.append(job_info)
        return unfinished

    def _report_job(self, job_info: Any, state: str | None) -> None:
        """A purged job has no `state`, and has succeeded if it has written all its outputs.

        Outputs are renamed when complete. Snakemake waits for missing ones, then fails the job.
        """
        job, log_file = job_info.job, job_info.aux["slurm_logfile"]
        stale_outputs = self.outputs_at_submission.pop(job) & _get_file_versions(job.output)
        if state == "COMPLETED" or (state is None and not stale_outputs):
            if state and not self.workflow.executor_settings.keep_successful_logs:
                log_file.unlink(missing_ok=True)
            self.report_job_success(job_info)
            return
        if state == "PREEMPTED":
            job.attempt -= 1  # like a requeue, it uses none of the job's retries
        outcome = f"in state {state}" if state else "without writing its outputs"
        message = f"SLURM job {job_info.external_jobid} ended {outcome}. "
        self.report_job_error(job_info, msg=message, aux_logs=[str(log_file)])

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        """Cancels by name, since `active_jobs` is empty during a status check."""
        self._job_submission_executor.shutdown(cancel_futures=True)
        try:
            self.submission.cancel_jobs()
        except SlurmCommandError as error:
            self.logger.warning(f"Cannot cancel the jobs, which the next run will do: {error}")

    def shutdown(self) -> None:
        super().shutdown()
        # Without a submission, the file may belong to a run that holds the lock.
        if self.has_submitted and not self.outputs_at_submission:
            (self.run_directory / SUBMISSION_FILE).unlink(missing_ok=True)


def register_executor(run_directory: Path) -> None:
    """Makes `--executor slurm` use SlurmExecutor, with the plugin's options and resources."""
    SlurmExecutor.run_directory = run_directory
    ExecutorPluginRegistry().get_plugin("slurm").executor = SlurmExecutor
