import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from vqaflow.data.own.image_collection import ImageCollection
from vqaflow.data.own.image_index import ImageIndex
from vqaflow.data.own.image_resolver import ImageResolver
from vqaflow.data.own.image_scan import drop_damaged_images
from vqaflow.data.own.rows import Row, Table
from vqaflow.errors import InputError
from vqaflow.settings.sections import TableSettings

MEMBERS = [
    "Cat.JPG",
    "v1.2.png",
    "007.png",
    "COCO_val2014_000000000073.jpg",
    "cafe\u0301.jpg",
    "naïve.jpg".encode().decode("cp437"),  # as it is read from a zip that macOS made
    "train/x.jpg",
    "val/x.jpg",
    "train/only.jpg",
    "twin.jpg",
    "twin.png",
]


def resolve(names, members, location, **settings):
    images = [{"location": location, "member": member} for member in members]
    file, resolver = Path("a.csv"), ImageResolver(images, TableSettings(**settings))
    resolved = resolver.resolve(Table(file, {}, rows=[Row(file, "row 2", name) for name in names]))
    resolver.check()
    return [resolved[name]["member"] for name in names]


def find(name):
    members = [f"photos/{member}" for member in MEMBERS]
    return members.index(*resolve([name], members, "photos.zip"))


@pytest.mark.parametrize(
    ("name", "member"),
    {
        "cat.jpg": 0,
        "cat": 0,
        "cat.jpeg": 0,
        "C:\\Users\\me\\Pictures\\Cat.JPG": 0,
        "v1.2": 1,
        "007": 2,
        "7": 2,
        "7.0": 2,
        "cat.tif": 0,
        "73": 3,
        "https://example.org/a/caf%C3%A9.jpg?size=2": 4,
        "/data/local-files/?d=val/x.jpg": 7,
        "/data/upload/3/0a1b2c3d-cat.jpg": 0,
        "café": 4,
        "naïve.jpg": 5,
        "./val/x.jpg": 7,
        "/data/train/x": 6,
        "only": 8,
        "twin.png": 10,
    }.items(),
)
def test_images_are_found_by_path_name_stem_or_number(name, member):
    assert find(name) == member


@pytest.mark.parametrize(
    ("name", "message"),
    {
        "x.jpg": "could be photos/train/x.jpg or photos/val/x.jpg",
        "twin": "could be photos/twin.jpg or photos/twin.png",
        "val/only.jpg": "are not among the 11",
        "dog.jpg": r"dog.jpg \(row 2 of a.csv\)",
        "0007.png": "are not among",
        "007.jpg": "are not among",
        "site2/cat.jpg": "--ignore-image-directories",
    }.items(),
)
def test_no_image_is_guessed(name, message):
    with pytest.raises(InputError, match=message):
        find(name)


@pytest.mark.parametrize(
    ("name", "member", "location"),
    [
        ("val/1.jpg", "train/1.jpg", "images"),
        ("val/1.jpg", "1.jpg", "train"),
        ("/data/val/1.jpg", "1.jpg", "images"),
        ("val/images/1.jpg", "1.jpg", "train/images"),
        ("north/1.jpg", "south/1.jpg", "images"),
    ],
)
def test_a_file_in_another_directory_is_taken_only_on_request(name, member, location):
    with pytest.raises(InputError, match="another directory"):
        resolve([name], [member], location)
    assert resolve([name], [member], location, ignore_image_directories=True) == [member]


def test_two_directories_are_not_taken_for_one():
    with pytest.raises(InputError, match=r"b/images/1\.jpg in row 2 of a\.csv would both be"):
        resolve(["a/images/1.jpg", "b/images/1.jpg"], ["1.jpg"], "images")


def test_a_folder_and_its_zip_give_the_same_ids_and_copies_share_one(tmp_path):
    colours = {"a.png": "red", "sub/b.PNG": "blue", "copy.png": "red", ".hidden/c.png": "green"}
    colours |= {"results/own/figures/d.png": "white", "results/own/logs/e.png": "white"}
    for name, colour in colours.items():
        (file := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), colour).save(file)
    (tmp_path / "in/labels.csv").touch()
    shutil.make_archive(tmp_path / "in", "zip", tmp_path / "in")
    loose, zipped = (
        {row["member"]: row["image_id"] for row in ImageCollection(tmp_path / name).get_rows()}
        for name in ("in", "in.zip")
    )
    assert loose == zipped
    assert list(loose) == ["a.png", "copy.png", "sub/b.PNG"]
    assert loose["a.png"] == loose["copy.png"] != loose["sub/b.PNG"]


def test_a_file_that_is_no_image_is_named(tmp_path):
    (tmp_path / "a.jpg").write_text("<html>404</html>")
    with pytest.raises(InputError, match=r"image a\.jpg in .*: it is damaged"):
        drop_damaged_images(ImageCollection(tmp_path).get_rows())


def test_digest_depends_on_content_and_not_on_location_or_timestamps(tmp_path):
    (original := tmp_path / "original").mkdir()
    for color in ("red", "blue"):
        Image.new("RGB", (4, 4), color).save(original / f"{color}.bmp")
    expected = ImageCollection(original).compute_digest()

    moved = shutil.copytree(original, tmp_path / "moved")
    os.utime(moved / "red.bmp", (0, 0))
    (moved / "notes.txt").touch()
    assert ImageCollection(moved).compute_digest() == expected

    Image.new("RGB", (4, 4), "green").save(moved / "red.bmp")  # BMP: the same file size
    os.utime(moved / "red.bmp", ns=(0, (original / "red.bmp").stat().st_mtime_ns))
    assert ImageCollection(moved).compute_digest() != expected


def test_symbolic_link_cycles_terminate_and_other_links_are_followed(tmp_path):
    for name in ("images/a/1.png", "external/2.png", "sibling.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    links = {
        "images/self": "images",
        "images/a/root": "images",
        "images/parent": ".",
        "images/alias": "images/a",
        "images/linked": "external",
        "external/back": "images",
        "images/loop": "images/loop",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert ImageCollection(root := tmp_path / "images").members[root] == [
        "a/1.png",
        "alias/1.png",
        "linked/2.png",
    ]


def test_mutually_linked_directories_are_listed_once_per_link(tmp_path):
    for source in range(12):
        (tmp_path / f"{source}").mkdir()
        (tmp_path / f"{source}/image.png").touch()
        for target in range(12):
            (tmp_path / f"{source}/to{target}").symlink_to(tmp_path / f"{target}")
    assert len(ImageCollection(tmp_path).members[tmp_path]) == 12 + 12 * 11


def test_many_directories_can_hold_a_file_of_one_name():
    members = [f"case{number}/image.png" for number in range(5000)]
    index = ImageIndex(members, Path("images"))
    for prefix in ("", "/data/"):
        assert [index.find_candidates(prefix + member) for member in members] == [
            [m] for m in members
        ]
