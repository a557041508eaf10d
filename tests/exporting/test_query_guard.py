from pathlib import Path

import pytest

from vqaflow.errors import InputError
from vqaflow.exporting.guard import check_query_outputs


@pytest.fixture(autouse=True)
def existing_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.csv", "it's.csv"):
        Path(name).write_text("x")


@pytest.mark.parametrize(
    "query",
    [
        "COPY (SELECT string_agg(x, '; ') FROM t) TO 'a.csv'",
        "SELECT 'größer'; copy t to /* comment */ a.csv",
        """COPY (SELECT x SIMILAR TO ('y') FROM t) TO "a.csv" (HEADER)""",
        "COPY t TO 'it''s.csv'",
        "COPY t TO ('a' || '.csv')",
        "COPY t TO E'a.csv'",
        "EXPORT DATABASE '.'",
    ],
)
def test_a_query_that_could_replace_a_file_is_refused(query):
    with pytest.raises(InputError, match=r"--force|plain string"):
        check_query_outputs(query, False, Path("run"))


@pytest.mark.parametrize(
    "query", ["COPY t TO 'new.csv'", "SELECT 'COPY t TO a.csv'", "SELECT x SIMILAR TO 'a.csv'"]
)
def test_other_queries_pass(query):
    assert check_query_outputs(query, False, Path("run")) is None
