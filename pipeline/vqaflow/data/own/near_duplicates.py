"""Finds re-encoded and resized copies of images.

A perceptual hash proposes a bounded number of candidates for each image. It also matches distinct
images with a similar layout, so a pixel comparison decides.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vqaflow.data.images import ImageFiles, Row, decoding
from vqaflow.data.pixels import identify, load_reduced, squeeze
from vqaflow.progress import progress

Signature = tuple[NDArray[np.bool_], NDArray[np.uint8]]  # hash bits and a thumbnail

_HASH_INPUT_SIZE = 64
_THUMBNAIL_SIZE = 12
_PREVIEW_SIZE = 512
_PERMUTATION_COUNT = 16
_WINDOW_SIZE = 8
_MAX_HAMMING_DISTANCE = 12  # of 64 bits
_MAX_THUMBNAIL_DIFFERENCE = 56  # of 255 levels
_MAX_REJECTIONS = 4  # pixel comparisons per image that may fail


@dataclass(frozen=True)
class _Preview:
    image: Image.Image  # at most _PREVIEW_SIZE on each side
    original_size: tuple[int, int]  # upright
    is_lossless: bool
    has_palette: bool


def compute_signature(content: bytes) -> Signature:
    from imagehash import phash

    def reduce(image: Image.Image) -> Signature:
        reduced = Image.fromarray(squeeze(image, _HASH_INPUT_SIZE))
        return phash(reduced).hash.ravel(), squeeze(reduced, _THUMBNAIL_SIZE).ravel()

    return load_reduced(content, _HASH_INPUT_SIZE, reduce)


def find_near_duplicates(images: Sequence[Row], signatures: Sequence[Signature]) -> list[list[int]]:
    """The ids in each cluster of two or more images."""
    from scipy.cluster.hierarchy import DisjointSet

    @lru_cache(maxsize=128)
    def load_preview(index: int) -> _Preview:
        with decoding(images[index]):
            return _load_preview(files.read(images[index]))

    if not images:
        return []
    clusters, rejections = DisjointSet(range(len(images))), Counter[int]()
    with ImageFiles(images) as files:
        hash_bits, thumbnails = map(np.stack, zip(*signatures, strict=True))
        for pair in progress(_find_candidates(hash_bits, thumbnails), "candidate pairs compared"):
            first, second = map(int, pair)
            is_exhausted = min(rejections[first], rejections[second]) >= _MAX_REJECTIONS
            if is_exhausted or clusters.connected(first, second):
                continue
            if _is_copy(load_preview(first), load_preview(second)):
                clusters.merge(first, second)
            else:
                rejections.update((first, second))
    ids = (sorted(images[index]["image_id"] for index in subset) for subset in clusters.subsets())
    return sorted(cluster for cluster in ids if len(cluster) > 1)


def _find_candidates(
    hash_bits: NDArray[np.bool_], thumbnails: NDArray[np.uint8]
) -> NDArray[np.int64]:
    """Index pairs [pair_count, 2], most similar first, in O(n log n).

    Hashes are sorted under several permutations of their bits, and each is compared with its
    successors in a window (Charikar 2002). Brightness orders equal hashes.
    """
    image_count, brightness = len(hash_bits), thumbnails.sum(axis=1)
    rng, pair_codes = np.random.default_rng(0), []
    for _ in range(_PERMUTATION_COUNT):
        packed = np.packbits(hash_bits[:, rng.permutation(64)], axis=1)
        hashes = np.ascontiguousarray(packed).view(">u8").ravel().astype(np.uint64)
        order = np.lexsort((brightness, hashes))
        for offset in range(1, _WINDOW_SIZE + 1):
            first, second = np.sort([order[:-offset], order[offset:]], axis=0)
            is_near = np.bitwise_count(hashes[first] ^ hashes[second]) <= _MAX_HAMMING_DISTANCE
            pair_codes.append((first * image_count + second)[is_near])
    unique_codes: NDArray[np.int64] = np.unique(np.concatenate(pair_codes))
    pairs: NDArray[np.int64] = np.stack(np.divmod(unique_codes, image_count), axis=1)
    differences = np.concatenate(
        [
            np.abs(thumbnails[chunk[:, 0]].astype(np.int16) - thumbnails[chunk[:, 1]]).max(axis=1)
            for chunk in np.array_split(pairs, len(pairs) // 10_000 + 1)
        ]
    )
    candidate_count = int(np.count_nonzero(differences <= _MAX_THUMBNAIL_DIFFERENCE))
    ranking = np.argsort(differences, kind="stable")[:candidate_count]
    return pairs.take(ranking, axis=0)


def _load_preview(data: bytes) -> _Preview:
    header = identify(BytesIO(data))
    short_side, long_side = sorted(header.size)

    def reduce(image: Image.Image) -> _Preview:
        size = min(image.width, _PREVIEW_SIZE), min(image.height, _PREVIEW_SIZE)
        is_landscape = image.width > image.height
        return _Preview(
            image.resize(size, Image.Resampling.BICUBIC),
            (long_side, short_side) if is_landscape else (short_side, long_side),
            header.format in ("PNG", "TIFF", "BMP", "DICOM"),
            header.mode == "P",
        )

    return load_reduced(data, 2 * _PREVIEW_SIZE, reduce)


def _is_copy(first: _Preview, second: _Preview) -> bool:
    """Compares luma at a fine scale, and color, which JPEG subsamples, at a coarse one."""
    # Each is a mode, the divisor of the smaller image's sides, and a tolerance in levels of 255.
    if first.has_palette != second.has_palette:  # quantisation shifts the rare colors
        comparisons = [("RGB", 8, 48), ("L", 4, 28)]
    elif first.original_size != second.original_size:  # resampling filters differ
        comparisons = [("RGB", 8, 20), ("L", 4, 20)]
    else:
        comparisons = [("RGB", 8, 14), ("L", 2, 14)]
        if first.is_lossless and second.is_lossless:
            comparisons.append(("RGB", 1, 96))
    sides = np.minimum(first.original_size, second.original_size)
    for mode, divisor, tolerance in comparisons:
        max_side = _PREVIEW_SIZE // max(1, divisor // 2)
        size = tuple(np.clip(sides // divisor, np.minimum(sides, 4), max_side).tolist())
        images = [
            p.image.convert(mode).resize(size, Image.Resampling.BICUBIC) for p in (first, second)
        ]
        pair = np.stack([np.atleast_3d(np.asarray(image)) for image in images])
        if not _match_pixels(pair, tolerance):
            return False
    return True


def _match_pixels(pair: NDArray[np.uint8], tolerance: int) -> bool:
    """Whether every pixel of `pair` [2, height, width, channels] matches within `tolerance`.

    Compression and resampling errors grow with contrast. So a pixel may differ by a further
    quarter of the 3 x 3 local range, and `tolerance` shrinks for an image with a range under 64.
    """
    from scipy.ndimage import morphological_gradient

    local_range = morphological_gradient(pair, size=(1, 3, 3, 1)).min(axis=0)
    image_range = np.ptp(pair, axis=(1, 2)).max()
    difference = np.ptp(pair, axis=0)
    return bool(np.all(difference <= local_range / 4 + tolerance * min(1, image_range / 64)))
