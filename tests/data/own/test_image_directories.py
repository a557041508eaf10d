"""A subdirectory of the images directory is never taken for another."""

import pytest

from vqaflow.data.own.image_index import ImageIndex


@pytest.mark.parametrize(
    ("member", "name"),
    [("site_a/images/1.png", "site_b/images/1.png"), ("cats/1.png", "/home/me/dogs/1.png")],
)
def test_other_subdirectory_is_not_substituted(tmp_path, member, name):
    index = ImageIndex([member], tmp_path)
    assert index.find_candidates(name) == []
    assert index.find_candidates(name, ignore_directories=True) == [member]
