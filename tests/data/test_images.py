import hashlib

import pytest

from vqaflow.data.images import ImageFiles
from vqaflow.errors import InputError


def test_an_image_that_was_replaced_after_listing_is_refused(tmp_path):
    (tmp_path / "1.png").write_bytes(b"old")
    row = dict(location=str(tmp_path), member="1.png", stamp=hashlib.sha256(b"old").hexdigest())
    with ImageFiles([row]) as files:
        assert files.read(row) == b"old"
        (tmp_path / "1.png").write_bytes(b"new")
        with pytest.raises(InputError, match=r"1\.png .* has changed since the run"):
            files.read(row)
