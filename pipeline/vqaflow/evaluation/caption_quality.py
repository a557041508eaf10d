"""How near a model's captions come to people's, on images that it has and has not trained on."""

import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

from vqaflow import tables
from vqaflow.data.splits import TRAINING, image_ids
from vqaflow.evaluation.caption_metrics import bleu, cider
from vqaflow.text.tokens import tokenise

TRAINING_SAMPLE = 5000


def measure_captions(
    captions: Path, human: Path, splits: Path, in_fold: list[Path], quality: Path
) -> None:
    """`in_fold` may hold the captions of a captioner that trained on every training image."""
    references, source = _by_image(human), tables.read(captions)["source"][0].as_py()
    training = np.random.default_rng(0).permutation(image_ids(splits, *TRAINING))[:TRAINING_SAMPLE]
    groups = [
        ("validation", captions, image_ids(splits, "validation")),
        ("training", captions, training),
    ]
    groups += [("training, seen by the captioner", file, training) for file in in_fold]

    rows = []
    for name, file, ids in groups:
        written = _by_image(file)
        if both := [i for i in ids.tolist() if i in written and i in references]:
            ours, theirs = [written[i][0] for i in both], [references[i] for i in both]
            with warnings.catch_warnings(action="ignore"):  # NLTK's, about a BLEU of zero
                scores = dict(bleu1=bleu(ours, theirs, 1), bleu4=bleu(ours, theirs, 4))
            scores["cider"] = cider(ours, theirs)
            rounded = {key: round(value, 2) for key, value in scores.items()}
            rows.append(dict(source=source, images=name, count=len(both), **rounded))
    tables.write(quality, tables.CAPTION_QUALITY, rows)


def _by_image(captions: Path) -> dict[int, list[list[str]]]:
    groups = defaultdict(list)
    for row in tables.read(captions).to_pylist():
        groups[row["image_id"]].append(tokenise(row["caption"]))
    return groups
