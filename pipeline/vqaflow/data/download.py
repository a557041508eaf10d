"""Downloads that resume, retry and are checked. A file under its own name is whole."""

import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from pathlib import Path

import requests

from vqaflow.data.checksums import sha256
from vqaflow.data.links import link
from vqaflow.errors import InputError
from vqaflow.jobs.restarts import alone
from vqaflow.progress import Meter

log = logging.getLogger(__name__)

RETRY_DELAYS = (1, 2, 4, 8, 15, 30, 60)  # seconds, between attempts without progress
TIMEOUT_SECONDS = 60
CHUNK_BYTES = 2**16


def download(
    name: str,
    checksum: str,
    addresses: dict[str, str],
    folder: Path,
    links: Path,
    spare_gigabytes: float,
) -> None:
    """Gets the file `name` into `folder`, unless it is there, and links it from `links`.

    `addresses` has every file of the run, so that a lack of space shows before the first.
    Only the link belongs to the workflow, which therefore never deletes a download.
    """
    file = folder / name
    if file.exists():
        copied = True
    else:
        folder.mkdir(parents=True, exist_ok=True)
        _require_space(addresses, folder, links, int(spare_gigabytes * 1e9))
        with alone(folder / f".{name}.lock"):
            if not (copied := file.exists()):
                _fetch_file(addresses[name], file, checksum)
    if copied and (found := sha256(file)) != checksum:
        raise InputError(
            f"{file} is damaged or another file: its SHA-256 is {found}, not {checksum}. "
            "Move it away to download it anew, or set downloads.checksums."
        )
    link(name, links, folder)


class TruncatedResponse(requests.RequestException):
    """The connection closed without an error, but possibly before the end of the file."""


def _fetch_file(url: str, file: Path, checksum: str) -> None:
    part = _get_part_path(file)

    def download_and_hash() -> str:
        is_complete = _resume_download(url, part)
        if (digest := sha256(part)) != checksum and not is_complete:
            raise TruncatedResponse
        return digest

    if (digest := _retry_request(download_and_hash, url, partial(_get_size, part))) != checksum:
        rejected = part.replace(part.with_suffix(".rejected"))
        raise InputError(
            f"{url} does not match its checksum: its SHA-256 is {digest}, not {checksum}. "
            f"It is kept as {rejected}. Run again to download it anew."
        )
    part.replace(file)


def _resume_download(url: str, part: Path) -> bool:
    """Appends the remaining bytes to `part`, or rewrites it if the server ignores Range.

    Returns whether the server is known to have no further bytes. A response without
    Content-Length ends alike when it is cut off, and a partial one may cover less than requested.
    """
    initial_size = _get_size(part)
    with _send_request(url, initial_size) as response:
        if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and initial_size:
            return True
        response.raise_for_status()
        is_partial = response.status_code == HTTPStatus.PARTIAL_CONTENT
        with part.open("ab" if is_partial else "wb") as output:
            if offset := output.tell():
                log.info("resuming after %.1f MB", offset / 1e6)
            length = _get_content_length(response)
            meter = Meter("kilobytes", length and (offset + length) // 1000, offset // 1000)
            for chunk in response.iter_content(CHUNK_BYTES):
                output.write(chunk)
                meter.show(output.tell() // 1000)
            output.flush()
            os.fsync(output.fileno())
    # With neither ranges nor a length, the only evidence is ending at the same byte again.
    return not is_partial and (length > 0 or 0 < initial_size == _get_size(part))


def _require_space(addresses: dict[str, str], folder: Path, results: Path, spare: int) -> None:
    def query_missing_bytes(name: str, url: str) -> int:
        with _send_request(url) as response:
            response.raise_for_status()
            return max(0, _get_content_length(response) - _get_size(_get_part_path(folder / name)))

    missing = sum(
        _retry_request(partial(query_missing_bytes, name, url), url)
        for name, url in addresses.items()
        if not (folder / name).exists()
    )
    one_disk = folder.stat().st_dev == results.stat().st_dev
    for directory, needed in (folder, missing + spare * one_disk), (results, spare):
        if needed > (free := shutil.disk_usage(directory).free):
            raise InputError(
                f"The disk of {directory} has {free / 1e9:.1f} GB free, and needs "
                f"{needed / 1e9:.1f}: downloads take {missing / 1e9:.1f} GB, "
                f"and results about {spare / 1e9:.0f} GB. "
                "Make room, or change downloads.folder or downloads.spare_gigabytes."
            )


def _retry_request[T](
    attempt: Callable[[], T], url: str, get_progress: Callable[[], int] = int
) -> T:
    """Retries until the server refuses, or several attempts in a row make no progress."""
    max_progress, delays = get_progress(), iter(RETRY_DELAYS)
    while True:
        try:
            return attempt()
        except requests.RequestException as error:
            if get_progress() > max_progress:
                max_progress, delays = get_progress(), iter(RETRY_DELAYS)
            status = None if error.response is None else error.response.status_code
            reason = f"HTTP {status}" if status else type(error).__name__
            refused = isinstance(error, ValueError) or (
                status in range(400, 500) and status not in (408, 429)
            )
            if refused or (delay := next(delays, None)) is None:
                raise InputError(
                    f"Cannot download {url}: {reason}. "
                    "Run again to go on, set downloads.mirror, or put a copy into downloads.folder."
                ) from None
            log.warning("%s from %s; trying again in %d s", reason, url, delay)
            time.sleep(delay)


def _send_request(url: str, start: int = 0) -> requests.Response:
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    return requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS)


def _get_content_length(response: requests.Response) -> int:
    return int(response.headers.get("Content-Length", 0))


def _get_part_path(file: Path) -> Path:
    return file.with_name(f"{file.name}.part")


def _get_size(file: Path) -> int:
    with suppress(FileNotFoundError):
        return file.stat().st_size
    return 0
