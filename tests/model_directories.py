"""Tiny model directories with random weights, and images to ask them about."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from support import NARROW, seeded_model
from vqaflow.captions.captioner.model import Captioner
from vqaflow.serving.folder import Captioning, Card, Weights, pack
from vqaflow.settings.experiments import CaptionUse
from vqaflow.text.vocabulary import Vocabulary, count_tokens

# Written by vqaflow at commit 065df09, as was format1-answers.json: BUTD on a local DETR.
FORMAT_1_MODEL = Path(__file__).parent / "serving/format1"
REGION_WIDTH = 39
QUESTIONS = ["Is it B+?", "What colour is the left half?", "Is x < 5 in the giraffe's cage?"]


def write_images(directory, image_count):
    """Each has four quadrants of different colours."""
    directory.mkdir(exist_ok=True)
    paths = [directory / f"{index}.png" for index in range(image_count)]
    for index, path in enumerate(paths):
        colours = (np.arange(12).reshape(2, 2, 3) + 12 * index) ** 2 * 37 % 256
        Image.fromarray(colours.astype(np.uint8).repeat(16, 0).repeat(16, 1)).save(path)
    return paths


def pack_model(directory, architecture="butd", has_captioner=False, tokeniser="words"):
    """A model of the current format, which shares the extractor of FORMAT_1_MODEL."""
    sources = shutil.copytree(FORMAT_1_MODEL, directory.with_name(f"{directory.name}-sources"))
    counts = count_tokens([*QUESTIONS, "B- x > 5"], 99, tokeniser)
    Vocabulary.write(sources / "vocabulary.parquet", counts, tokeniser)
    network = seeded_model(
        NARROW[architecture], vocabulary_size=len(counts), region_width=REGION_WIDTH
    )
    network.save(sources / "model.safetensors")
    card = replace(
        Card.read(FORMAT_1_MODEL),
        architecture=architecture,
        weights={"detector": Weights(str(sources / "detector"))},
    )
    (sources / "captioner").mkdir()
    if has_captioner:
        captioner = Captioner(len(counts), REGION_WIDTH, 16, 1, 2, 0.1, 0.5, 4)
        captioner.save(sources / "captioner/model.safetensors")
        shutil.copy(sources / "vocabulary.parquet", sources / "captioner")
        card = replace(card, captioning=Captioning(CaptionUse(), "captioner", "detector", 2, None))
    files = [*sources.glob("*.parquet"), *sources.glob("*.safetensors")]
    pack(files, list(sources.glob("captioner/*")), [], directory, card)
    return directory
