# The project's resources and hooks, around jobs that run the working directory's job.sh.

import sys
from pathlib import Path
from types import SimpleNamespace

from vqaflow.errors import InputError

ROOT, RUN = Path(workflow.basedir).parents[1], "results"
settings = SimpleNamespace(preset="demo", compute=SimpleNamespace(device=config["device"]))


include: "../../workflow/rules/resources.smk"


onstart:
    cancel_orphaned_jobs()
    limit_local_jobs()


rule cpu:
    output:
        "results/cpu{index}",
    resources:
        **declare_resources(gigabytes=0.1, hours=1),
    params:
        environment=environment,
        version=config["version"],
    shell:
        "exec bash job.sh {output} {params.environment} {params.version}"


use rule cpu as local with:
    output:
        "results/local{index}",
    localrule: True


use rule cpu as train_vqa with:
    input:
        features=["features"],
    output:
        "results/train{index}",
    threads: model_threads
    resources:
        **declare_resources(gigabytes=0.1, hours=1, gpu=True),


use rule train_vqa as predict with:
    output:
        "results/predict{index}",
