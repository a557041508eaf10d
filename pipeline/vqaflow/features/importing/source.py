"""What the readers of all layouts have in common."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

_ID = re.compile(r"(?:^|_)(\d+)(?:\.[A-Za-z]+)*$")


class Image(NamedTuple):
    boxes: NDArray[Any]  # [regions, 4]: x1, y1, x2, y2 as fractions
    vectors: NDArray[Any]  # [regions, width]


class Source(Protocol):
    """One file. It raises ValueError or KeyError where that is not in its layout."""

    def __init__(self, file: Path) -> None: ...

    def places(self) -> Iterator[tuple[int, int]]:
        """Each image's id, and where it lies."""

    def read(self, place: int) -> Image: ...


def id_in(name: str) -> int:
    """From 42, COCO_val2014_000000000042, or that with endings such as .jpg.npz."""
    if not (match := _ID.search(name)):
        raise ValueError(f"{name[:40]!r} does not end in an image's id")
    return int(match[1])


def as_fractions(boxes: NDArray[Any], width: int, height: int) -> NDArray[Any]:
    if min(width, height) < 1:
        raise ValueError(f"the image is {width} by {height} pixels")
    return boxes.astype(np.float32) / np.array([width, height, width, height], np.float32)
