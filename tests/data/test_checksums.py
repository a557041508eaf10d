import hashlib
import os
import subprocess
import zlib
from zipfile import ZipFile

import pytest

from vqaflow.data import checksums
from vqaflow.data.members import hash_path, matches_stamp, member_stamps

SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2


@pytest.fixture
def hashed_files(tmp_path, monkeypatch):
    """Enables the cache for small, new files, and lists the files that are read."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".snakemake").mkdir()
    monkeypatch.setattr(checksums, "MIN_CACHED_BYTES", 0)
    monkeypatch.setattr(checksums, "TIMESTAMP_RESOLUTION_NS", 0)
    names, sha256 = [], checksums.sha256
    monkeypatch.setattr(checksums, "sha256", lambda file: names.append(file.name) or sha256(file))
    return names


def overwrite_keeping_mtime(file, content):
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # until the clock's next tick
        file.write_bytes(content)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_file_is_read_again_only_after_an_edit(tmp_path, hashed_files):
    (file := tmp_path / "shard").write_bytes(b"xyz")
    assert hash_path(file) == hash_path(file)
    assert hashed_files == ["shard"]
    overwrite_keeping_mtime(file, b"abc")
    assert hash_path(file) == SHA256_OF_ABC


def test_only_the_edited_member_of_a_directory_is_read_again(tmp_path, hashed_files):
    (directory := tmp_path / "images").mkdir()
    for name in "ab":
        (directory / name).write_bytes(b"xyz")
    member_stamps(directory)
    overwrite_keeping_mtime(directory / "b", b"abc")
    assert member_stamps(directory)["b"] == SHA256_OF_ABC
    assert sorted(hashed_files) == ["a", "b", "b"]


def test_recently_changed_files_and_a_corrupt_cache_are_not_trusted(
    tmp_path, hashed_files, monkeypatch
):
    (file := tmp_path / "shard").write_bytes(b"abc")
    hash_path(file)
    [cache_file] = checksums.CACHE_DIRECTORY.iterdir()
    cache_file.write_text("{")
    monkeypatch.setattr(checksums, "TIMESTAMP_RESOLUTION_NS", 10**12)
    assert [hash_path(file), hash_path(file)] == [SHA256_OF_ABC] * 2
    assert len(hashed_files) == 3


def test_a_directory_checksum_is_that_of_the_output_of_sha256sum(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("b", "sub/a", ".snakemake_timestamp"):
        (tmp_path / name).write_text(name)
    (tmp_path / "sub/cycle").symlink_to(tmp_path)
    listing = subprocess.check_output(["sha256sum", "b", "sub/a"], cwd=tmp_path)
    assert hash_path(tmp_path) == hashlib.sha256(listing).hexdigest()


def test_zip_members_are_hashed_and_stamped_by_content(tmp_path):
    with ZipFile(tmp_path / "images.zip", "w") as archive:
        archive.writestr("a", b"abc")
    assert checksums.hash_members(tmp_path / "images.zip", ["a"]) == {"a": SHA256_OF_ABC}
    assert member_stamps(tmp_path / "images.zip") == {"a": f"3:{zlib.crc32(b'abc')}"}


@pytest.mark.parametrize("stamp", [SHA256_OF_ABC, f"3:{0x352441C2}"])
def test_a_stamp_matches_only_its_content(stamp):
    assert matches_stamp(b"abc", stamp)
    assert not matches_stamp(b"abd", stamp)


def test_a_stored_stamp_with_a_modification_time_checks_the_size():
    assert matches_stamp(b"abc", "3:1790000000000000000")
    assert not matches_stamp(b"abcd", "3:1790000000000000000")
