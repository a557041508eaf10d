"""Maps the stored values of a DICOM image to 8-bit display values (DICOM PS3.3, C.11)."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import (
    apply_color_lut,
    apply_modality_lut,
    apply_voi,
    apply_windowing,
)

from vqaflow.data.intensity import find_valid_range, infer_white_level, scale_to_uint8

_FUNCTIONAL_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
_TRANSFORM_SEQUENCES = ("PixelValueTransformationSequence", "FrameVOILUTSequence")


def apply_display_transforms(stored: NDArray[Any], dataset: Dataset) -> NDArray[np.uint8]:
    """[height, width] for a monochrome image, and otherwise RGB [height, width, 3]."""
    interpretation = dataset.PhotometricInterpretation
    if interpretation == "PALETTE COLOR":
        colors = apply_color_lut(stored, dataset)[..., :3]
        return scale_to_uint8(colors, 0, np.iinfo(colors.dtype).max)
    if not interpretation.startswith("MONOCHROME"):  # pydicom has converted YBR to RGB
        return scale_to_uint8(stored, 0, 2**dataset.BitsStored - 1)
    _flatten_functional_groups(dataset)
    levels = _transform_monochrome(stored, dataset)
    return 255 - levels if interpretation == "MONOCHROME1" else levels


def _flatten_functional_groups(dataset: Dataset) -> None:
    """Enhanced CT and MR objects nest the attributes of both transforms."""
    for groups in filter(None, map(dataset.get, _FUNCTIONAL_GROUPS)):
        for sequence in filter(None, map(groups[0].get, _TRANSFORM_SEQUENCES)):
            dataset.update(sequence[0])


def _transform_monochrome(stored: NDArray[Any], dataset: Dataset) -> NDArray[np.uint8]:
    """The modality transform, then the first VOI LUT or window, or else a default range."""
    rescale = dataset.get("RescaleSlope"), dataset.get("RescaleIntercept")
    has_transform = dataset.get("ModalityLUTSequence") or not (None in rescale or rescale == (1, 0))
    values = apply_modality_lut(stored, dataset) if has_transform else stored

    if (luts := dataset.get("VOILUTSequence")) and luts[0].get("LUTData"):
        entry_count, first_value, bit_count = luts[0].LUTDescriptor
        # pydicom stores the indices in the type of the entries, where 8 bits would overflow.
        luts[0].LUTDescriptor = [entry_count, first_value, 16]
        entries = apply_voi(np.rint(values).astype(np.int64), dataset)
        return scale_to_uint8(entries, 0, 2**bit_count - 1)
    if None not in (dataset.get("WindowCenter"), dataset.get("WindowWidth")):
        with suppress(ValueError):  # viewers ignore an invalid window, such as one of width 0
            return scale_to_uint8(_apply_window(values, dataset), 0, 255)
    if has_transform or stored.dtype.kind != "u" or dataset.BitsStored > 16:
        is_padding = stored == dataset.get("PixelPaddingValue", np.nan)
        return scale_to_uint8(values, *find_valid_range(values[~is_padding], []))
    # Many writers declare 16 bits whatever the depth of the samples.
    white_level = (
        infer_white_level(values) if dataset.BitsStored == 16 else 2**dataset.BitsStored - 1
    )
    return scale_to_uint8(values, 0, white_level)


def _apply_window(values: NDArray[Any], dataset: Dataset) -> NDArray[np.float64]:
    """pydicom's output range follows the dataset's bit depth, so `window` declares 8 bits."""
    window = Dataset()
    window.PhotometricInterpretation = "MONOCHROME2"
    window.BitsStored, window.PixelRepresentation = 8, 0
    window.WindowCenter, window.WindowWidth = dataset.WindowCenter, dataset.WindowWidth
    window.VOILUTFunction = dataset.get("VOILUTFunction") or "LINEAR"
    with np.errstate(over="ignore"):  # in the sigmoid's exponential
        return apply_windowing(values, window)
