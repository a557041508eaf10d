"""Captions from an image-to-text model that the user names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoImageProcessor, AutoModelForImageTextToText, AutoTokenizer

from vqaflow import tables
from vqaflow.data.revisions import read_revision
from vqaflow.errors import InputError, reading
from vqaflow.features.extract import Pixels, pixels_of
from vqaflow.settings.sections import ComputeSettings
from vqaflow.training.runtime import Runtime, start

SIZE = 448  # of the pictures that the model's own processor is given
MAX_TOKENS = 30


def load_captioning_model(model: str, revision: str | None = None) -> tuple[Any, Any, Any]:
    """Its image processor, its tokeniser and its network."""
    with reading(f"{model} as an image-to-text model", ValueError):
        # Refusing remote code also keeps transformers from asking about it on the terminal.
        options: dict[str, Any] = dict(revision=revision or "main", trust_remote_code=False)
        processor = AutoImageProcessor.from_pretrained(model, **options)
        tokeniser = AutoTokenizer.from_pretrained(model, **options)
        if tokeniser.chat_template:
            raise InputError(f"{model} is a chat model. Name one that captions, such as BLIP.")
        network = AutoModelForImageTextToText.from_pretrained(model, **options)
    return processor, tokeniser, network


def caption_with_model(
    images: Path,
    model_files: list[Path],
    captions: Path,
    model: str,
    beams: int,
    compute: ComputeSettings,
    receipts: Sequence[Path] = (),
) -> None:
    """`model` is a hub name, or the folder of `model_files`. It must caption without a prompt."""
    runtime = start(compute)
    model = str(model_files[0].parent) if model_files else model
    pixels = pixels_of(tables.read(images), runtime)
    components = load_captioning_model(model, read_revision(receipts))
    rows = caption_pixels(components, pixels, beams, runtime)
    tables.write(captions, tables.CAPTIONS, rows)


def caption_pixels(
    model: tuple[Any, Any, Any], batches: Pixels, beams: int, runtime: Runtime
) -> list[dict[str, object]]:
    processor, tokeniser, network = model
    network.to(runtime.device)
    rows: list[dict[str, object]] = []
    for ids, pixels in batches(SIZE):
        values = processor(images=list(pixels), return_tensors="pt")["pixel_values"]
        with runtime.autocast():
            tokens = network.generate(
                pixel_values=values.to(runtime.device, network.dtype),
                do_sample=False,
                num_beams=beams,
                max_new_tokens=MAX_TOKENS,
            )
        written = tokeniser.batch_decode(tokens, skip_special_tokens=True)
        rows += [
            {"image_id": image_id, "source": "pretrained", "caption": caption.strip()}
            for image_id, caption in zip(ids, written, strict=True)
        ]
    return rows
