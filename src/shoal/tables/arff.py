"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from shoal.tables.limits import check_shape
from shoal.tables.names import distinct_names
from shoal.tables.numbers import DecimalMark
from shoal.tables.table import Grid, Table
from shoal.tables.wording import quoted

_START = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.I)
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    categories: tuple[str, ...] = ()

    @property
    def omitted_value(self) -> str | None:
        """What a sparse row means by leaving the attribute out."""
        return "0" if self.kind in _NUMERIC else next(iter(self.categories), None)


def is_arff(data: bytes) -> bool:
    return _START.match(data) is not None


def read_arff(data: bytes) -> Table:
    lines = _tokenize(data)
    attributes = _read_attributes(lines)
    omitted = [attribute.omitted_value for attribute in attributes]
    rows, line_numbers = [], []
    for number, tokens in lines:
        rows.append(_read_row(tokens, omitted, number))
        line_numbers.append(number)
        check_shape(len(rows), len(attributes))
    if not rows:
        raise ValueError("The file has no rows after a @data line. Export it again.")
    header = [attribute.name for attribute in attributes]
    kinds = [_declared_kind(each, each is attributes[-1]) for each in attributes]
    declared = {
        name: kind for name, kind in zip(distinct_names(header), kinds, strict=True) if kind
    }
    decimal = DecimalMark(".", is_certain=True)
    return Table(Grid.from_rows(rows, line_numbers), header, decimal, declared=declared)


def _tokenize(data: bytes) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(data.splitlines(), 1):
        tokens = _TOKEN.findall(line.decode())
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _read_attributes(lines: Iterator[tuple[int, list[str]]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *rest) in lines:
        kind = rest[1].lower() if keyword.lower() == "@attribute" and len(rest) > 1 else None
        if keyword.lower() == "@data" and attributes:
            break
        if kind == "{":
            categories = tuple(_unquote(token) for token in rest[2:-1])
            attributes.append(_Attribute(_unquote(rest[0]), "nominal", categories))
        elif kind in (*_NUMERIC, "string", "date"):
            attributes.append(_Attribute(_unquote(rest[0]), kind))
        elif keyword.lower() != "@relation":
            raise ValueError(
                f"Line {number}: expected @attribute NAME TYPE, where the type is numeric, string, "
                f"date or {{a,b}}; got {quoted(' '.join([keyword, *rest]))}."
            )
    return attributes


def _read_row(tokens: list[str], omitted: list[str | None], line: int) -> list[str | None]:
    if "{" in tokens[1:]:
        raise ValueError(
            f"Line {line} ends in a weight in braces. Make it an attribute and give --weight."
        )
    if tokens[0] != "{":
        if len(tokens) != len(omitted):
            raise ValueError(
                f"Line {line} has {len(tokens)} values for {len(omitted)} attributes. "
                "Write ? for a missing value, and quote any value with spaces or commas."
            )
        return [_unquote(token) for token in tokens]
    indexes, values = tokens[1:-1:2], tokens[2:-1:2]
    in_range = all(index.isdecimal() and int(index) < len(omitted) for index in indexes)
    if tokens[-1] != "}" or len(indexes) != len(values) or not in_range:
        raise ValueError(
            f"Line {line} is not a sparse row. Write {{index value, ...}} with indexes from 0 "
            f"to {len(omitted) - 1}."
        )
    row = omitted.copy()
    for index, value in zip(indexes, values, strict=True):
        row[int(index)] = _unquote(value)
    return row


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _declared_kind(attribute: _Attribute, is_last: bool) -> str | None:
    if attribute.kind != "nominal":
        return {"string": "text", "date": "date or time"}.get(attribute.kind)
    if is_last:
        return "class attribute"
    return None if set(attribute.categories) == {"0", "1"} else "categories"
