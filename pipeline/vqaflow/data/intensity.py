"""Maps samples of more than 8 bits to 8 bits. Pillow would clip or truncate them."""

import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL.TiffImagePlugin import BITSPERSAMPLE, PHOTOMETRIC_INTERPRETATION, SAMPLEFORMAT

_GDAL_NODATA = 42113  # TIFF tag
_WHITE_IS_ZERO = 0
_UINT16_MAX = 2**16 - 1
_NODATA_VALUES = (-999, -9999, -32767, -32768, -99999, -999999)
_MAX_MAGNITUDE = 1e30  # float32's extremes and netCDF's fill value also mean "no data"
_OUTLIER_DISTANCE = 10  # in multiples of the range from the 1st to the 99th percentile
_OUTLIER_SHARE = 0.001
_PERCENTILE_SAMPLES = 10**6
_CHUNK_SAMPLES = 2**22
_COLOR_16_RAWMODE = re.compile(r"(RGB[AX]?;16)([BLN])")


def convert_to_8_bit(image: Image.Image, tags: Mapping[int, Any]) -> Image.Image:
    """Converts mode I, I;16 or F to mode L. `tags` are those of a TIFF, or empty."""
    values = np.asarray(image)
    if image.mode.startswith("I;16"):
        is_packed = tags.get(BITSPERSAMPLE) == (12,)
        low, high = 0.0, float(2**12 - 1 if is_packed else infer_white_level(values))
    else:
        if image.mode == "I" and tags and tags.get(SAMPLEFORMAT, (1,)) == (1,):
            values = values.view(np.uint32)  # Pillow reads unsigned samples as signed
        nodata: list[float] = [*_NODATA_VALUES]
        with suppress(KeyError, TypeError, ValueError):
            nodata.append(float(tags[_GDAL_NODATA]))
        low, high = find_valid_range(values, nodata)
    scaled = scale_to_uint8(values, low, high)
    is_inverted = tags.get(PHOTOMETRIC_INTERPRETATION) == _WHITE_IS_ZERO
    return Image.fromarray(255 - scaled if is_inverted else scaled)


def infer_white_level(values: NDArray[Any]) -> int:
    """The maximum of the smallest bit depth of 8, 10, 12, 14 and 16 that holds `values`.

    Saturated samples are ignored, as they are padding or annotations. So is the brightest
    _OUTLIER_SHARE of the others, which can be defective pixels.
    """
    samples = values.ravel()[:: values.size // _PERCENTILE_SAMPLES + 1]
    if not len(samples := samples[samples != _UINT16_MAX]):
        return _UINT16_MAX
    maximum = int(np.quantile(samples, 1 - _OUTLIER_SHARE, method="lower"))
    bit_count = max(maximum, 255).bit_length()
    return 2 ** (bit_count + bit_count % 2) - 1


def find_valid_range(values: NDArray[np.generic], nodata: list[float]) -> tuple[float, float]:
    """The minimum and maximum, without non-finite values, `nodata` values and outliers."""
    samples = values.ravel()
    is_valid = np.greater(samples, -_MAX_MAGNITUDE) & np.less(samples, _MAX_MAGNITUDE)
    with np.errstate(over="ignore"):
        for value in nodata:
            is_valid &= samples != value
    if not len(samples := samples[is_valid]):
        return 0, 0
    subsample = samples[:: len(samples) // _PERCENTILE_SAMPLES + 1]
    low, high = map(float, np.percentile(subsample, [1, 99], method="nearest"))
    if margin := _OUTLIER_DISTANCE * (high - low):
        samples = samples[np.greater(samples, low - margin) & np.less(samples, high + margin)]
    return float(samples.min()), float(samples.max())


def scale_to_uint8(values: NDArray[np.generic], low: float, high: float) -> NDArray[np.uint8]:
    """Maps `low` to 0 and `high` to 255, in chunks that bound memory. NaN becomes 0."""
    samples, scaled = values.ravel(), np.empty(values.size, np.uint8)
    for start in range(0, len(samples), _CHUNK_SAMPLES):
        chunk = slice(start, start + _CHUNK_SAMPLES)
        levels = (samples[chunk].astype(np.float64) - low) * (255 / (high - low or 1))
        scaled[chunk] = np.rint(np.nan_to_num(levels.clip(0, 255)))
    return scaled.reshape(values.shape)


def load_gray_alpha_16(image: ImageFile.ImageFile) -> Image.Image | None:
    """Decodes an unloaded 16-bit PNG of gray and alpha to 8 bits. Returns None for any other.

    Pillow keeps only the high bytes, but the raw mode RGBA yields all four bytes of a pixel.
    """
    if [tile.args for tile in image.tile] != ["LA;16B"]:
        return None
    image.tile = [image.tile[0]._replace(args="RGBA")]
    gray = Image.fromarray(np.asarray(image).view(">u2")[..., 0].astype(np.uint16))
    result = Image.merge("LA", [convert_to_8_bit(gray, {}), image.getchannel("B")])
    result.info = image.info
    return result


def select_low_bytes(image: ImageFile.ImageFile) -> bool:
    """Makes an unloaded 16-bit color image decode to the low byte of each sample.

    Pillow keeps only the high byte, so the opposite byte order yields the low one. Returns
    False for any other image.
    """
    tiles = []
    for tile in image.tile:
        rawmode, *arguments = tile.args if isinstance(tile.args, tuple) else (tile.args,)
        if not (match := _COLOR_16_RAWMODE.fullmatch(str(rawmode))):
            return False
        byte_order = sys.byteorder[0].upper() if match[2] == "N" else match[2]
        rawmode = match[1] + ("L" if byte_order == "B" else "B")
        tiles.append(tile._replace(args=(rawmode, *arguments) if arguments else rawmode))
    image.tile = tiles
    return bool(tiles)


def rescale_color(image: Image.Image, low_bytes: Image.Image) -> None:
    """Rescales `image`, the high bytes of 16-bit color samples, in place to their bit depth."""
    histogram = np.reshape(image.histogram(), (-1, 256))[:3, :255]
    if histogram[:, 64:].sum() > _OUTLIER_SHARE * histogram.sum():
        return  # the samples need more than 14 bits
    values = np.asarray(image)[..., :3].astype(np.uint16)
    values <<= 8
    values |= np.asarray(low_bytes)[..., :3]
    white_level = infer_white_level(values)
    bands = [Image.fromarray(scale_to_uint8(values[..., n], 0, white_level)) for n in range(3)]
    image.paste(Image.merge(image.mode, [*bands, *map(image.getchannel, image.mode[3:])]))
