"""Reads single-frame DICOM images. pydicom is imported only for a file that has its signature."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

from PIL import Image, ImageFile

if TYPE_CHECKING:
    from pydicom import Dataset

_PREAMBLE_BYTES = 128
# A file without a preamble starts with one of the first elements of group 0002 or 0008.
_FIRST_TAGS = (b"\2\0\0\0", b"\2\0\1\0", b"\x08\0\0\0", b"\x08\0\5\0", b"\x08\0\x08\0")

# Its warnings about nonconforming elements can quote patient data.
warnings.filterwarnings("ignore", module=r"pydicom\.")


def has_dicom_signature(file: IO[bytes]) -> bool:
    """Leaves `file` at offset 0."""
    file.seek(0)
    prefix = file.read(_PREAMBLE_BYTES + 4)
    file.seek(0)
    return prefix[_PREAMBLE_BYTES:] == b"DICM" or prefix.startswith(_FIRST_TAGS)


def is_dicom_image(file: IO[bytes]) -> bool:
    """False for a DICOM object without pixels, such as a DICOMDIR or a structured report."""
    return bool(_read_attribute(file, "Rows"))


def read_patient_id(file: IO[bytes]) -> str | None:
    """The result identifies a person: use it for grouping, and never print or store it."""
    return _read_attribute(file, "PatientID")


def _read_attribute(file: IO[bytes], keyword: str) -> str | None:
    """None if the attribute is empty, or `file` is not valid DICOM."""
    if has_dicom_signature(file):
        with suppress(ValueError), _convert_pydicom_errors():
            return str(_read_dataset(file, with_pixels=False).get(keyword) or "").strip() or None
    return None


class DicomImageFile(ImageFile.ImageFile):
    """Parses the header on construction, and decodes to 8-bit display values in `load`."""

    format = "DICOM"

    def _open(self) -> None:
        assert self.fp
        with _convert_pydicom_errors():
            header = _read_dataset(self.fp, with_pixels=False)
            self._size = int(header.get("Columns") or 0), int(header.get("Rows") or 0)
            frame_count = int(header.get("NumberOfFrames") or 1)
            is_monochrome = header.get("PhotometricInterpretation", "").startswith("MONOCHROME")
        if not all(self.size):
            raise ValueError("it is a DICOM file without an image, or a damaged one")
        if frame_count > 1:
            raise ValueError(
                f"it is a multi-frame DICOM file with {frame_count} frames, "
                "and each image must be a file with one frame"
            )
        self._mode = "L" if is_monochrome else "RGB"
        _require_decoder(header)

    def load(self) -> Any:
        from vqaflow.data.dicom_display import apply_display_transforms

        if self.fp:
            with _convert_pydicom_errors():
                dataset = _read_dataset(self.fp, with_pixels=True)
            # The decoder of a supported syntax can still reject a file, as with 12-bit JPEG.
            with _convert_pydicom_errors(_describe_decode_failure(dataset)):
                stored_values = dataset.pixel_array
            with _convert_pydicom_errors():
                pixels = apply_display_transforms(stored_values, dataset)
                self.im = Image.frombytes(self.mode, self.size, pixels.tobytes()).im
            self.fp = None
        return Image.Image.load(self)


def _read_dataset(file: IO[bytes], with_pixels: bool) -> Dataset:
    from pydicom import dcmread, uid

    file.seek(0)
    dataset = dcmread(file, stop_before_pixels=not with_pixels, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def _require_decoder(header: Dataset) -> None:
    from pydicom.pixels.decoders.base import get_decoder

    syntax = header.file_meta.TransferSyntaxUID
    try:
        is_available = get_decoder(syntax).is_available
    except NotImplementedError:
        raise ValueError(f"its DICOM transfer syntax, {syntax.name}, is not supported") from None
    if not is_available:
        raise ValueError(
            f"its DICOM transfer syntax, {syntax.name}, needs a decoder: install pylibjpeg[all]"
        )


def _describe_decode_failure(dataset: Dataset) -> str:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax.is_compressed:
        return f"its DICOM pixel data ({syntax.name}) is damaged, or needs pylibjpeg[all]"
    return "its DICOM pixel data is missing or truncated"


@contextmanager
def _convert_pydicom_errors(reason: str = "it is a damaged DICOM file") -> Iterator[None]:
    """pydicom raises many types of error for malformed data, and their text can quote values."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception:
        raise ValueError(reason) from None
