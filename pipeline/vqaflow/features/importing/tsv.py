"""A line for each image, with its boxes and features as base64 float32."""

import codecs
from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vqaflow.features.importing.source import Image, as_fractions, id_in

BUFFER = 2**20


class Tsv:
    def __init__(self, file: Path) -> None:
        self.file = file

    def places(self) -> Iterator[tuple[int, int]]:
        with self.file.open("rb", BUFFER) as lines:
            for line in lines:
                name = line[:200].removeprefix(codecs.BOM_UTF8).partition(b"\t")[0].strip()
                if line.strip() and name not in (b"image_id", b"img_id"):  # a header
                    yield id_in(name.decode()), lines.tell() - len(line)

    def read(self, place: int) -> Image:
        with self.file.open("rb", BUFFER) as lines:
            lines.seek(place)
            match lines.readline().rstrip().split(b"\t"):
                case [_, width, height, count, boxes, vectors]:
                    pass
                case [_, height, width, _, _, _, _, count, boxes, vectors]:  # LXMERT's
                    pass
                case cells:
                    raise ValueError(f"its line has {len(cells)} columns, not 6 or 10")
        # Python 3 writes bytes into a TSV as b'...'.
        corners, values = (
            np.frombuffer(
                b64decode(cell[2:-1] if cell.startswith(b"b'") else cell, validate=True), "<f4"
            ).reshape(int(count), -1)
            for cell in (boxes, vectors)
        )
        return Image(as_fractions(corners, int(width), int(height)), values)
