"""Arrow tables from typed records, so that each schema is written once: as its class."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import pyarrow as pa

from phone_ingest.records import Record

_SCALARS = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    datetime: pa.timestamp("us", "UTC"),
}


@cache
def schema_of(kind: type[Record], without: frozenset[str] = frozenset()) -> pa.Schema:
    """Less the fields of these names, at any depth."""
    return pa.schema(type_of(kind, without))


def to_table(kind: type[Record], records: Iterable[Record]) -> pa.Table:
    return pa.Table.from_pylist([record.model_dump() for record in records], schema_of(kind))


def type_of(hint: Any, without: frozenset[str] = frozenset()) -> pa.DataType:
    origin, arguments = get_origin(hint), [argument for argument in get_args(hint) if argument is not NoneType]
    if origin in (Union, UnionType):
        return type_of(arguments[0], without)
    if origin is Literal:
        return type_of(type(arguments[0]))
    if origin is tuple:
        return pa.list_(type_of(arguments[0], without))
    if issubclass(hint, Record | tuple):
        is_record = issubclass(hint, Record)
        fields = (
            {name: field.annotation for name, field in hint.model_fields.items()} if is_record else get_type_hints(hint)
        )
        return pa.struct({name: type_of(field, without) for name, field in fields.items() if name not in without})
    return next(arrow for python, arrow in _SCALARS.items() if issubclass(hint, python))
