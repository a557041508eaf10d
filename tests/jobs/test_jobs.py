from contextlib import suppress

import pytest

from vqaflow.atomic import replacing


@pytest.mark.parametrize("fails", [False, True])
def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, fails):
    (file := tmp_path / "table").write_text("old")
    with suppress(OSError), replacing(file) as draft:
        draft.write_text("new")
        assert file.read_text() == "old"
        if fails:
            raise OSError
    assert (file.read_text(), list(tmp_path.iterdir())) == ("old" if fails else "new", [file])
