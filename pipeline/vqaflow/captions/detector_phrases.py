"""Dense captions for data without region descriptions, put together from detections."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import pyarrow.compute as pc

from vqaflow import tables
from vqaflow.data.splits import KNOWN, image_ids
from vqaflow.features.store import FeatureStore

_NUMBERS = "two three four five six seven eight nine ten".split()  # noqa: SIM905
_SIDES = ("on the left", "in the middle", "on the right")
_ALWAYS_PLURAL = {"scissors", "skis"}
_PLURALS = {"person": "people", "mouse": "mice", "knife": "knives", "sheep": "sheep"}
# COCO's classes on which things lie. Without depth, only they make "on" safe to say.
_SURFACES = {"bed", "bench", "couch", "dining table"}


@dataclass(frozen=True)
class Detection:
    label: str
    colour: str | None
    box: Sequence[float]

    @property
    def area(self) -> float:
        return (self.box[2] - self.box[0]) * (self.box[3] - self.box[1])

    @property
    def side(self) -> str:
        centre = (self.box[0] + self.box[2]) / 2
        return _SIDES[min(int(3 * centre), 2)]

    def lies_on(self, other: "Detection") -> bool:
        (x1, _, x2, foot), (left, top, right, bottom) = self.box, other.box
        within = left <= (x1 + x2) / 2 <= right and top <= foot <= bottom
        movable = self.label not in {*_SURFACES, "chair", "person"}
        return other.label in _SURFACES and movable and within and self.area < other.area


def describe(detections: Sequence[Detection]) -> Iterator[str]:
    """Phrases for the classes, counts, colours and positions of one image's detections."""
    by_label = defaultdict(list)
    for detection in detections:
        by_label[detection.label].append(detection)

    for label, (first, *others) in by_label.items():
        if label in _ALWAYS_PLURAL:
            yield label
        elif others:
            number = _NUMBERS[len(others) - 1] if len(others) <= len(_NUMBERS) else "many"
            yield f"{number} {_plural(label)}"
        else:
            colour = first.colour if label != "person" else None  # it would be their clothes'
            yield _one(" ".join(filter(None, [colour, label, first.side])))
    for thing, surface in permutations(detections, 2):
        if thing.label not in _ALWAYS_PLURAL and thing.lies_on(surface):
            yield f"{_one(thing.label)} on {_one(surface.label)}"


def _one(phrase: str) -> str:
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def _plural(noun: str) -> str:
    return _PLURALS.get(noun, noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s"))


def caption_detections(
    splits: Path, features: list[Path], captions: Path, confidence: float
) -> None:
    """Captions all but the validation images."""
    regions = FeatureStore(features).table.drop_columns("vector")
    known = pc.field("image_id").isin(image_ids(splits, *KNOWN))
    detections = defaultdict(list)
    for row in regions.filter(known & (pc.field("confidence") >= confidence)).to_pylist():
        detections[row["image_id"]].append(Detection(row["label"], row["colour"], row["box"]))
    rows = (
        {"image_id": image_id, "source": "detector_phrases", "caption": phrase}
        for image_id, found in detections.items()
        for phrase in dict.fromkeys(describe(found))
    )
    tables.write(captions, tables.CAPTIONS, rows)
