import numpy as np
import pytest
from PIL import Image, ImageDraw

from drawn_images import draw_scene
from vqaflow.data.own import image_scan, near_duplicates
from vqaflow.data.own.image_collection import ImageCollection


def find_clusters(directory):
    rows = ImageCollection(directory).get_rows()
    members = {row["image_id"]: row["member"] for row in reversed(rows)}
    clusters = image_scan.load_scan(rows).near_duplicates
    return sorted(sorted(members[image_id] for image_id in cluster) for cluster in clusters)


def save_rotated(image, file):
    (exif := Image.Exif())[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file, exif=exif)


def save_16_bit(image, file):
    Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257).save(file)


COPIES = {
    "metadata.png": lambda image, file: image.save(file, dpi=(300, 300)),
    "lossy.jpg": lambda image, file: image.save(file, quality=50),
    "lossy.webp": lambda image, file: image.save(file),
    "half.jpg": lambda image, file: image.resize((64, 64)).save(file),
    "large.jpg": lambda image, file: image.resize((1203, 1203)).save(file),
    "stretched.png": lambda image, file: image.resize((200, 100)).save(file),
    "palette.gif": lambda image, file: image.save(file),
    "rotated.jpg": save_rotated,
}


def test_each_copy_is_clustered_with_its_original_only(tmp_path):
    for seed in range(60):
        draw_scene(seed).save(tmp_path / f"{seed}.png")
    for seed, (name, save) in enumerate(COPIES.items()):
        save(draw_scene(seed), tmp_path / name)
    assert find_clusters(tmp_path) == [[f"{seed}.png", name] for seed, name in enumerate(COPIES)]


def test_a_16_bit_image_matches_its_8_bit_copy(tmp_path):
    save_16_bit(draw_scene(0), tmp_path / "a.png")
    draw_scene(0).convert("L").save(tmp_path / "b.jpg")
    assert find_clusters(tmp_path) == [["a.png", "b.jpg"]]


def test_many_copies_form_one_cluster(tmp_path):
    for quality in range(60, 100):
        draw_scene(0).save(tmp_path / f"{quality}.jpg", quality=quality)
    assert list(map(len, find_clusters(tmp_path))) == [40]


def test_images_that_differ_in_a_digit_or_a_color_stay_distinct(tmp_path):
    for number in range(50, 60):
        for color in ("red", "yellow", (76, 76, 76)):  # the gray has the luma of the red
            image = Image.new("RGB", (64, 64), color)
            ImageDraw.Draw(image).text((2, 2), str(number))
            image.save(tmp_path / f"{color} {number}.png")
        Image.new("L", (1, 3), number).save(tmp_path / f"flat {number}.png")
    assert find_clusters(tmp_path) == []


def test_pixel_comparisons_are_linear_in_the_number_of_similar_images(tmp_path, monkeypatch):
    for number in range(100):
        image = draw_scene(0)
        ImageDraw.Draw(image).text((2, 2), str(number), "black")
        image.save(tmp_path / f"{number}.png")
    comparisons = []
    monkeypatch.setattr(near_duplicates, "_is_copy", lambda *pair: comparisons.append(pair))
    find_clusters(tmp_path)
    assert 0 < len(comparisons) <= 4 * 100


def test_the_cache_is_reused_until_an_image_changes(tmp_path, monkeypatch):
    draw_scene(0).save(tmp_path / "a.png")
    draw_scene(0).save(tmp_path / "b.jpg")
    find_clusters(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(image_scan, "scan_images", pytest.fail)
        assert find_clusters(tmp_path) == [["a.png", "b.jpg"]]
    draw_scene(1).save(tmp_path / "b.jpg")
    assert find_clusters(tmp_path) == []


def test_an_unwritable_cache_is_not_an_error(tmp_path, monkeypatch):
    draw_scene(0).save(tmp_path / "a.png")
    draw_scene(0).save(tmp_path / "b.jpg")
    monkeypatch.setenv("VQAFLOW_CACHE", str(tmp_path / "a.png"))
    assert find_clusters(tmp_path) == [["a.png", "b.jpg"]]
