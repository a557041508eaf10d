"""From an image file to what a viewer shows."""

import struct
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile, ImageOps, PngImagePlugin, UnidentifiedImageError

from vqaflow.data.dicom import DicomImageFile, has_dicom_signature
from vqaflow.data.intensity import (
    convert_to_8_bit,
    load_gray_alpha_16,
    rescale_color,
    select_low_bytes,
)

_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
FORMATS = (*_PILLOW_FORMATS, "HEIF", "DICOM")
ENDINGS = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".avif"),
    *(".heic", ".heif", ".hif", ".dcm", ".dicom"),
)
MAX_PIXELS = 250 * 10**6  # phones take up to 200 million
MAX_BYTES = 10**9
# What Pillow and pillow-heif raise for a file that they cannot decode.
FAULTS = (OSError, SyntaxError, ValueError, EOFError, RuntimeError)
_LARGE_IMAGE_PIXELS = 16 * 10**6
# One thread rather than a lock, as the allocator retains freed memory for each thread.
_LARGE_IMAGE_EXECUTOR = ThreadPoolExecutor(1)
_STRIP_ROWS = 256

# Pillow warns above its limit, and raises only above twice that.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Editors write XMP and ICC chunks far above Pillow's default limit of 1 MiB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 256 * 2**20


def identify(file: IO[bytes]) -> ImageFile.ImageFile:
    """Reads the header alone, so that an image is refused before it takes any memory."""
    too_large = ValueError(f"it has more than {MAX_PIXELS // 10**6} million pixels")
    try:
        image = _open_by_signature(file)
    except UnidentifiedImageError:
        raise ValueError(f"it is damaged, or none of {', '.join(FORMATS)}") from None
    except Image.DecompressionBombError:
        raise too_large from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


def _open_by_signature(file: IO[bytes]) -> ImageFile.ImageFile:
    """Registers no plugin, so that `Image.open` is unchanged in a program that imports vqaflow."""
    if has_dicom_signature(file):  # first, since its preamble can be a TIFF header
        return DicomImageFile(file)
    is_iso_media = file.read(8)[4:] == b"ftyp"  # HEIF or AVIF
    try:
        return Image.open(file, formats=_PILLOW_FORMATS)
    except UnidentifiedImageError:
        if not is_iso_media:
            raise
    from pillow_heif import HeifImageFile

    file.seek(0)
    return HeifImageFile(file)


def convert_to_pillow_format(data: bytes) -> bytes:
    """Re-encodes DICOM and HEIF as a PNG without metadata, and returns other formats unchanged."""
    if (image := identify(BytesIO(data))).format not in ("DICOM", "HEIF"):
        return data
    displayed = as_shown(image)
    displayed.info.clear()
    displayed.save(output := BytesIO(), "PNG")
    return output.getvalue()


def as_shown(image: Image.Image, original: Image.Image | None = None) -> Image.Image:
    """Upright, in 8-bit RGB, and white where it is transparent. It changes `image`.

    If `image` is a copy, `original` supplies the TIFF tags that Pillow does not copy.
    """
    image.load()
    with suppress(SyntaxError, TypeError, struct.error):  # viewers ignore damaged metadata
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        image = convert_to_8_bit(image, getattr(original or image, "tag_v2", {}))
    if image.mode == "CMYK" and (inks := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):
            profiles = BytesIO(inks), ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, *profiles, outputMode="RGB") or image
    if image.has_transparency_data:
        return _composite_on_white(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _composite_on_white(image: Image.Image) -> Image.Image:
    """Works in strips, since each RGBA intermediate takes 4 bytes per pixel."""
    output = Image.new("RGB", image.size)
    for top in range(0, image.height, _STRIP_ROWS):
        strip = image.crop((0, top, image.width, min(top + _STRIP_ROWS, image.height)))
        background = Image.new("RGBA", strip.size, "white")
        output.paste(Image.alpha_composite(background, strip.convert("RGBA")), (0, top))
    return output


def load(data: bytes, size: int) -> Image.Image:
    """A large JPEG is decoded at a fraction of its size, which leaves at least twice `size`."""
    image = _open_draft(data, size)
    if image.format in ("PNG", "TIFF") and select_low_bytes(low_bytes := identify(BytesIO(data))):
        rescale_color(image, low_bytes)
    return as_shown(load_gray_alpha_16(image) or image)


def _open_draft(data: bytes, size: int) -> ImageFile.ImageFile:
    image = identify(BytesIO(data))
    image.draft(None, (2 * size, 2 * size))
    return image


def load_reduced[T](data: bytes, size: int, reduce: Callable[[Image.Image], T]) -> T:
    """Returns `reduce(load(data, size))`. Large images are decoded one at a time."""
    width, height = _open_draft(data, size).size
    if width * height <= _LARGE_IMAGE_PIXELS:
        return reduce(load(data, size))
    return _LARGE_IMAGE_EXECUTOR.submit(lambda: reduce(load(data, size))).result()


def squeeze(image: Image.Image, size: int) -> NDArray[np.uint8]:
    """[size, size, 3], with none of it cropped."""
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def decode(data: bytes, size: int) -> NDArray[np.uint8]:
    return load_reduced(data, size, lambda image: squeeze(image, size))
