import functools
import hashlib
import io
import json
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vqaflow.errors import InputError
from vqaflow.text import resources

ARCHIVE = "nltk_data-2019.07.04-0.tar.bz2"
WANTED = {"corpora/stopwords/english": "the\nof\n", "corpora/wordnet/lexnames": "00 adj.all 3\n"}
UNWANTED = {"corpora/wordnet_ic/counts": "1", "taggers/tagger": "2"}


@pytest.fixture
def channel(tmp_path, monkeypatch):
    """The noarch folder of a loopback channel with a tiny nltk_data, beside an empty cache."""
    folder = tmp_path / "channel/noarch"
    folder.mkdir(parents=True)
    with tarfile.open(folder / ARCHIVE, "w:bz2") as archive:
        for name, text in (WANTED | UNWANTED).items():
            member = tarfile.TarInfo(f"lib/nltk_data/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    record = {
        "name": "nltk_data",
        "version": "2019.07.04",
        "build": "0",
        "build_number": 0,
        "subdir": "noarch",
        "sha256": hashlib.sha256((folder / ARCHIVE).read_bytes()).hexdigest(),
    }
    (folder / "repodata.json").write_text(json.dumps({"packages": {ARCHIVE: record}}))
    monkeypatch.setenv("VQAFLOW_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(resources, "CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
        yield folder
        server.shutdown()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_only_the_two_corpora_are_kept(channel, tmp_path):
    assert contents(resources.nltk_data()) == WANTED
    assert len(contents(tmp_path / "cache")) == len(WANTED)


def test_a_cached_copy_needs_no_channel(channel):
    folder = resources.nltk_data()
    (channel / "repodata.json").unlink()
    assert resources.nltk_data() == folder


def test_simultaneous_requests_all_get_the_whole_folder(channel):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: contents(resources.nltk_data()), range(3))) == [WANTED] * 3


def test_the_remains_of_a_killed_download_are_discarded(channel, tmp_path):
    stale = tmp_path / "cache/nltk_data-2019.07.04.partial/files/half"
    stale.parent.mkdir(parents=True)
    stale.write_text("half")
    assert contents(resources.nltk_data()) == WANTED
    assert not stale.exists()


def test_a_damaged_download_is_refused_and_can_be_retried(channel, tmp_path):
    intact = (channel / ARCHIVE).read_bytes()
    (channel / ARCHIVE).write_bytes(intact[:-9])
    with pytest.raises(InputError, match="checksum"):
        resources.nltk_data()
    assert contents(tmp_path / "cache") == {}
    (channel / ARCHIVE).write_bytes(intact)
    assert contents(resources.nltk_data()) == WANTED


def test_a_missing_package_is_reported_in_one_line(channel):
    with pytest.raises(InputError, match=r"\ACould not download .*en_core_web_lg.*package\Z"):
        resources.spacy_model()


def test_the_real_resources_are_found_without_heavy_imports():
    assert json.loads((resources.spacy_model() / "meta.json").read_text())["version"] == "3.8.0"
    assert {"the", "is", "what"} <= resources.stop_words()
    assert "dog" not in resources.stop_words()
    script = (
        "import sys; from vqaflow.text import resources as r; "
        "r.spacy_model(); r.stop_words(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"spacy", "nltk", "torch", "rattler"} & set(modules)
