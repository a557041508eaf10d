"""SQL over Parquet files, with DuckDB."""

import glob
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb

from vqaflow.errors import InputError
from vqaflow.jobs.records import RecordStore


def connect(views: Mapping[str, Sequence[Path]]) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name, files in views.items():
        patterns = [glob.escape(str(file)) for file in files]
        connection.read_parquet(patterns, hive_partitioning=False).create_view(name)
    return connection


def build_table(query: Path, table: Path, **views: list[Path]) -> None:
    """Runs a SQL file, with each group of files as a view and the table's name as a variable."""
    connection = connect(views)
    connection.execute("SET threads = 1")  # so that sums come out the same in every run
    connection.execute("SET memory_limit = '1500MB'")  # beyond that it spills to disk
    connection.execute("SET temp_directory = ?", [f"{table}.spill"])
    connection.execute("SET VARIABLE name = ?", [table.stem])
    connection.sql(query.read_text("utf-8")).write_parquet(str(table), compression="zstd")


def views_of(run: Path) -> dict[str, list[Path]]:
    """Raises InputError if the tables are modified, or derived from different inputs."""
    views = {file.stem: [file] for file in sorted((run / "tables").glob("*.parquet"))}
    if not views:
        if (run / "records").is_dir() and (message := describe_unfinished(run)):
            raise InputError(message)
        raise InputError(f"{run} has no tables. Name the folder of a run, such as results/demo.")
    RecordStore(run).verify_outputs([f"tables/{name}.parquet" for name in views])
    return views


def describe_unfinished(run: Path) -> str | None:
    """A run writes run.json after its last table."""
    if (run / "run.json").exists():
        return None
    return f"{run} is unfinished and lacks some tables. Run the workflow again to finish it."


def records(
    connection: duckdb.DuckDBPyConnection, query: str, values: object = None
) -> list[dict[str, Any]]:
    """The rows of a query, whose parameters are `values`."""
    result = connection.execute(query, values)
    columns = [column[0] for column in result.description]
    return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]


def query_run(run: Path, query: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns and rows of a query over a run's tables."""
    views = views_of(run)
    try:
        if not duckdb.extract_statements(query):
            raise InputError("The query is empty")
        result = connect(views).execute(query)
        return [column[0] for column in result.description], result.fetchall()
    except duckdb.CatalogException as error:
        lines = str(error), f"This run's tables: {', '.join(views)}", describe_unfinished(run)
        raise InputError("\n".join(filter(None, lines))) from None
    except duckdb.Error as error:
        raise InputError(str(error)) from None
