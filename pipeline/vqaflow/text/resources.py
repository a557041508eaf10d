"""spaCy's English model and NLTK's corpora, fetched once from conda-forge: PyPI has neither."""

import asyncio
import functools
import logging
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path, PurePosixPath

from vqaflow.cache_directory import get_cache_directory
from vqaflow.data.checksums import sha256
from vqaflow.errors import InputError

log = logging.getLogger(__name__)

CHANNEL = "conda-forge"


def spacy_model() -> Path:
    """The folder of en_core_web_lg, for `spacy.load`."""
    root = "site-packages/en_core_web_lg/en_core_web_lg-3.8.0"
    return _cached("spacy-model-en_core_web_lg", "3.8.0", root, ".")


def nltk_data() -> Path:
    """A folder for `nltk.data.path` that holds the stop words and WordNet 3.0."""
    corpora = "corpora/stopwords", "corpora/wordnet"
    return _cached("nltk_data", "2019.07.04", "lib/nltk_data", *corpora)


@functools.cache
def stop_words() -> frozenset[str]:
    """NLTK's English stop words. Its "s" is our token "'s"."""
    listed = (nltk_data() / "corpora/stopwords/english").read_text("utf-8").split()
    return frozenset([*listed, "'s"])


def common_words(count: int) -> list[str]:
    """The words that WordNet's tagged texts use most, each also with an -s."""
    uses = Counter[str]()
    for line in (nltk_data() / "corpora/wordnet/cntlist.rev").read_text("utf-8").splitlines():
        sense, _, times = line.split()
        if (word := sense.partition("%")[0]).isalpha():
            uses[word] += int(times)
    return [word + ending for word, _ in uses.most_common(count) for ending in ("", "s")]


def _cached(name: str, version: str, root: str, *parts: str) -> Path:
    """A local copy of the folders `parts` under `root` in a conda package."""
    cache = get_cache_directory()
    target = cache / f"{name}-{version}"
    if not target.is_dir():
        log.info("fetching %s into %s, once; this can take a few minutes", name, cache)
        # py-rattler's threads can abort the interpreter as it exits, so they get their own process.
        arguments = [str(target), CHANNEL, f"{name} =={version}", root, *parts]
        command = [sys.executable, "-m", __name__, *arguments]
        child = subprocess.run(command, capture_output=True, text=True, check=False)
        if not target.is_dir():
            reason = child.stderr.strip().partition("\n")[0] or f"exit status {child.returncode}"
            raise InputError(f"Could not download {name} {version} from {CHANNEL}: {reason}")
    return target


def _install(target: Path, channel: str, spec: str, root: str, *parts: str) -> None:
    """Create `target` in one rename, unless another process gets there first."""
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        scratch = Path(f"{target}.partial")
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            archive = asyncio.run(_download(channel, spec, scratch))
            asyncio.run(_unpack(archive, root, parts, scratch / "files"))
            (scratch / "files").rename(target)
        finally:
            shutil.rmtree(scratch)


async def _download(channel: str, spec: str, folder: Path) -> Path:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_to_path

    client = Client.default_client()
    gateway = Gateway(cache_dir=folder / "index", client=client)
    found = await gateway.query([channel], ["noarch"], [spec], recursive=False)
    builds = [build for source in found for build in source]
    if not builds:
        raise InputError("the channel has no such package")
    build = max(builds, key=lambda build: build.build_number)
    archive = folder / PurePosixPath(build.file_name).name
    await download_to_path(client, build.url, archive)
    if bytes.fromhex(sha256(archive)) != build.sha256:
        raise InputError("the download does not match its checksum")
    return archive


async def _unpack(archive: Path, root: str, parts: tuple[str, ...], folder: Path) -> None:
    """Stream past the unwanted files: all of nltk_data would take 3.3 GB."""
    from rattler.package_streaming import PackageArchive

    prefixes = tuple(f"{PurePosixPath(root, part)}/" for part in parts)
    package = await PackageArchive.from_path(archive)
    async for entry in package.stream():
        if entry.is_file and entry.name.startswith(prefixes) and "../" not in entry.name:
            path = folder / PurePosixPath(entry.name).relative_to(root)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(await entry.read())


if __name__ == "__main__":
    try:
        _install(Path(sys.argv[1]), *sys.argv[2:])
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Skips the shutdown in which py-rattler can abort.
