import pytest

from other_formats import write_densecap
from support import rows_of, write_table
from vqaflow import tables
from vqaflow.data.densecap import import_dense_captions
from vqaflow.errors import InputError


def captions_in(file):
    rows = [{"image_id": 1, "split": "unlabelled"}, {"image_id": 2, "split": "validation"}]
    splits = write_table(file.with_name("splits"), tables.IMAGE_SPLITS, rows)
    import_dense_captions(file, splits, file.with_name("captions"), per_image=2)
    return [(row["image_id"], row["caption"]) for row in rows_of(file.with_name("captions"))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_surest_phrases_of_training_images_are_kept(tmp_path, encoding):
    scored = {"a wall": -1, "a red bus": 4.5, "a <UNK> sign": 9, "a red bus ": 3, "the sky": 0.5}
    file = write_densecap(tmp_path / "results.json", {1: scored, 2: scored, 3: scored})
    file.write_text(file.read_text(), encoding)
    assert captions_in(file) == [(1, "a red bus"), (1, "the sky")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no DenseCap results"),
        ('{"results": [{"img_name": "1.jpg", "sco', "Cannot read"),
        ('{"results": [{"img_name": "1.jpg", "scores": []}]}', r"at results\[0\]\.captions"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    (file := tmp_path / "results.json").write_text(text)
    with pytest.raises(InputError, match=message):
        captions_in(file)
