"""Dense captions from a model trained on region descriptions, after Johnson et al. (2016).

The store's regions are the proposals, and the generator's LSTM is the language model. A region
that matches no description learns the empty caption, which stands in for DenseCap's confidence.
"""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torchvision.ops import box_iou

from vqaflow import tables
from vqaflow.data.splits import KNOWN, image_ids
from vqaflow.errors import InputError
from vqaflow.features.store import FeatureStore
from vqaflow.generation.generator import Generator
from vqaflow.generation.pretrain import new_generator
from vqaflow.layers.transfer import to_device
from vqaflow.progress import Meter, in_batches
from vqaflow.settings.sections import ComputeSettings, RegionCaptionerSettings
from vqaflow.text.sentences import Sentences
from vqaflow.text.vocabulary import BOS, EOS, SPECIALS, Vocabulary, count_tokens
from vqaflow.training.loop import fit, write_curves
from vqaflow.training.runtime import start

WORD_WIDTH = 300


def match_regions(
    descriptions: pa.Table, store: FeatureStore, min_overlap: float
) -> Iterator[tuple[int, int, str]]:
    """Yields image id, region and phrase. A phrase goes to the region that it overlaps most."""
    groups = groupby(tables.each(descriptions.sort_by("image_id")), itemgetter("image_id"))
    meter = Meter("images matched", len(descriptions["image_id"].unique()))
    for done, (image_id, group) in enumerate(((key, list(rows)) for key, rows in groups), 1):
        meter.show(done)
        proposals = torch.tensor(store.boxes(image_id))
        boxes = torch.tensor([row["box"] for row in group])
        overlaps, best = box_iou(boxes, proposals).nan_to_num().max(1)
        background = set(range(len(proposals)))
        for row, region, overlap in zip(group, best.tolist(), overlaps.tolist(), strict=True):
            if overlap >= min_overlap:
                background.discard(region)
                yield image_id, region, row["phrase"]
        yield from ((image_id, region, "") for region in sorted(background))


def train_region_captioner(
    descriptions: Path,
    features: list[Path],
    model: Path,
    vocabulary: Path,
    curves: Path,
    settings: RegionCaptionerSettings,
    compute: ComputeSettings,
    checkpoints: Path | None = None,
) -> None:
    runtime, store = start(compute, 0, checkpoints), FeatureStore(features)
    examples = list(match_regions(tables.read(descriptions), store, settings.min_overlap))
    phrases = [phrase for _, _, phrase in examples]
    if not any(phrases):
        raise InputError("No description matches a region. Lower densecap.captioner.min_overlap.")
    words = Vocabulary.write(vocabulary, count_tokens(phrases, settings.vocabulary_size))
    longest = settings.model.max_tokens
    ids = [[BOS, *words.encode(phrase)[: longest - 2], EOS] for phrase in phrases]
    sentences = Sentences.of(ids, longest)
    captioner = new_generator(len(words), WORD_WIDTH, store.width, settings.model)

    def load_batch(rows: torch.Tensor) -> tuple[torch.Tensor, Sentences]:
        batch = (examples[row] for row in rows.tolist())
        vectors = np.stack([store.vectors(image_id)[region] for image_id, region, _ in batch])
        regions = to_device(torch.from_numpy(vectors), runtime.device)
        return regions, sentences[rows].to(runtime.device, runtime.fixed_shapes)

    captioner.to(runtime.device)
    training = settings.model.training
    history = fit(
        captioner, captioner.compute_loss, len(examples), training, runtime, load_batch=load_batch
    )
    captioner.save(model)
    write_curves(curves, history, "region_captioner", 0)


def caption_regions(
    model: Path,
    vocabulary: Path,
    splits: Path,
    features: list[Path],
    captions: Path,
    per_image: int,
    compute: ComputeSettings,
) -> None:
    """Captions all but the validation images, with distinct phrases in the order of regions."""
    runtime, store = start(compute), FeatureStore(features)
    captioner, words = Generator.load(model, runtime.device), Vocabulary.read(vocabulary)
    ids = image_ids(splits, *KNOWN).tolist()
    rows = []
    for batch in in_batches(len(ids), 64, "batches of images"):
        regions = store.regions(ids[batch], runtime.device)
        with runtime.autocast():
            sentences = iter(captioner.write(regions.vectors, temperature=0).tolist())
        for image_id, count in zip(ids[batch], regions.counts.tolist(), strict=True):
            written = [next(sentences) for _ in range(count)]
            phrases = dict.fromkeys(words.decode(s[1:-1]) for s in written if _is_phrase(s))
            rows += [
                {"image_id": image_id, "source": "region_captioner", "caption": phrase}
                for phrase in list(phrases)[:per_image]
            ]
    tables.write(captions, tables.CAPTIONS, rows)


def _is_phrase(sentence: list[int]) -> bool:
    return sentence[-1] == EOS and min(sentence[1:-1], default=0) >= len(SPECIALS)
