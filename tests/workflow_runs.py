"""Runs the real workflow on a few drawn scenes."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from zipfile import ZipFile

from vqaflow.data.demo.write import write_demo
from vqaflow.evaluation.queries import query_run

ROOT = Path(__file__).parents[1]
TINY = ROOT / "tests/workflow/tiny.yaml"

# One row, whose training lasts long enough to be interrupted.
ONE_TRAINING = dict(
    tables=["controls"],
    experiments=dict.fromkeys(["ban_blank", "gqrc_blank", "mcan_blank"])
    | {"plain": {"method": "Plain"}},
    butd={"training": {"min_steps": 800}},
)
TRAINING = "train_vqa/plain/seed0"


class Run:
    def __init__(self, folder, files=(TINY,)):
        self.files = files
        self.folder, self.results = folder, folder / "results/tiny"

    def start(self, *arguments, **config):
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-d", self.folder]
        overrides = [f"{key}={json.dumps(value)}" for key, value in config.items()]
        command += [
            *arguments,
            "--cores",
            "2",
            "--scheduler=greedy",  # the default starts a solver for each decision
            "--configfiles",
            *self.files,
            "--config",
            *overrides,
        ]
        return subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
            # A job in the background of a shell ignores SIGINT, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def snakemake(self, *arguments, succeeds=True, **config):
        with self.start(*arguments, **config) as process:
            output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        return output

    def delete_training_records(self):
        """Makes all jobs after feature extraction execute, even if their inputs are unchanged."""
        for path in (self.results / "records").iterdir():
            if path.is_dir() and path.name not in {"data", "downloads", "features", "tables"}:
                shutil.rmtree(path)

    def log(self, job):
        file = self.results / f"logs/{job}.log"
        return file.read_text() if file.exists() else ""

    def wait_for(self, job, text, process):
        while text not in self.log(job):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)

    def sql(self, query):
        return query_run(self.results, query)[1]

    def answers(self):
        query = "SELECT experiment, list(answer ORDER BY question_id) FROM predictions GROUP BY 1"
        return dict(self.sql(query))

    def weights(self):
        return (self.results / "vqa/plain/seed0/model.safetensors").read_bytes()

    def edit(self, name, change, part=""):
        """Changes the JSON files with `part` in their name, inside one of the data's zips."""
        path = self.folder / "data" / name
        with ZipFile(path) as archive:
            contents = {member: json.loads(archive.read(member)) for member in archive.namelist()}
        for member in (member for member in contents if part in member):
            change(contents[member])
        with ZipFile(path, "w") as archive:
            for member, content in contents.items():
                archive.writestr(member, json.dumps(content))


def with_data(folder):
    write_demo(folder / "data", folder / "truth", train_images=60, validation_images=20, seed=0)
    return Run(folder)


def jobs_in(plan):
    """How often a dry run would run each rule."""
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", plan, re.MULTILINE)}


def replace_answers(content):
    for annotation in content["annotations"]:
        annotation |= {"answer_type": "other", "multiple_choice_answer": "giraffe"}
        annotation["answers"] = [{"answer": "giraffe"}] * 10
