"""Visual Genome's region descriptions."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, Field

from vqaflow import tables
from vqaflow.data.files import read_json, stream_json
from vqaflow.data.splits import image_ids
from vqaflow.errors import InputError

# The releases of Visual Genome differ in what they call an image's id.
ImageId = Annotated[int, Field(validation_alias=AliasChoices("image_id", "id"))]


@dataclass(slots=True)
class Image:
    image_id: ImageId
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    coco_id: int | None = None


@dataclass(slots=True)
class Region:
    phrase: str
    x: float
    y: float
    width: float
    height: float

    def box(self, image: Image) -> list[float]:
        """Corners as fractions, which hold for COCO's copy of the image too."""
        left, right = self.x / image.width, (self.x + self.width) / image.width
        top, bottom = self.y / image.height, (self.y + self.height) / image.height
        return [min(max(edge, 0.0), 1.0) for edge in (left, top, right, bottom)]


@dataclass(slots=True)
class ImageRegions:
    image_id: ImageId
    regions: list[Region]


def read_region_descriptions(
    region_file: Path, image_file: Path, splits: Path, descriptions: Path
) -> None:
    """Keeps the descriptions of training images: never of those that are scored."""
    training = set(image_ids(splits, "labelled", "unlabelled").tolist())
    images = {
        image.image_id: image
        for image in read_json(image_file, list[Image])
        if image.coco_id in training
    }
    rows = (
        {"image_id": image.coco_id, "box": region.box(image), "phrase": region.phrase}
        for entry in stream_json(region_file, ImageRegions)
        if (image := images.get(entry.image_id))
        for region in entry.regions
    )
    if not (first := next(rows, None)):
        raise InputError(
            f"{region_file} describes no training image. "
            "Set densecap.captions to detector_phrases to do without it."
        )
    tables.write(descriptions, tables.REGION_DESCRIPTIONS, chain([first], rows))
