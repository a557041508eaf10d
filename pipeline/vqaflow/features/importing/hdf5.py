"""The HDF5 files of bottom-up-attention-vqa (36 regions) and of BAN (10 to 100)."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from vqaflow.errors import InputError
from vqaflow.features.importing.source import Image


class _PlainData(pickle.Unpickler):
    """Loads numbers and containers. It can run no code, as it finds no function or class."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"its ids refer to {module}.{name}, and not only to numbers")


class Hdf5:
    def __init__(self, file: Path) -> None:
        try:
            import h5py
        except ModuleNotFoundError:
            raise InputError(
                f"Cannot read {file}: HDF5 needs h5py, which has no build for Python 3.15. "
                "Install vqaflow on Python 3.14, or import the .tsv or .npz features."
            ) from None
        self.ids = file.with_name(f"{file.stem}_imgid2idx.pkl")
        arrays = h5py.File(file)
        self.vectors, self.boxes = arrays["image_features"], arrays["spatial_features"]
        self.spans = arrays["pos_boxes"][:] if "pos_boxes" in arrays else None

    def places(self) -> Iterator[tuple[int, int]]:
        if not self.ids.exists():
            raise ValueError(f"its image ids should be beside it, in {self.ids.name}")
        with self.ids.open("rb") as file:
            for image_id, row in dict(_PlainData(file).load()).items():
                yield int(image_id), int(row)

    def read(self, place: int) -> Image:
        rows = place if self.spans is None else slice(*self.spans[place])
        return Image(self.boxes[rows][:, :4], self.vectors[rows])
