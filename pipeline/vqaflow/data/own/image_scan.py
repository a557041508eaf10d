"""Decodes each of a user's images once, to find damaged files, near-duplicates and patients."""

import json
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO

from pydantic import TypeAdapter

from vqaflow.atomic import writing
from vqaflow.cache_directory import get_cache_directory
from vqaflow.data.dicom import read_patient_id
from vqaflow.data.images import ImageFiles, describe_decode_error
from vqaflow.data.own.image_collection import ImageRow, get_unique_rows
from vqaflow.data.own.messages import join_first
from vqaflow.data.own.near_duplicates import Signature, compute_signature, find_near_duplicates
from vqaflow.data.pixels import FAULTS, decode
from vqaflow.errors import InputError
from vqaflow.fingerprint import fingerprint
from vqaflow.progress import in_batches

log = logging.getLogger(__name__)

_THREAD_COUNT = 4
_MAX_LISTED_FILES = 20
_CHECK_SIZE = 32  # pixels


@dataclass(frozen=True)
class ImageScan:
    """All keys and clusters are image ids."""

    damaged: dict[int, str]  # the reason
    near_duplicates: list[list[int]]
    patients: dict[int, str]  # a hash of DICOM's PatientID


def load_scan(images: Sequence[ImageRow]) -> ImageScan:
    """Cached `scan_images`. Ids are content hashes, so they and the code form the key."""
    images, adapter = get_unique_rows(images), TypeAdapter(ImageScan)
    key = [fingerprint(__name__, "scan_images"), [row["image_id"] for row in images]]
    file = get_cache_directory() / "image-scans" / sha256(json.dumps(key).encode()).hexdigest()
    with suppress(OSError, ValueError):
        return adapter.validate_json(file.read_bytes())
    scan = scan_images(images)
    with suppress(InputError), writing(file, force=True) as draft:  # the cache may be read-only
        draft.write_bytes(adapter.dump_json(scan))
    return scan


def scan_images(images: Sequence[ImageRow]) -> ImageScan:
    def inspect(content: bytes) -> tuple[Signature, str | None]:
        return compute_signature(content), read_patient_id(BytesIO(content))

    results, damaged = _map_images(inspect, images)
    readable = [row for row in images if row["image_id"] in results]
    clusters = find_near_duplicates(readable, [results[row["image_id"]][0] for row in readable])
    patients = {i: sha256(p.encode()).hexdigest()[:16] for i, (_, p) in results.items() if p}
    return ImageScan(damaged, clusters, patients)


def find_damaged_images(images: Sequence[ImageRow]) -> dict[int, str]:
    return _map_images(lambda content: decode(content, _CHECK_SIZE).size, get_unique_rows(images))[
        1
    ]


def drop_damaged_images(images: Sequence[ImageRow]) -> list[ImageRow]:
    """Logs a warning for each damaged image. Raises InputError if none is readable."""
    damaged = find_damaged_images(images)
    messages = [
        f"Cannot read image {row['member']} in {row['location']}: {damaged[row['image_id']]}."
        for row in images
        if row["image_id"] in damaged
    ]
    if len(messages) == len(images):
        raise InputError(join_first(messages, "\n", _MAX_LISTED_FILES))
    for message in messages:
        log.warning("%s It is left out.", message)
    return [row for row in images if row["image_id"] not in damaged]


def _map_images[T](
    function: Callable[[bytes], T], images: Sequence[ImageRow]
) -> tuple[dict[int, T], dict[int, str]]:
    """The result for each image's content, and the reason for each that fails to decode."""
    results, damaged = dict[int, T](), dict[int, str]()
    with ImageFiles(images) as files, ThreadPoolExecutor(_THREAD_COUNT) as pool:

        def apply(row: ImageRow) -> None:
            try:
                results[row["image_id"]] = function(files.read(row))
            except FAULTS as error:
                damaged[row["image_id"]] = describe_decode_error(error)

        for batch in in_batches(len(images), 256, "batches of images checked"):
            list(pool.map(apply, images[batch]))
    return results, damaged
