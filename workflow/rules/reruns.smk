# Job records decide what reruns, in place of Snakemake's timestamps and metadata.
# Snakemake has no public interface for that, so this file overrides parts of its DAG.

from contextlib import suppress

import snakemake.dag
import snakemake.jobs
import snakemake.workflow

from vqaflow.jobs.staleness import ChecksumSnapshot, JobSpec, reject_foreign_outputs


def get_job_spec(job):
    return JobSpec.from_job(job, ROOT / "workflow")


async def get_no_mtime(job):
    return None


class ContentDAG(snakemake.dag.DAG):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.started = False
        self.checked_jobs, self.prepared_jobs = set(), set()
        self.stale_outputs = set()  # including those of jobs that --until leaves out

    async def check_incomplete(self):
        """An incomplete output does not match its record."""

    async def check_output_mtime(self, job, expanded_output):
        """An input can have any modification time, even one in the future."""

    async def update_needrun(self, create_inventory=False):
        """Snakemake calls this at the start, and after each checkpoint."""
        if self.workflow.is_main_process:
            with exit_on_input_error():
                self.mark_stale_jobs()
        self.workflow.dag_settings.rerun_triggers = frozenset()
        await super().update_needrun()
        for job in self.jobs:
            self.reason(job).no_metadata = self.reason(job).outdated_metadata = False
        if self.started:
            self.prepare_jobs()

    def get_stage_jobs(self):
        """In topological order, without those whose inputs wait for a checkpoint."""
        return [
            job
            for level in self.toposorted()
            for job in level
            if job.output and not any(file.flags.get("checkpoint_target") for file in job.input)
        ]

    def mark_stale_jobs(self):
        """Marks the first stale job on each path. Snakemake schedules those that follow it."""
        snapshot, scheduled, changes = ChecksumSnapshot(RECORDS), set(), set()
        for job in self.get_stage_jobs():
            if self.finished(job):
                continue
            if self.reason(job) or not scheduled.isdisjoint(self.job_dependencies(job)):
                scheduled.add(job)
            elif job not in self.checked_jobs:
                self.checked_jobs.add(job)
                spec = get_job_spec(job)
                if change := spec.find_change(snapshot.get_checksum):
                    scheduled.add(job)
                    self.reason(job).missing_output.update(job.output)
                    self.stale_outputs.update(spec.outputs)
                    if spec.read_record():
                        changes.add(f"Rule {job.rule.name} is stale: {change}")
        for change in sorted(changes):
            logger.info(change)

    def prepare_jobs(self):
        """Supersedes the outputs of scheduled jobs, or with --touch accepts them.

        A forced job loses its record, so that it cannot restore its outputs.
        """
        jobs = {job for job in self.needrun_jobs() if job.output} - self.prepared_jobs
        self.prepared_jobs.update(jobs)
        if self.workflow.touch:
            snapshot = ChecksumSnapshot(RECORDS)
            for job in jobs.intersection(self.get_stage_jobs()):
                get_job_spec(job).accept_outputs(snapshot.get_checksum)
            return
        RECORDS.supersede_outputs(get_keys(file for job in jobs for file in job.output))
        for job in jobs:
            # A job's reason omits `forced` if an upstream job is scheduled too.
            if self.forcerules & {job.rule} or not self.forcefiles.isdisjoint(job.output):
                RECORDS.delete_record(*get_keys(job.output[:1]))


snakemake.workflow.DAG = ContentDAG
snakemake.jobs.Job.output_mintime = property(get_no_mtime)


def start_run():
    """Takes every result that is not current out of the run directory, before any job starts."""
    ERRORS.unlink(missing_ok=True)
    needed = {file for job in workflow.dag.jobs for file in job.output}
    unused = get_keys(file for file in get_unused_results() if file not in needed)
    unrecorded = set(get_keys(rules.all.input)) - RECORDS.read_producers().keys()
    if not workflow.touch:
        RECORDS.supersede_outputs([*unused, *unrecorded, *workflow.dag.stale_outputs])
    workflow.dag.prepare_jobs()
    workflow.dag.started = True


def verify_run():
    reject_foreign_outputs(RECORDS, map(get_job_spec, workflow.dag.get_stage_jobs()))


def finish_run():
    if workflow.touch:
        return
    with exit_on_input_error():
        verify_run()
    if any(job.rule.name == "all" for job in workflow.dag.jobs):
        RECORDS.delete_superseded()


def abort_run():
    with suppress(InputError):
        verify_run()
