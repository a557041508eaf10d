"""Opens a table file as sources of records, by its extension."""

from functools import partial
from pathlib import Path

from vqaflow.data.files import open_json
from vqaflow.data.own.columns import ColumnMatcher
from vqaflow.data.own.delimited_reader import DELIMITERS, iter_delimited_rows
from vqaflow.data.own.headers import iter_header_candidates
from vqaflow.data.own.json_reader import open_json_sources
from vqaflow.data.own.parquet_reader import iter_parquet_records
from vqaflow.data.own.records import MAX_BYTES, Source, require_size
from vqaflow.data.own.xlsx_reader import open_sheets
from vqaflow.errors import InputError

DELIMITED_EXTENSIONS = (".csv", ".tsv", ".txt")
JSON_EXTENSIONS = (".json", ".jsonl", ".ndjson")
TABLE_EXTENSIONS = (*DELIMITED_EXTENSIONS, *JSON_EXTENSIONS, ".parquet", ".xlsx", ".xlsm")


def open_sources(file: Path, matcher: ColumnMatcher, notes: list[str]) -> dict[str, Source]:
    """The sheets or lists of a file, or its readings with each delimiter, by name.

    Raises ValueError, as the sources do, for content that does not match the extension.
    """
    match file.suffix.lower():
        case extension if extension in DELIMITED_EXTENSIONS:
            text = _read_text(file, matcher.settings.encoding, notes)
            grids = {name: partial(iter_delimited_rows, text, d) for name, d in DELIMITERS.items()}
        case extension if extension in (*JSON_EXTENSIONS, ".zip"):
            return open_json_sources(_read_text(file, matcher.settings.encoding, notes), matcher)
        case ".parquet":
            return {"": partial(iter_parquet_records, file, matcher)}
        case ".xlsx" | ".xlsm":
            grids = open_sheets(file)
        case _:
            raise ValueError("its name should end in .csv, .tsv, .json, .jsonl, .parquet or .xlsx")
    return {name: partial(iter_header_candidates, grid, matcher) for name, grid in grids.items()}


def _read_text(file: Path, encoding: str | None, notes: list[str]) -> str:
    import chardet

    require_size(file.stat().st_size)
    with open_json(file) as stream:
        content = stream.read(MAX_BYTES + 1) if file.suffix == ".zip" else stream.read()
    require_size(len(content))
    if not encoding:
        encoding = chardet.detect(
            content,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(content) + 1,
            prefer_superset=True,
        )["encoding"]
        if not encoding:
            raise ValueError("it is not text. If it is, name its encoding with --encoding")
        if not (content.isascii() or encoding.lower().startswith("utf")):
            notes.append(
                f"Encoding: {file.name} is read as {encoding}. If its letters look wrong, "
                "save it as UTF-8 or add --encoding."
            )
    try:
        return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"line {line} is not {encoding} text. Save it as UTF-8, or correct --encoding"
        ) from None
    except LookupError:
        raise InputError(f"There is no encoding {encoding}") from None
