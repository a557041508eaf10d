"""Runs both full presets on generated data, and writes each job's time and private memory."""

import os
import re
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import yaml

from benchmarks.options import add_common_options, parse_with_real_text
from benchmarks.record import record
from benchmarks.scale.runs import Run
from benchmarks.sizes import FULL
from benchmarks.stages import call, measure
from vqaflow import tables
from vqaflow.settings.run import FULL_SIZE

SIZES = yaml.safe_load(Path(__file__).with_name("sizes.yaml").read_bytes())
TEXT = "share", "preset", "models", "rule", "wildcards"
USE = dict(finished=pa.bool_(), seconds=pa.float64(), peak_mb=pa.int64(), mem_mb=pa.int64())
SCALE = pa.schema(dict.fromkeys(TEXT, pa.string()) | USE)
MORE = {"densecap": {"file": None}, "test_split": ["minimum_set"]}
Jobs = Iterator[dict[str, Any]]


def stand_in(run: Run, extractor: str, share: float, regions: int, width: int) -> None:
    folder, shards = run.folder / run.results / "features" / extractor, run.settings.features.shards
    sizes = shards, round(FULL.image_count * share), regions, width
    measure(call("benchmarks.scale.data:write_store", folder, *sizes))
    run.accept_outputs(*(f"features/{extractor}/{shard}.arrow" for shard in range(shards)))


def pseudo_labels_narrow(run: Run, share: float) -> Jobs:
    yield from run("tables/images.parquet", "downloads/detector-facebook+detr-resnet-50.json")
    stand_in(run, "detector", share, regions=12, width=1)  # only its labels and boxes are read
    yield from run()
    others = Run(run.folder, run.cores, run.config, MORE)
    yield from others("captions/region_captioner.parquet", "test/splits/prompts.parquet")


def pseudo_labels_papers(run: Run, share: float) -> Jobs:
    stand_in(run, "resnet", share, regions=1, width=2048)
    # Six times the narrow teacher's 2 pairs an image are the preset's 12.
    pairs = run.folder / run.results / "pseudo_labels/captioned/seed0/pairs.parquet"
    tables.write(pairs, tables.PSEUDO_LABELS, tables.read(*[pairs] * 6))
    run = Run(run.folder, run.cores, run.config, MORE)
    trained = "generators/adversarial/seed0", "region_captioner", "vqa/ours_captions/seed0"
    yield from run.again(*(f"{folder}/model.safetensors" for folder in trained))
    yield from run.again(
        "captions/region_captioner.parquet",
        "vqa/ours_captions/seed0/predictions.parquet",
        *(f"test/features/{extractor}/0.arrow" for extractor in ("resnet", "detector")),
        stop=".",
    )
    yield from run.again("pseudo_labels/captioned/seed0/pairs.parquet", stop="teach")


def similar_captions_narrow(run: Run, _: float) -> Jobs:
    answered = (f"vqa/{name}/seed0/predictions.parquet" for name in ("mcan_cap", "ban", "gqrc"))
    yield from run(*answered, "vqa/shared_models.parquet", "tables/caption_similarity.parquet")
    run.copy_predictions("mcan_cap")
    yield from run()


def similar_captions_papers(run: Run, _: float) -> Jobs:
    models = (f"vqa/{name}/seed0/model.safetensors" for name in ("gqrc", "ban", "mcan_cap"))
    yield from run.again(*models, stop="train_vqa")
    yield from run.again("captioner/fold0/model.safetensors", stop="train_captioner")


TINY_SHARE = 0.001
TINY_PASSES: dict[tuple[str, str], Callable[[Run, float], Jobs]] = {
    (FULL_SIZE[0], "narrow"): lambda run, _: run("tables/images.parquet"),
    (FULL_SIZE[1], "narrow"): lambda run, _: run.again("tables/images.parquet"),
}
PASSES = {
    (FULL_SIZE[0], "narrow"): pseudo_labels_narrow,
    (FULL_SIZE[0], "papers"): pseudo_labels_papers,
    (FULL_SIZE[1], "narrow"): similar_captions_narrow,
    (FULL_SIZE[1], "papers"): similar_captions_papers,
}


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.scale", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the data and the run: 40 GB at full size")
    parser.add_argument("--share", type=float, default=1.0, help="of VQA v2's size, from 0.1")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    add_common_options(parser)
    options = parse_with_real_text(parser)
    folder, share = options.folder, TINY_SHARE if options.tiny else options.share
    if not (folder / "data").exists():
        text = options.questions, options.captions
        measure(call("benchmarks.scale.data:write_data", folder / "data", share, *text))
    options.output.mkdir(parents=True, exist_ok=True)
    for (preset, models), jobs in (TINY_PASSES if options.tiny else PASSES).items():
        if re.search(options.only, f"{preset} {models}"):
            layers = [{"preset": preset}, SIZES["both"], SIZES[preset], SIZES[models]]
            if preset == "pseudo-labels":
                layers.append({"splits": {"validation": round(53_171 * share)}})
            for job in jobs(Run(folder, options.cores, *layers), share):
                row = job | {"share": str(share), "preset": preset, "models": models}
                record(options.output / "scale.parquet", SCALE, row)


if __name__ == "__main__":
    main()
