"""The results that DenseCap (Johnson et al. 2016) writes."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vqaflow import tables
from vqaflow.data.coco import id_of_image
from vqaflow.data.files import stream_json
from vqaflow.data.splits import KNOWN, image_ids
from vqaflow.errors import InputError

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Result:
    img_name: str
    scores: list[float]
    captions: list[str]

    def __post_init__(self) -> None:
        if len(self.scores) != len(self.captions):
            raise ValueError("scores and captions differ in number")

    def best(self, count: int) -> list[str]:
        """Distinct phrases, without those that have a word that DenseCap did not know."""
        ranked = sorted(zip(self.scores, self.captions, strict=True), key=lambda pair: -pair[0])
        phrases = dict.fromkeys(text.strip() for _, text in ranked if "<UNK>" not in text)
        return list(filter(None, phrases))[:count]


def import_dense_captions(file: Path, splits: Path, captions: Path, per_image: int) -> None:
    """Keeps those of all but the validation images."""
    known, seen = set(image_ids(splits, *KNOWN).tolist()), set[int | None]()

    def rows() -> Iterator[dict[str, Any]]:
        for result in stream_json(file, Result, "results"):
            if (image_id := id_of_image(result.img_name)) in seen:
                raise InputError(f"Image {image_id} occurs twice in {file}")
            if image_id in known:
                seen.add(image_id)
                for phrase in result.best(per_image):
                    yield {"image_id": image_id, "source": "densecap_file", "caption": phrase}
        if not seen:
            raise InputError(f"{file} has no DenseCap results for any training image")

    tables.write(captions, tables.CAPTIONS, rows())
    log.info("%d of %d images have dense captions", len(seen), len(known))
