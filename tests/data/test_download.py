import hashlib
import random
import shutil
from types import SimpleNamespace

import pytest

from loopback import serving
from vqaflow.data import download as module
from vqaflow.errors import InputError

CONTENT = random.Random(0).randbytes(500_000)
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "RETRY_DELAYS", (0, 0))
    (tmp_path / "a.zip").write_bytes(CONTENT)
    (tmp_path / "b.zip").write_bytes(CONTENT)
    with serving(tmp_path) as server:
        yield server


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "downloads").mkdir()
    return tmp_path / "downloads"


@pytest.fixture
def get(server, folder, tmp_path):
    (links := tmp_path / "links").mkdir()

    def get(checksum=CHECKSUM, others=(), spare=0):
        addresses = {name: f"{server.url}/{name}" for name in ("a.zip", *others)}
        module.download("a.zip", checksum, addresses, folder, links, spare)
        return (links / "a.zip").read_bytes()

    return get


@pytest.mark.parametrize("content_length", [True, False])
def test_dropped_connections_resume_at_their_offset(server, get, content_length):
    server.drop_after, server.content_length = 2**16, content_length
    assert get() == CONTENT
    assert [start for _, start in server.requests if start] == list(range(2**16, 500_000, 2**16))


def test_a_server_that_limits_the_size_of_ranges_is_asked_for_the_rest(server, get, folder):
    server.max_range_bytes = 200_000
    (folder / "a.zip.part").write_bytes(CONTENT[:1000])
    assert get() == CONTENT
    assert [start for _, start in server.requests if start] == [1000, 201_000, 401_000]


@pytest.mark.parametrize("offset", [0, 1000])
def test_empty_responses_without_content_length_keep_the_part(server, get, folder, offset):
    server.drop_after, server.content_length = 0, False
    (folder / "a.zip.part").write_bytes(CONTENT[:offset])
    with pytest.raises(InputError, match="Cannot download"):
        get()
    assert (folder / "a.zip.part").read_bytes() == CONTENT[:offset]


def test_without_ranges_or_content_length_a_truncated_download_restarts(server, get, monkeypatch):
    server.ranges, server.content_length, server.drop_after = False, False, 1000
    restore_server = SimpleNamespace(sleep=lambda _: setattr(server, "drop_after", None))
    monkeypatch.setattr(module, "time", restore_server)
    assert get() == CONTENT


def test_a_server_without_ranges_sends_it_all_again(server, get, folder):
    server.ranges = False
    (folder / "a.zip.part").write_bytes(CONTENT[:1000])
    assert get() == CONTENT


def test_attempts_that_get_no_further_end_and_a_later_run_goes_on(server, get, folder):
    server.ranges, server.drop_after = False, 2**17
    with pytest.raises(InputError, match=r"Cannot download http://127.*a\.zip"):
        get()
    assert not (folder / "a.zip").exists()
    server.ranges, server.drop_after = True, None
    assert get() == CONTENT
    assert server.requests[-1] == ("a.zip", 2**17)


def test_a_part_that_is_whole_is_taken(get, folder):
    (folder / "a.zip.part").write_bytes(CONTENT)
    assert get() == CONTENT


def test_a_busy_server_is_asked_again(server, get):
    server.statuses = [503, 429]
    assert get() == CONTENT


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("content_length", [True, False])
def test_a_file_with_a_wrong_checksum_is_rejected(server, get, folder, ranges, content_length):
    server.ranges, server.content_length = ranges, content_length
    with pytest.raises(InputError, match=f"SHA-256 is {CHECKSUM}, not 0000"):
        get("0" * 64)
    assert [file.name for file in folder.glob("a*")] == ["a.zip.rejected"]
    assert get() == CONTENT


def test_a_missing_file_is_named_at_once_and_before_any_download(server, get, folder):
    with pytest.raises(InputError, match=r"gone\.zip: HTTP 404"):
        get(others=["gone.zip"])
    assert [name for name, _ in server.requests].count("gone.zip") == 1
    assert not list(folder.glob("a*"))


def test_a_copy_is_checked_and_never_replaced(server, get, folder):
    (folder / "a.zip").write_bytes(CONTENT)
    assert get() == CONTENT
    (folder / "a.zip").write_bytes(b"mine")
    with pytest.raises(InputError, match="damaged or another file"):
        get()
    assert ((folder / "a.zip").read_bytes(), server.requests) == (b"mine", [])


@pytest.mark.parametrize(("others", "spare"), [(["b.zip"], 0), ([], 0.0005)])
def test_a_lack_of_space_for_all_files_and_results_shows_first(
    get, folder, monkeypatch, others, spare
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=999_999))
    with pytest.raises(InputError, match="GB free, and needs"):
        get(others=others, spare=spare)
    assert not list(folder.glob("a*"))
    assert get() == CONTENT
