"""Weka's ARFF, dense or sparse.

Rows that are not plain CSV are cut into one long column of tokens, from which each attribute
gathers its cells.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import by_position
from shoal.tables.limits import check_text_shape
from shoal.tables.names import distinct_names, free_name
from shoal.tables.numbers import DecimalMark
from shoal.tables.table import Grid, Table, text_schema
from shoal.tables.wording import quoted

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.I)
_DATA = re.compile(rb"^[ \t]*@data\b", re.I | re.M)
_TOKEN = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+"""
ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", **{f"\\{c}": c for c in "\\'\"%"}}
_NUMERIC = ("numeric", "real", "integer")
_OTHER_KINDS = {"string": "text", "date": "date or time", "relational": "relational attribute"}

_Indexes = NDArray[np.int64]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    declaration: str  # What follows the name, for writing the attribute again.
    categories: tuple[str, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.kind in _NUMERIC

    @property
    def omitted_value(self) -> str | None:
        """What a sparse row means by leaving the attribute out."""
        return "0" if self.is_numeric else next(iter(self.categories), None)


def is_arff(data: bytes) -> bool:
    return _START.match(data) is not None


def read_arff(data: bytes) -> tuple[Table, list[Attribute]]:
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    start = found.end() if (found := _DATA.search(data)) else len(data)
    attributes = _read_attributes(data[:start])
    body = data[start:].strip()
    if not body or not attributes:
        raise _no_rows()
    first_line = data.count(b"\n", 0, data.index(body[:1], start)) + 1
    if columns := _split_plain(body, len(attributes)):
        lines, weights = first_line + np.arange(len(columns[0])), None
    else:
        tokens, counts, lines = _tokenize(body, first_line)
        columns, weights = _gather(tokens, counts, lines, attributes)

    header = [attribute.name for attribute in attributes]
    kinds = [_declared_kind(each, each is attributes[-1]) for each in attributes]
    declared = {
        name: kind for name, kind in zip(distinct_names(header), kinds, strict=True) if kind
    }
    weight = None
    if weights is not None:
        weight = free_name("weight", {name.casefold() for name in header})
        header, columns = [*header, weight], [*columns, weights]
    grid, decimal = Grid(by_position(columns), lines), DecimalMark(".", is_certain=True)
    return Table(grid, header, decimal, declared=declared, weight=weight), attributes


def _read_attributes(header: bytes) -> list[Attribute]:
    declared: list[tuple[str, str, list[str]]] = []  # Kind, declaration, name and categories
    is_in_relation = False
    for number, line in enumerate(header.decode().split("\n"), 1):
        tokens = [token for token in re.findall(_TOKEN, line) if token[0] != "%"]
        keyword = tokens[0].lower() if tokens else "@data"
        kind = tokens[2].lower() if keyword == "@attribute" and len(tokens) > 2 else ""
        if is_in_relation or keyword in ("@relation", "@data"):
            is_in_relation &= keyword != "@end"
            continue
        if kind not in ("{", *_NUMERIC, *_OTHER_KINDS):
            raise ValueError(
                f"Line {number}: expected @attribute NAME TYPE, where the type is numeric, string, "
                f"date, relational or {{a,b}}; got {quoted(line.strip())}."
            )
        is_in_relation = kind == "relational"
        if kind == "{":
            values = tokens[3:-1]
            declared.append(("nominal", f"{{{','.join(values)}}}", [tokens[1], *values]))
        else:
            declaration = "string" if is_in_relation else " ".join(tokens[2:])
            declared.append((kind, declaration, [tokens[1]]))
    # All at once, since a call to polars for each of many attributes would take seconds.
    texts = iter(_unquote(pl.Series([t for *_, own in declared for t in own], dtype=pl.String)))
    return [
        Attribute(next(texts), kind, declaration, tuple(islice(texts, len(own) - 1)))
        for kind, declaration, own in declared
    ]


def _no_rows() -> ValueError:
    return ValueError("The file has no rows after a @data line. Export it again.")


def _split_plain(body: bytes, width: int) -> list[pl.Series]:
    """The columns, if the rows are also strict CSV, which polars reads several times as fast."""
    if not any(mark in body for mark in b' \t{%"\\'):
        check_text_shape(body.count(b"\n"), width)
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(body, has_header=False, quote_char="'", schema=text_schema(width))
            if not any(cells.null_count().row(0)):
                return cells.get_columns()
    return []


def _tokenize(body: bytes, first_line: int) -> tuple[pl.Series, _Indexes, _Indexes]:
    """All tokens, and for each line that has any, their count and the line's number."""
    tokens = pl.col("text").str.extract_all(_TOKEN)
    if b"%" in body:
        tokens = tokens.list.filter(~pl.element().str.starts_with("%"))
    rows = (
        pl.scan_lines(body, name="text", row_index_name="line", row_index_offset=first_line)
        .with_columns(tokens)
        .with_columns(pl.col("line").cast(pl.Int64), count=pl.col("text").list.len().cast(pl.Int64))
        .filter(pl.col("count") > 0)
        .collect()
    )
    if rows.is_empty():
        raise _no_rows()
    return rows["text"].explode().rechunk(), rows["count"].to_numpy(), rows["line"].to_numpy()


def _gather(
    tokens: pl.Series, counts: _Indexes, lines: _Indexes, attributes: list[Attribute]
) -> tuple[list[pl.Series], pl.Series | None]:
    """A column for each attribute, and one of weights if any row ends in {weight}."""
    width = len(attributes)
    check_text_shape(len(lines), width)
    opens, closes = ((tokens == brace).to_numpy() for brace in "{}")
    ends = np.cumsum(counts)
    starts = ends - counts
    is_weighted = (counts > 3) & closes[ends - 1] & opens[np.maximum(ends - 3, 0)]
    counts = counts - 3 * is_weighted
    is_sparse = opens[starts]
    if len(wrong := np.flatnonzero(~is_sparse & (counts != width))):
        raise ValueError(
            f"Line {lines[wrong[0]]} has {counts[wrong[0]]} values for {width} attributes. "
            "Write ? for a missing value, and quote any value with spaces or commas."
        )
    defaults = pl.Series([*(each.omitted_value for each in attributes), "1"], dtype=pl.String)
    values = pl.concat([_unquote(tokens), defaults], rechunk=True)
    places = starts + np.arange(width)[:, None]
    if is_sparse.any():
        places[:, is_sparse] = len(tokens) + np.arange(width)[:, None]
        n_pairs = np.where(is_sparse, counts // 2 - 1, 0).clip(0)
        rows = np.repeat(np.arange(len(counts)), n_pairs)
        at = starts[rows] + 1 + 2 * (np.arange(len(rows)) - (np.cumsum(n_pairs) - n_pairs)[rows])
        indexes = tokens.gather(at).cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
        is_faulty = is_sparse & ((counts % 2 == 1) | ~closes[starts + counts - 1])
        is_faulty[rows[(indexes < 0) | (indexes >= width)]] = True
        if is_faulty.any():
            raise ValueError(
                f"Line {lines[is_faulty][0]} is not a sparse row. Write {{index value, ...}} "
                f"with indexes from 0 to {width - 1}."
            )
        places[indexes, rows] = at + 1
    columns = [values.gather(each) for each in places]
    if not is_weighted.any():
        return columns, None
    return columns, values.gather(np.where(is_weighted, ends - 2, len(values) - 1))


def _unquote(tokens: pl.Series) -> pl.Series:
    marks = [tokens.str.starts_with(mark) & tokens.str.ends_with(mark) for mark in "'\""]
    if not len(at := (marks[0] | marks[1]).arg_true()):
        return tokens
    inner = tokens[at].str.slice(1).str.head(-1).str.replace_many(ESCAPES)
    return tokens.clone().scatter(at, inner)


def _declared_kind(attribute: Attribute, is_last: bool) -> str | None:
    if attribute.kind != "nominal":
        return _OTHER_KINDS.get(attribute.kind)
    if is_last:
        return "class attribute"
    return None if set(attribute.categories) == {"0", "1"} else "categories"
