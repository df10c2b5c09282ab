"""Split delimited text into a grid of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, takewhile

import numpy as np
import polars as pl

from shoal.tables.limits import MAX_BYTES, check_text_shape
from shoal.tables.table import Grid, text_schema

SPACES = " "
# On a tie the comma loses, since it also occurs inside numbers.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_PREAMBLE = re.compile(r'#|"[\w ]+: [^"]*"\s*$|[\w ]+: [^\t;|,]*$')
# Among spaces, a no-break space keeps a comment's # from becoming a cell of its own.
_COMMENT_MARK, _BOUND_MARK = "^#[ \t]+", "#\xa0"


def find_separator(data: bytes) -> str:
    """The separator that cuts the first lines into equally many cells."""
    if hint := re.match(rb'"?sep=([\t;|, ])"?\s', data):
        return hint[1].decode()
    sample = [line for line in _first_lines(data) if line.strip()]
    sample = [line for line in sample if not _PREAMBLE.match(line)] or sample
    widths = {each: _widths(sample, each) for each in _SEPARATORS}
    splitting = [each for each in _SEPARATORS if _splits_the_data(widths[each])]
    if not splitting:
        # In a single column, a semicolon leaves any decimal commas whole.
        is_spaced = _splits_the_data(_widths(sample, SPACES))
        return SPACES if is_spaced else ";" if "," in "".join(sample) else ","

    def agreeing_rows(separator: str) -> int:
        return max(Counter(width for width in widths[separator] if width > 1).values())

    best = max(splitting, key=agreeing_rows)
    # No two rows of a triangular matrix agree.
    return best if 2 * agreeing_rows(best) > len(widths[best]) else splitting[0]


def split_cells(data: bytes, separator: str) -> Grid:
    sample = _first_lines(data)
    # polars is many times as fast as the csv module, but reads only strict CSV.
    if separator == SPACES and b'"' not in data and b"\n" in data:
        return _split_unquoted_words(data)
    is_loose = separator == SPACES or re.search(
        rf'{re.escape(separator)} +"|\r(?!\n)', "".join(sample)
    )
    if sample and not is_loose:
        with suppress(pl.exceptions.PolarsError):
            return _split_strict(data, separator, max(1, *_widths(sample, separator)))
    return _split_loose(data, separator)


def first_line_widths(data: bytes, separator: str) -> dict[int, int]:
    """How many cells, empty ones included, the row that ends on each of the first lines has."""
    return {line: len(row) for row, line in _rows(_first_lines(data), separator, strict=False)}


def _split_strict(data: bytes, separator: str, width: int) -> Grid:
    n_breaks = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    check_text_shape(n_breaks, width)
    cells = pl.scan_csv(
        data,
        has_header=False,
        separator=separator,
        schema=text_schema(width),
        missing_columns="insert",
    ).collect()
    lines = np.arange(1, cells.height + 1)
    if n_breaks + (not data.endswith(b"\n")) > cells.height:
        inner = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
        lines[1:] += np.cumsum(inner.to_series().to_numpy()[:-1], dtype=np.int64)
    return Grid(cells, lines)


def _split_unquoted_words(data: bytes) -> Grid:
    line = pl.col("text").str.strip_chars().str.replace(_COMMENT_MARK, _BOUND_MARK)
    words = line.str.replace_all("\t", " ", literal=True).str.split(" ")
    rows = pl.scan_lines(data, name="text").select(words.list.filter(pl.element() != "")).collect()
    width = max(1, rows.select(pl.col("text").list.len().max()).item())
    check_text_shape(rows.height, width)
    cells = {str(j): pl.col("text").list.get(j, null_on_oob=True) for j in range(width)}
    return Grid(rows.select(**cells), np.arange(1, rows.height + 1))


def _split_loose(data: bytes, separator: str) -> Grid:
    rows: list[list[str | None]] = []
    lines = [1]
    try:
        for row, last_line in _rows(_lines(data), separator, strict=True):
            rows.append([cell or None for cell in row])
            lines.append(last_line + 1)
    except csv.Error:
        raise ValueError(
            f"Line {lines[-1]} opens a quote that does not close at the end of a cell. "
            'Close it, and write any quote inside the cell as "".'
        ) from None
    return Grid.from_rows(rows, lines[:-1])


def _rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[list[str], int]]:
    csv.field_size_limit(min(MAX_BYTES, 2**31 - 1))
    if separator == SPACES:
        stripped = (line.replace("\t", " ").strip() for line in lines)
        lines = (re.sub(_COMMENT_MARK, _BOUND_MARK, line) + "\n" for line in stripped)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((row, reader.line_num) for row in reader)


def _widths(lines: list[str], separator: str) -> list[int]:
    return [len(row) for row, _ in _rows(lines, separator, strict=False)]


def _splits_the_data(widths: list[int]) -> bool:
    below_any_titles = widths[len(widths) // 3 :]
    return 2 * sum(width > 1 for width in below_any_titles) > len(below_any_titles)


def _lines(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _first_lines(data: bytes) -> list[str]:
    n_comments = sum(1 for _ in takewhile(lambda line: line.startswith("#"), _lines(data)))
    return list(islice(_lines(data), n_comments + _SAMPLE_LINES))
