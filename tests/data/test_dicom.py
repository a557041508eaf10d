from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate

from dicom_files import encode_dicom, make_dataset, make_dicom
from vqaflow.data.dicom import is_dicom_image, read_patient_id
from vqaflow.data.pixels import FAULTS, identify, load

# Hounsfield units -1000, -160, 40, 140, 240 and 1000.
CT = dict(values=[[24, 864, 1064, 1164, 1264, 2024]], RescaleSlope=1, RescaleIntercept=-1024)
SOFT_TISSUE = dict(WindowCenter=40, WindowWidth=400)
SOFT_TISSUE_LEVELS = [0, 0, 128, 192, 255, 255]
LUT = make_dataset(LUTDescriptor=[512, 100, 8])
LUT.add_new("LUTData", "US", [index // 2 for index in range(512)])
ENHANCED_GROUP = make_dataset(
    PixelValueTransformationSequence=[make_dataset(RescaleSlope=1, RescaleIntercept=-1024)],
    FrameVOILUTSequence=[make_dataset(**SOFT_TISSUE)],
)
MONOCHROME_CASES = {
    "12 bits": (dict(values=[[0, 1600, 4095]]), [0, 100, 255]),
    "dark 12 bits": (dict(values=[[0, 160]]), [0, 10]),
    "12 bits declared as 16": (dict(values=[[0, 1600, 4095]], bit_count=16), [0, 100, 255]),
    "MONOCHROME1": (dict(values=[[0, 1600, 4095]], interpretation="MONOCHROME1"), [255, 155, 0]),
    "window": (CT | SOFT_TISSUE, SOFT_TISSUE_LEVELS),
    "two windows": (CT | dict(WindowCenter=[40, -600], WindowWidth=[400, 9]), SOFT_TISSUE_LEVELS),
    "window, MONOCHROME1": (
        CT | SOFT_TISSUE | dict(interpretation="MONOCHROME1"),
        [255, 255, 127, 63, 0, 0],
    ),
    "sigmoid": (CT | SOFT_TISSUE | dict(VOILUTFunction="SIGMOID"), [0, 30, 128, 186, 225, 255]),
    "enhanced": (
        dict(values=CT["values"], SharedFunctionalGroupsSequence=[ENHANCED_GROUP]),
        SOFT_TISSUE_LEVELS,
    ),
    "window of width 0": (dict(values=[[0, 1600]], WindowCenter=0, WindowWidth=0), [0, 100]),
    "empty window": (dict(values=[[0, 1600]], WindowCenter=None, WindowWidth=None), [0, 100]),
    "VOI LUT": (dict(values=[[0, 300, 500, 900]], VOILUTSequence=[LUT]), [0, 100, 200, 255]),
    "negative slope": (
        dict(values=[[0, 10, 50]], RescaleSlope=-2, RescaleIntercept=0),
        [255, 204, 0],
    ),
    "signed, with padding": (
        dict(values=[[-2000, -100, 0, 400]], dtype=np.int16, bit_count=16, PixelPaddingValue=-2000),
        [0, 0, 51, 255],
    ),
}


def load_pixels(data):
    return np.asarray(load(data, 8))


@pytest.mark.parametrize("name", MONOCHROME_CASES)
def test_monochrome_values_map_to_display_levels(name):
    arguments, expected = MONOCHROME_CASES[name]
    pixels = load_pixels(encode_dicom(make_dicom(**arguments)))
    np.testing.assert_allclose(pixels, np.dstack([[expected]] * 3), atol=1)


@pytest.mark.parametrize(
    ("interpretation", "stored"), [("RGB", (255, 0, 0)), ("YBR_FULL", (76, 85, 255))]
)
def test_color_images_load_as_rgb(interpretation, stored):
    dataset = make_dicom([[stored] * 2], interpretation, 8, np.uint8)
    np.testing.assert_allclose(load_pixels(encode_dicom(dataset)), [[(255, 0, 0)] * 2], atol=1)


def test_palette_indices_load_as_their_colors():
    dataset = make_dicom([[0, 1]], "PALETTE COLOR", 8, np.uint8)
    for color, entries in dict(Red=[65535, 0], Green=[0, 0], Blue=[0, 25700]).items():
        dataset.add_new(f"{color}PaletteColorLookupTableDescriptor", "US", [2, 0, 16])
        dataset.add_new(f"{color}PaletteColorLookupTableData", "OW", np.uint16(entries).tobytes())
    assert load_pixels(encode_dicom(dataset)).tolist() == [[[255, 0, 0], [0, 0, 100]]]


def test_rle_compression_and_a_missing_preamble_do_not_change_pixels():
    dataset = make_dicom([[0, 1600]], SpecificCharacterSet="ISO_IR 100")
    dcmwrite(
        without_preamble := BytesIO(),
        make_dataset(**{e.keyword: e.value for e in dataset}),
        implicit_vr=True,
    )
    dataset.compress(uid.RLELossless)
    for data in (encode_dicom(dataset), without_preamble.getvalue()):
        assert load_pixels(data)[..., 0].tolist() == [[0, 100]]


def test_a_multi_frame_file_is_rejected_by_its_header():
    with pytest.raises(ValueError, match="multi-frame DICOM file with 3 frames"):
        identify(BytesIO(encode_dicom(make_dicom(np.zeros((3, 2, 2))))))


@pytest.mark.parametrize("syntax", [uid.MPEG2MPML, uid.JPEGLosslessSV1, uid.JPEGBaseline8Bit])
def test_an_undecodable_transfer_syntax_is_named(syntax):
    dataset = make_dicom([[0, 0]], PixelData=encapsulate([b"invalid!"]))
    dataset.file_meta.TransferSyntaxUID = syntax
    with pytest.raises(ValueError) as error:
        load_pixels(encode_dicom(dataset))
    assert syntax.name in str(error.value)


VALID_FILE = encode_dicom(make_dicom(**CT, **SOFT_TISSUE, PatientID=" MRN-4711"))


@given(st.integers(0, len(VALID_FILE) - 1))
def test_a_truncated_file_raises_a_decode_error(length):
    with pytest.raises(FAULTS):
        load_pixels(VALID_FILE[:length])


def test_the_header_identifies_images_and_patients():
    report = make_dicom([[0, 0]], PatientID="")
    del report.Rows, report.Columns, report.PixelData
    files = [VALID_FILE, encode_dicom(report), b"image,question,answer"]
    assert [is_dicom_image(BytesIO(data)) for data in files] == [True, False, False]
    assert [read_patient_id(BytesIO(data)) for data in files] == ["MRN-4711", None, None]
