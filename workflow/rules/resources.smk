# What jobs ask for. docs/reproducing.md has what they were measured to use.

from functools import cache
from math import ceil

import psutil

from vqaflow.jobs import slurm
from vqaflow.jobs.gpus import WORKING_SET_MB, list_gpus
from vqaflow.settings.run import FULL_SIZE

slurm.register_executor(Path(RUN))
USER_GPU_LIMIT = workflow.global_resources["gpu"].value if "gpu" in workflow.global_resources else 0


def on_cluster():
    """Known only once the Snakefile has been read."""
    return workflow.remote_exec or workflow.non_local_exec


@cache
def get_local_gpus():
    """The NVIDIA GPUs that jobs share on this machine."""
    is_enabled = settings.compute.device in ("auto", "cuda") and not on_cluster()
    return list_gpus() if is_enabled else []


def on_gpu():
    """Whether models run on CUDA. Apple's GPUs need no request and no environment of their own."""
    device = settings.compute.device
    return device == "cuda" or (device == "auto" and (on_cluster() or bool(get_local_gpus())))


def get_jobs_per_gpu():
    """A fixed count, set by `--resources gpu=N` or by unknown memory. With 0, memory decides."""
    if not (gpus := get_local_gpus()):
        return 0
    if USER_GPU_LIMIT:
        return ceil(USER_GPU_LIMIT / len(gpus))
    return 0 if all(gpu.total_mb for gpu in gpus) else 1


def get_local_core_limit():
    """On one machine --jobs is an alias of --cores, and the smaller of the two applies."""
    if on_cluster():
        return workflow.resource_settings.local_cores or psutil.cpu_count()
    return min(workflow.cores, workflow.nodes or workflow.cores)


def limit_local_jobs():
    """Call from onstart, where the executor is known and no job has been scheduled yet.

    Snakemake ignores --local-cores, and with --jobs it ignores --cores. So a resource of our own,
    `local_cores`, counts the threads of the jobs that run on this machine.
    """
    for resources in [each.resources for each in workflow.rules if workflow.is_local(each)]:
        resources["local_cores"] = lambda wildcards, threads: threads
    limits = {"local_cores": get_local_core_limit()}
    if not on_cluster():
        limits["mem_mb"] = psutil.virtual_memory().total // 10**6
    if get_jobs_per_gpu():
        limits["gpu"] = len(get_local_gpus())
    elif gpus := get_local_gpus():
        limits["gpu_memory_mb"] = sum(gpu.total_mb for gpu in gpus)
    for name, limit in limits.items():
        if name not in workflow.global_resources:
            workflow.register_resource(name, limit)
            workflow.scheduler.global_resources[name] = limit  # which register_resource omits


def cancel_orphaned_jobs():
    """Call while holding the run's lock, which proves that the jobs' submitter has ended."""
    try:
        slurm.cancel_orphaned_jobs(Path(RUN))
    except InputError as error:
        sys.exit(f"Error: {error}")


def environment(wildcards):
    """For --sdm conda."""
    return str(ROOT / "envs/conda.yaml")


def get_feature_store_mb(input):
    return sum(Path(shard).stat().st_size for shard in input.get("features", [])) / 1e6


def declare_resources(gigabytes, hours, gpu=False):
    """A job's private memory and time at full size. The other presets ask for less."""
    if settings.preset not in FULL_SIZE:
        gigabytes, hours = min(gigabytes, 2.5), min(hours, 2)

    def get_memory_mb(wildcards, input):
        """A cluster also counts the cached pages of the feature store, which models map."""
        return int(1000 * gigabytes + (get_feature_store_mb(input) if gpu and on_cluster() else 0))

    resources = {"mem_mb": get_memory_mb, "runtime": int(60 * hours), "gpu": 0}
    return resources | (GPU_RESOURCES if gpu else {})


def get_gpu_memory_mb(wildcards, input, rulename):
    """Only train_vqa keeps the feature store on the GPU. Other rules stream it."""
    if not (gpus := get_local_gpus()) or get_jobs_per_gpu():
        return None
    request_mb = WORKING_SET_MB + (
        ceil(get_feature_store_mb(input)) if rulename == "train_vqa" else 0
    )
    return min(request_mb, max(gpu.total_mb for gpu in gpus))


GPU_RESOURCES = {
    "gpu": lambda wildcards: int(on_gpu()),
    "gpu_memory_mb": get_gpu_memory_mb,
    "jobs_per_gpu": lambda wildcards: get_jobs_per_gpu() or None,
}
LIGHT = declare_resources(gigabytes=2, hours=0.25)  # these run where Snakemake does
DOWNLOAD = declare_resources(gigabytes=0.5, hours=24)
HEAVY = declare_resources(gigabytes=4, hours=1)
INFERENCE = declare_resources(gigabytes=4, hours=8, gpu=True)
TRAINING = declare_resources(gigabytes=4, hours=12, gpu=True)


def model_threads(wildcards):
    """Jobs side by side use cores better than threads within one job do."""
    if on_cluster():
        return 4
    cores = get_local_core_limit()
    gpu_job_count = USER_GPU_LIMIT or sum(
        max(1, gpu.total_mb // WORKING_SET_MB) for gpu in get_local_gpus()
    )
    return max(1, min(8, cores // 4, ceil(cores / max(1, gpu_job_count))))
