"""OpenVQA's file for each image."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vqaflow.features.importing.source import Image, as_fractions, id_in


class Npz:
    def __init__(self, file: Path) -> None:
        self.file = file

    def places(self) -> Iterator[tuple[int, int]]:
        yield id_in(self.file.name), 0

    def read(self, place: int) -> Image:
        with np.load(self.file, allow_pickle=False) as arrays:
            boxes, vectors = arrays["bbox"], arrays["x"]
            size = arrays["image_w"].item(), arrays["image_h"].item()
        # The published files have a column for each region, and MILVLG's extractor writes a row.
        by_rows = len(vectors) == len(boxes)
        return Image(as_fractions(boxes, *size), vectors if by_rows else vectors.T)
