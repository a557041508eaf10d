"""Calls a rule's library function with the rule's inputs, outputs and settings, by name."""

import gc
import logging
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

from pydantic import validate_call

JOB = globals()["snakemake"]
# A conda environment has the libraries, but not the package itself.
sys.path.append(str(Path(JOB.scriptdir).parents[1] / "pipeline"))

from vqaflow.atomic import replacing
from vqaflow.errors import InputError, is_full_disk
from vqaflow.jobs.gpus import reserve_gpu
from vqaflow.jobs.restarts import alone, end_with_the_workflow, use_checkpoint_directory
from vqaflow.jobs.staleness import JobSpec
from vqaflow.jobs.usage import recorded

log = logging.getLogger("vqaflow")


def by_name(files: Any, convert: Callable[[Path], Path] = Path) -> dict[str, Any]:
    """Files without a name only order the jobs."""
    return {
        name: convert(Path(value)) if isinstance(value, str) else [convert(Path(v)) for v in value]
        for name, value in files.items()
    }


def import_function(module: str, name: str) -> Callable[..., None]:
    """Imports create many long-lived objects, which the garbage collector need not traverse."""
    gc.disable()
    function = getattr(import_module(module), name)
    gc.freeze()
    gc.enable()
    return function


def run_job(job: Any, label: str, stack: ExitStack) -> None:
    stage, enter = job.params.stage, stack.enter_context
    name, folder = label.replace(" ", "-").replace("/", "+"), Path(stage["run"])
    enter(alone(folder / ".locks" / name))
    spec = JobSpec.from_job(job, Path(JOB.scriptdir).parent)
    input_checksums = spec.hash_inputs()
    if spec.restore_outputs(input_checksums):
        log.info("inputs, settings and code are unchanged; reusing the outputs")
        return
    if job.resources.get("gpu"):
        enter(reserve_gpu(Path(".snakemake/gpus"), job.resources))  # before torch is imported
    wildcards = {key: job.wildcards[key] for key in stage["wildcards"]}
    asked = {key: job.resources.get(key) for key in ("mem_mb", "runtime", "gpu")}
    about = dict(rule=job.rule, wildcards=" ".join(job.wildcards).strip(), threads=job.threads)
    enter(recorded(Path(job.log[0]).with_suffix(".json"), about | asked | {"stage": stage}))

    function = import_function(stage["module"], stage["function"])
    arguments = by_name(job.input) | wildcards | stage["settings"] | job.params.get("means", {})
    if "checkpoints" in signature(function).parameters:
        key = spec.get_checkpoint_key(input_checksums)
        arguments["checkpoints"] = enter(
            use_checkpoint_directory(folder / "checkpoints" / name, key)
        )
    with ExitStack() as drafts:
        outputs = by_name(job.output, lambda file: drafts.enter_context(replacing(file)))
        # validate_call turns text and dictionaries into numbers and settings, as annotated.
        validate_call(function)(**arguments, **outputs)
        spec.verify_inputs(input_checksums)
    spec.record_outputs(input_checksums)


def main(job: Any) -> int:
    """Returns the exit status."""
    label = " ".join(filter(None, [job.rule, *job.wildcards]))
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # such as that of a full disk, for each line
    for handler in (logging.StreamHandler(), logging.FileHandler(job.log[0], "w", "utf-8")):
        handler.setFormatter(logging.Formatter(f"[{label}] %(message)s"))
        log.addHandler(handler)
    end_with_the_workflow()
    try:
        with ExitStack() as stack:
            run_job(job, label, stack)
    except Exception as error:
        if is_full_disk(error):
            error = InputError("The disk is full. Make room, and run again to go on.")
        if isinstance(error, InputError):
            log.error("Error: %s", error)
            errors = Path(job.params.stage["run"], "logs/errors.txt")
            with suppress(OSError), errors.open("a", encoding="utf-8") as file:
                print(error, file=file)
        else:
            log.exception("Failed")
        return 1
    except SystemExit as request:
        return request.code if isinstance(request.code, int) else 1
    return 0


exit_status = main(JOB)
# All outputs are closed, and finalising PyTorch's modules would add most of a second to each job.
logging.shutdown()
sys.stdout.flush()
os._exit(exit_status)
