"""JSON Lines, and JSON files that hold one table."""

import json
import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.limits import check_shape
from shoal.tables.source import reading_as
from shoal.tables.table import Grid

_COMMENT = rb"(?://|```)[^\r\n]*+"
_RECORDS = re.compile(rb'(?:\s|%b)*+(?:\[\s*)?\{\s*["}]' % _COMMENT)
_ARRAYS = re.compile(rb'\s*\[\s*(?:\[\s*(?:[-"0-9]|null)|"|-?[0-9][^\]\n]*,[^\n]*\]\s*$)', re.M)
# On one line, or laid out with its opening brace on a line of its own.
_ONE_OBJECT = re.compile(rb"\s*\{(?:[ \r]*\n|[^\n]*+\s*+\Z)")
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')
_KEY = re.compile(rb'[{,]\s*+("[^"\\]*+")\s*+:')
_BYTES_SEARCHED_FOR_KEYS = 2**20


def has_records(data: bytes) -> bool:
    return _RECORDS.match(data) is not None


def has_arrays(data: bytes) -> bool:
    return _ARRAYS.match(data) is not None


def read_records(data: bytes, path: str) -> tuple[list[pl.Series], NDArray[np.int64] | None]:
    """The columns, and in JSON Lines the line of each row."""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if data.lstrip()[:1] not in b"[{":
        data = re.sub(rb"(?m)^" + _COMMENT, b"", data)
    if b"NaN" in data or b"Infinity" in data:
        # Not JSON, but Python writes them.
        data = _STRING_OR_NAN.sub(lambda match: match[1] or b"null", data)
    if _ONE_OBJECT.match(data):
        with reading_as("JSON", path, ValueError):
            data = json.dumps(_records_in(json.loads(data))).encode()
    is_list = data.lstrip().startswith(b"[")
    # Every key becomes a whole column, however few records have it.
    n_keys = len(set(_KEY.findall(data, 0, _BYTES_SEARCHED_FOR_KEYS)))
    check_shape(data.count(b"{" if is_list else b"\n"), n_keys)
    if is_list:
        with reading_as("a JSON list of records", path, pl.exceptions.PolarsError):
            return pl.read_json(data, infer_schema_length=None).get_columns(), None
    lines = _filled_lines(data)
    with reading_as("JSON Lines", path, pl.exceptions.PolarsError, ValueError):
        try:
            frame = pl.read_ndjson(data, infer_schema_length=None)
        except pl.exceptions.PolarsError:
            # polars does not say on which line.
            for number, line in lines.iter_rows():
                _parse(line, number, dict)
            raise
    return frame.get_columns(), lines["number"].to_numpy().astype(np.int64)


def read_arrays(data: bytes, path: str) -> Grid:
    """Rows such as [1.5, "a"], of which the first may name the columns."""
    with reading_as("JSON", path, ValueError):
        if re.match(rb"\s*\[\s*\[", data):
            rows = _parse(data.decode(), 1, list)
            numbers = list(range(1, len(rows) + 1))
        else:
            lines = _filled_lines(data)
            rows = [_parse(line, number, list) for number, line in lines.iter_rows()]
            numbers = lines["number"].to_list()
        if not all(isinstance(row, list) for row in rows):
            raise ValueError("not every row is a list")
    cells = [[c if isinstance(c, str | None) else json.dumps(c) for c in row] for row in rows]
    return Grid.from_rows(cells, numbers)


def _records_in(whole: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a file that is one object, in the layouts that pandas and web services use."""
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        return [dict(zip(whole["columns"], row, strict=True)) for row in whole["data"]]
    parts = list(whole.values())
    lists = [part for part in parts if isinstance(part, list)]
    if tables := [part for part in lists if part and all(isinstance(r, dict) for r in part)]:
        return max(tables, key=len)
    if len(lists) == len(parts) and len({len(part) for part in lists}) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*lists, strict=True)]
    if len(parts) < 2 or not all(isinstance(part, dict) for part in parts):
        return [whole]
    if all(key.isdecimal() for key in parts[0]):
        return [{name: cells.get(key) for name, cells in whole.items()} for key in parts[0]]
    if all(key.isdecimal() for key in whole):
        return parts
    raise ValueError("its keys may name rows or columns, where a list of records leaves no doubt")


def _filled_lines(data: bytes) -> pl.DataFrame:
    lines = pl.read_lines(data, name="text", row_index_name="number", row_index_offset=1)
    return lines.filter(pl.col("text").str.strip_chars() != "")


def _parse(text: str, line: int, kind: type) -> Any:
    try:
        value = json.loads(text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line + error.lineno - 1} is not one whole row") from None
    if not isinstance(value, kind):
        raise ValueError(f"line {line} is not a row like the first")
    return value
