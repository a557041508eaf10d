"""Times the stages and commands that have no peer, and writes stages.parquet.

Each runs once in a new process, so its time includes its imports.
"""

import os
import pickle
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from benchmarks.options import add_common_options, parse_with_real_text
from benchmarks.record import record
from benchmarks.sizes import FULL, TINY, Sizes
from vqaflow.settings.run import Settings
from vqaflow.settings.sections import TeacherSettings

STAGES = pa.schema(dict(stage=pa.string(), seconds=pa.float64(), gigabytes=pa.float64()))
CALL = """import pickle, pkgutil, sys
pkgutil.resolve_name(sys.argv[1])(*pickle.loads(bytes.fromhex(sys.argv[2])))"""
Command = list[str | Path]


def call(function: str, *arguments: Any) -> Command:
    return [sys.executable, "-c", CALL, function, pickle.dumps(arguments).hex()]


def stages(folder: Path, sizes: Sizes) -> Iterator[tuple[str, Command]]:
    def stage(function: str, *arguments: Any) -> Command:
        return call(f"vqaflow.{function}", *arguments)

    settings, out = Settings(), folder / "out"
    images, questions, regions = folder / "images", folder / "questions", [folder / "regions"]
    zips = (
        [folder / f"v2_{name}_{origin}_mscoco.zip" for origin in ("Train", "Val")]
        for name in ("Questions", "Annotations")
    )
    yield "Reading", stage("data.vqa:read_questions", *zips, images, images, out)
    size = settings.text.vocabulary_size
    yield "Vocabulary", stage("text.vocabulary:build_vocabulary", [questions], out, size)
    yield "Similarity", stage("captions.matching:match_captions", questions, folder / "tagged", out)
    answered = [folder / "predictions"], folder / "validation"
    yield "Metric", stage("evaluation.scores:score_predictions", *answered, out)

    vqaflow = Path(sys.executable).with_name("vqaflow")
    yield "vqaflow --help", [vqaflow, "--help"]
    query = "SELECT answer, count(*) AS n FROM questions GROUP BY ALL ORDER BY n DESC LIMIT 9"
    yield "vqaflow sql", [vqaflow, "sql", folder, query]
    yield (
        "vqaflow score",
        [vqaflow, "score", folder / "v2_Annotations_Val_mscoco.zip", folder / "results.json"],
    )

    for count in sizes.caption_counts:
        files = folder / f"captions{count}", out
        yield f"Tagging, {count} captions", stage("captions.matching:tag_captions", *files)
        yield f"Rules, {count} captions", stage("captions.densecap:ask_about_captions", *files)
    for count in sizes.detected_image_counts:
        shard = folder / f"pictures{count}/images", out, 0, 1, settings.features.detector
        name = f"Detector, {count} images"
        yield name, stage("features.detector:extract_regions", *shard, settings.compute)
    for count in sizes.teacher_label_counts:
        splits, compute = folder / f"splits{count}", settings.compute
        inputs = folder / f"labels{count}", splits, regions, (), ()
        how = TeacherSettings(), settings.vqa.answers, settings.densecap.thinning, compute
        yield f"Teacher, {count} labels", stage("teaching.stages:teach", *inputs, out, "", 0, *how)
        model = folder / "captioner", folder / "caption_vocabulary"
        rest = splits, regions, out, 0, 0, settings.captions.beams, compute
        name = f"Captioning, the images of {count} labels"
        yield name, stage("captions.captioner.stages:caption_images", *model, *rest)


def measure(command: Command) -> dict[str, float]:
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The stage failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": time.perf_counter() - began, "gigabytes": peak / 1e9}


def timed(name: str, command: Command, results: Path) -> None:
    row = {"stage": name, **measure(command)}
    print("{stage:<44}{seconds:8.2f} s{gigabytes:6.2f} GB".format_map(row), flush=True)
    record(results, STAGES, row)


def main(folder: Path) -> None:
    parser = ArgumentParser("python -m benchmarks.stages", description=__doc__)
    add_common_options(parser)
    options = parse_with_real_text(parser)
    sizes, texts = TINY if options.tiny else FULL, (options.questions, options.captions)
    measure(call("benchmarks.full_size:write_full_size", folder, *texts, sizes))
    options.output.mkdir(parents=True, exist_ok=True)
    for name, command in stages(folder, sizes):
        if re.search(options.only, name):
            timed(name, command, options.output / "stages.parquet")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
