"""The findings of `shoal inspect`: the file's format, and each column's kind and use."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shoal.cli.input_options import Dialect, Input
from shoal.cli.job import as_request
from shoal.cli.summary import Summary, aligned, describe_input, describe_table
from shoal.cli.terminal import printable
from shoal.tables.features import is_text
from shoal.tables.numbers import categories
from shoal.tables.prepare import prepare
from shoal.tables.read import DELIMITED, Sheet, read_sheet
from shoal.tables.table import Table
from shoal.tables.wording import listed, quoted

_MOST_COLUMNS_SHOWN = 50
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces"}


def inspect_file(source: Input, dialect: Dialect) -> Summary:
    sheet = read_sheet(source.file, **dialect.as_keywords())
    problem = None
    try:
        data = prepare(sheet, as_request(source))
        table, used = data.table, set(data.columns)
        summary = describe_input(source.file, data, [*sheet.notes, *data.notes])
    except ValueError as error:
        # What stops the other commands is what the user has come to understand.
        table, used, problem = sheet.table(), set(), str(error)
        summary = describe_table(source.file, table)
        summary.add("Notes", *sheet.notes, *table.notes, notes=[*sheet.notes, *table.notes])
    _describe_format(summary, sheet, table)
    if summary.facts.get("metric") != "precomputed":
        columns = table.for_each(
            lambda name: _describe_column(table, name, name in used), table.names
        )
        summary.add("Columns", *_column_lines(columns), all_columns=columns)
    summary.add("Problem", *filter(None, [problem]), problem=problem)
    return summary


def _describe_format(summary: Summary, sheet: Sheet, table: Table) -> None:
    parts = [sheet.format, sheet.encoding]
    separator = sheet.separator if sheet.format == DELIMITED else None
    if separator:
        parts.append(f"separated by {_SEPARATORS.get(separator, quoted(separator))}")
    if sheet.decimal.mark == ",":
        parts.append("decimal commas")
    if sheet.worksheet:
        parts.append(f"sheet {quoted(sheet.worksheet.name)}")
    lines = table.grid.lines[table.grid.lines > 0]
    parts.append(f"data in {sheet.grid.noun}s {lines[0]:,} to {lines[-1]:,}")
    summary.add(
        "Format",
        ", ".join(filter(None, parts)),
        format=sheet.format,
        encoding=sheet.encoding,
        separator=separator,
        decimal=sheet.decimal.mark,
        sheet=sheet.worksheet and sheet.worksheet.name,
    )


def _describe_column(table: Table, name: str, is_used: bool) -> dict[str, Any]:
    facts: dict[str, Any] = {"name": name, "used": is_used}
    if name in table.declared or is_text(table, name):
        cells = table.cells(name)
        typed = cells.unique(maintain_order=True)
        distinct, n_missing = categories(typed), 0
        if distinct.has_nulls():
            n_missing = int(cells.unique_counts().filter(distinct.is_null()).sum())
        if distinct.has_nulls() or not distinct.equals(typed):
            distinct = distinct.drop_nulls().unique(maintain_order=True)
        facts |= {"kind": "text", "n_missing": n_missing, "n_distinct": len(distinct)}
        return facts | {"examples": [text[:100] for text in distinct.head(3)]}
    numbers = table.numbers(name)
    finite = numbers.values[np.isfinite(numbers.values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (None, None)
    facts |= {"kind": "number", "n_missing": len(table) - len(finite) - len(numbers.strays)}
    strays = table.grid.lines[numbers.strays[:100]].tolist()
    return facts | {"min": low, "max": high, "unit": numbers.unit, "stray_lines": strays}


def _column_lines(columns: list[dict[str, Any]]) -> Iterator[str]:
    shown = columns[:_MOST_COLUMNS_SHOWN]
    rows = [
        [printable(c["name"])[:40], c["kind"], "yes" if c["used"] else "no", f"{c['n_missing']:,}"]
        for c in shown
    ]
    lines = aligned(list(zip(["name", "kind", "used", "missing"], *rows, strict=True)), n_left=3)
    for line, values in zip(lines, ["values", *map(_values, shown)], strict=True):
        yield f"{line}  {values}"
    if rest := len(columns) - len(shown):
        yield f"and {rest:,} more, which --json lists"


def _values(column: dict[str, Any]) -> str:
    if column["kind"] == "text":
        examples = ", ".join(quoted(text, 20) for text in column["examples"])
        return f"{column['n_distinct']:,} distinct: {examples}"
    if column["min"] is None:
        return ""
    span = f"{column['min']:,.7g} to {column['max']:,.7g} {column['unit']}".rstrip()
    strays = column["stray_lines"]
    return f"{span}; no number on line {listed(strays, 3)}" if strays else span
