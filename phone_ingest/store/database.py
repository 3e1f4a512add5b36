"""SQL over columns that have been read from the catalogue."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """Starting one costs more than most of our queries."""
    off = dict.fromkeys(("autoinstall_known_extensions", "python_enable_replacements"), False)
    engine = duckdb.connect(config={**off, "temp_directory": ""})  # nothing private spills into the working folder
    return engine.execute("SET GLOBAL TimeZone = 'UTC'")


def query(sql: str, **given: Any) -> pa.Table:
    """What is given is a table of that name, or else a parameter."""
    with _engine().cursor() as cursor:
        for name in [name for name, value in given.items() if isinstance(value, pa.Table)]:
            cursor.register(name, given.pop(name))
        return cursor.sql(sql, params={name: _as_utf_8(value) for name, value in given.items()}).to_arrow_table()


def tuples(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def listed(values: Iterable[str | None]) -> pa.Table:
    """For `x IN (FROM name)`. As a parameter, a long list would be slow."""
    return pa.table({"value": pa.array(map(_as_utf_8, values), pa.string())})


def _as_utf_8(value: Any) -> Any:
    """A path need not be. It then matches nothing."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) and not value.isascii() else value
