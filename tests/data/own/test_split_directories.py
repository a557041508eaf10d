"""A table that is named for a split selects among files with the same name."""

from vqaflow.data.own.image_resolver import ImageResolver
from vqaflow.data.own.rows import read_table
from vqaflow.settings.sections import TableSettings


def test_table_name_selects_split_directory(tmp_path):
    (file := tmp_path / "test.csv").write_text("image,question,answer\n1.png,Who?,dog\n")
    images = [{"location": str(tmp_path), "member": m} for m in ("train/1.png", "test/1.png")]
    resolved = ImageResolver(images, TableSettings()).resolve(read_table(file))
    assert resolved["1.png"]["member"] == "test/1.png"
