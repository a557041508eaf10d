import io
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from vqaflow.data import pixels
from vqaflow.data.pixels import decode, identify


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def flat(mode, colour):
    return Image.new(mode, (8, 8), colour)


SHOWN = {
    "grey": (encoded(flat("L", 90)), (90, 90, 90)),
    "one bit": (encoded(flat("1", 1), "TIFF"), (255, 255, 255)),
    "CMYK": (encoded(flat("CMYK", (0, 255, 255, 0)), "JPEG"), (255, 0, 0)),
    "damaged profile": (encoded(flat("CMYK", (0, 0, 0, 0)), "JPEG", icc_profile=b"x"), (255,) * 3),
    "damaged EXIF": (encoded(flat("L", 90), exif=b"Exif\0\0nonsense"), (90, 90, 90)),
    "transparent": (encoded(flat("RGBA", (0, 0, 0, 0))), (255, 255, 255)),
    "half transparent": (encoded(flat("RGBA", (255, 0, 0, 128))), (255, 127, 127)),
    "transparent grey": (encoded(flat("LA", (0, 0))), (255, 255, 255)),
    "transparent palette": (encoded(flat("P", 0), "GIF", transparency=0), (255, 255, 255)),
    "16 bits": (encoded(flat("I;16", 257 * 100)), (100, 100, 100)),
    "16 bits, big-endian": (encoded(flat("I;16B", 25_800), "TIFF"), (100, 100, 100)),
    "WebP": (encoded(flat("RGB", (10, 20, 30)), "WEBP", lossless=True), (10, 20, 30)),
}


@pytest.mark.parametrize("kind", SHOWN)
def test_images_load_as_a_viewer_shows_them(kind):
    data, colour = SHOWN[kind]
    np.testing.assert_allclose(decode(data, 4), np.full((4, 4, 3), colour), atol=1)


def test_floating_point_is_stretched_from_black_to_white():
    image = Image.fromarray(np.array([[-1, 0], [0, 3]], np.float32))
    assert decode(encoded(image, "TIFF"), 2)[..., 0].tolist() == [[0, 64], [64, 255]]


@pytest.mark.parametrize(("kind", "side"), [("PNG", 16), ("JPEG", 640), ("TIFF", 16)])
def test_a_picture_taken_sideways_is_upright(kind, side):
    image, exif = Image.new("L", (2 * side, side)), Image.Exif()
    image.paste(255, (0, 0, side, side))
    exif[0x0112] = 6  # turned clockwise, so that its white left half is at the top
    top, *_, bottom = decode(encoded(image, kind, exif=exif), 8)
    assert top.min() > 250
    assert bottom.max() < 5


def claiming(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    data = encoded(flat("L", 0))
    return io.BytesIO(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_the_limit_admits_a_phones_largest_photograph_and_goes_by_the_header(side):
    assert identify(claiming(16_320, 12_240)).size == (16_320, 12_240)
    with pytest.raises(ValueError, match="more than 250 million pixels"):
        identify(claiming(side, side))


RAMP = np.arange(256).reshape(16, 16)


def decode_gray(values, kind="TIFF", **options):
    return decode(encoded(Image.fromarray(values), kind, **options), len(values))[..., 0]


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
def test_fewer_bits_in_a_16_bit_file_use_the_whole_range(kind, bit_depth):
    values = RAMP * 3 // 4  # a bit depth is inferred, but the contrast is not stretched
    loaded = decode_gray((values << (bit_depth - 8)).astype(np.uint16), kind)
    np.testing.assert_allclose(loaded, values, atol=1)


def test_a_saturated_pixel_does_not_darken_a_12_bit_image():
    values = (RAMP * 16).astype(np.uint16)
    values[-1, -1] = 65535
    np.testing.assert_allclose(decode_gray(values), RAMP, atol=1)


def encode_color_png(values):
    def make_chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    height, width, channel_count = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channel_count], 0, 0, 0)
    scanlines = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(scanlines), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(make_chunk, chunks))


def encode_color_tiff(values, byte_order, is_compressed):
    strip = values.astype(f"{byte_order}u2").tobytes()
    strip = zlib.compress(strip) if is_compressed else strip
    tags = {256: values.shape[1], 257: len(values), 258: 16, 259: 8 if is_compressed else 1, 262: 2}
    tags |= {273: 8 + 2 + 9 * 12 + 4, 277: 3, 278: len(values), 279: len(strip)}
    header = struct.pack(f"{byte_order}2sHIH", {"<": b"II", ">": b"MM"}[byte_order], 42, 8, 9)
    entries = (struct.pack(f"{byte_order}HHIHxx", tag, 3, 1, value) for tag, value in tags.items())
    return header + b"".join(entries) + bytes(4) + strip


@pytest.mark.parametrize("bit_depth", [10, 12, 16])
@pytest.mark.parametrize(
    "encode",
    [
        encode_color_png,
        lambda values: encode_color_png(np.dstack([values, np.full((16, 16), 65535)])),
        lambda values: encode_color_tiff(values, "<", False),
        lambda values: encode_color_tiff(values, ">", False),
        lambda values: encode_color_tiff(values, ">", True),
    ],
)
def test_color_samples_are_scaled_by_their_bit_depth(encode, bit_depth):
    expected = np.dstack([RAMP, RAMP.T, RAMP // 2])
    np.testing.assert_allclose(decode(encode(expected << (bit_depth - 8)), 16), expected, atol=1)


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_white_is_zero_tiff_is_not_inverted(dtype):
    data = encoded(Image.fromarray((RAMP * 257).astype(dtype)), "TIFF")
    entry = struct.pack("<HHI", 262, 3, 1)
    data = data.replace(entry + b"\1", entry + b"\0")
    np.testing.assert_array_equal(decode(data, 16)[..., 0], 255 - RAMP)
    original = identify(io.BytesIO(data))
    np.testing.assert_array_equal(pixels.as_shown(original.copy(), original), decode(data, 16))


@pytest.mark.parametrize(
    ("value", "count", "expected"),
    [
        (np.inf, 1, 255),
        (-np.inf, 1, 0),
        (np.nan, 100, 0),
        (-9999, 1, 0),
        (-9999, 100, 0),
        (-3.4e38, 100, 0),
        (1e7, 1, 255),
        (-5, 100, 0),  # declared in the GDAL_NODATA tag
    ],
)
def test_invalid_samples_do_not_flatten_a_float_image(value, count, expected):
    values, levels = (RAMP * 8 + 1000).astype(np.float32), RAMP.copy()
    values.flat[1 : count + 1], levels.flat[1 : count + 1] = value, expected
    np.testing.assert_array_equal(decode_gray(values, tiffinfo={42113: "-5"}), levels)


def test_a_float_image_without_valid_samples_is_black():
    assert not decode_gray(np.full((4, 4), np.nan, np.float32)).any()


def test_transparency_is_composited_across_strips():
    values = np.random.default_rng(0).integers(0, 256, (600, 600, 4), np.uint8)
    alpha = values[..., 3:] / 255
    expected = values[..., :3] * alpha + 255 * (1 - alpha)
    np.testing.assert_allclose(decode(encoded(Image.fromarray(values)), 600), expected, atol=1)


def test_large_images_are_all_decoded_by_one_thread(monkeypatch):
    def get_decoding_thread(_=None):
        return pixels.load_reduced(encoded(flat("L", 0)), 4, lambda _: threading.get_ident())

    assert get_decoding_thread() == threading.get_ident()
    monkeypatch.setattr(pixels, "_LARGE_IMAGE_PIXELS", 63)
    with ThreadPoolExecutor(4) as pool:
        assert {*pool.map(get_decoding_thread, range(20))} == {get_decoding_thread()}


def test_a_png_with_large_metadata_loads():
    metadata = PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", "x" * 3 * 2**20, zip=True)
    data = encoded(flat("L", 90), pnginfo=metadata, icc_profile=bytes(2 * 2**20))
    assert (decode(data, 4) == 90).all()


def encode_heic(image, **options):
    pillow_heif.from_pillow(image).save(file := io.BytesIO(), quality=95, **options)
    return file.getvalue()


def test_heic_loads_upright_and_in_color():
    image, exif = Image.new("RGB", (128, 64), "blue"), Image.Exif()
    image.paste("red", (0, 0, 64, 64))
    exif[0x0112] = 6  # rotate clockwise, which moves the left half to the top
    loaded = pixels.load(encode_heic(image, exif=exif.tobytes()), 64)
    assert loaded.size == (64, 128)
    colors = [loaded.getpixel((32, y)) for y in (16, 112)]
    np.testing.assert_allclose(colors, [(255, 0, 0), (0, 0, 255)], atol=4)


@pytest.mark.parametrize("length", [20, 200, -10])
def test_a_truncated_heic_raises_a_decode_error(length):
    with pytest.raises(pixels.FAULTS):
        decode(encode_heic(flat("RGB", "red"))[:length], 4)


@pytest.mark.parametrize(("value", "count"), [(4096, 1), (32767, 3), (65534, 3), (65535, 2000)])
def test_defective_pixels_and_padding_do_not_darken_a_12_bit_image(value, count):
    values = np.linspace(0, 4095, 10_000).astype(np.uint16)
    values[:count] = value
    shown = np.asarray(pixels.as_shown(Image.fromarray(values.reshape(100, 100))))
    assert shown[50, 0].tolist() == pytest.approx([128] * 3, abs=1)


def test_12_bit_gray_with_alpha_is_scaled_by_its_depth():
    values = np.array([[[0, 65535], [2048, 65535], [4095, 65535], [4095, 65535], [0, 0]]])
    shown = np.asarray(pixels.load(encode_color_png(values), 8))
    assert shown[0, :, 0].tolist() == [0, 128, 255, 255, 255]
