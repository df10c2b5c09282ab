"""Write a table as an Excel workbook, in which no text can become a formula or a link."""

import io
from collections.abc import Sequence
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from shoal.tables.cells import as_text
from shoal.tables.read import Sheet
from shoal.tables.stored_types import typed_cells

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 2**20, 2**14, 2**15 - 1
_MOST_DIGITS = 15
_TIME_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}


def check_workbook(header: Sequence[str], columns: Sequence[pl.Series]) -> None:
    if len(columns[0]) >= _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        raise ValueError(
            f"A workbook holds {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns at most. "
            "Write a .csv or .parquet file instead."
        )
    for name, cells in zip(header, columns, strict=True):
        is_text = cells.dtype == pl.String or cells.dtype.is_nested()
        if is_text and (as_text(cells).str.len_chars() > _MOST_CHARACTERS).any():
            raise ValueError(
                f'A workbook\'s cell holds {_MOST_CHARACTERS:,} characters, and "{name}" has a '
                "longer one. Write a .csv or .parquet file instead."
            )


def workbook_bytes(header: Sequence[str], columns: Sequence[pl.Series], like: Sheet) -> bytes:
    from xlsxwriter import Workbook  # type: ignore[import-untyped, unused-ignore]
    from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped, unused-ignore]

    buffer = io.BytesIO()
    with TemporaryDirectory(prefix="shoal-") as folder:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        book = Workbook(buffer, {**options, "remove_timezone": True})
        sheet = book.add_worksheet(like.worksheet and like.worksheet.name)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(columns[0]), len(columns) - 1)
        bold = book.add_format({"bold": True})
        plans = []
        for j, (name, cells) in enumerate(zip(header, columns, strict=True)):
            values, texts = _values_and_texts(cells, like)
            pattern = _TIME_FORMATS.get(type(values.dtype))
            style = book.add_format({"num_format": pattern}) if pattern else None
            write = sheet.write_number if values.dtype.is_numeric() else sheet.write
            plans.append((j, write, style, values.to_list(), texts.to_list()))
            widest = max(
                len(name) + 4, len(pattern or ""), *texts.head(100).str.len_chars().fill_null(0)
            )
            sheet.set_column(j, j, min(max(widest + 1, 11), 40))
            _write_text(sheet, 0, j, name, bold)
        for i in range(len(columns[0])):
            for j, write, style, row_values, row_texts in plans:
                if row_values[i] is not None:
                    write(i + 1, j, row_values[i], style)
                elif row_texts[i]:
                    _write_text(sheet, i + 1, j, row_texts[i])
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
    return buffer.getvalue()


def _values_and_texts(cells: pl.Series, like: Sheet) -> tuple[pl.Series, pl.Series]:
    """What a cell can hold as a number, date or truth value, and the text of the other cells."""
    values = typed_cells(cells, like) if cells.dtype == pl.String else cells
    if values.dtype == pl.Float32:
        # 0.1 would otherwise show as 0.100000001490116.
        values = values.cast(pl.String).cast(pl.Float64)
    if values.dtype.is_numeric():
        size = values.cast(pl.Float64).abs()
        fits = size < 10**_MOST_DIGITS if values.dtype.is_integer() else size.is_finite()
    elif values.dtype in (pl.Date, pl.Datetime):
        fits = values.dt.year() >= 1900
    else:
        fits = values.is_not_null() & (values.dtype in (pl.Boolean, pl.Time))
    fits = fits.fill_null(False)
    kept = values.zip_with(fits, values.clear(len(values)))
    return kept, as_text(cells.zip_with(~fits, cells.clear(len(cells))))


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes this for its own markup, unless it comes in pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
