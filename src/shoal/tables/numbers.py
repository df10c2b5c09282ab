"""Numbers as people type them: 1,234.5 and 1.234,5 and ($12) and 40 %."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shoal.tables.cells import as_text, normalized

_MISSING_CATEGORY = ["", "?", "--", "na", "n/a", "#n/a", "nan", "null", "<na>"]
# "none" and "-" can name a category, but never a number.
_MISSING_NUMBER = [
    *_MISSING_CATEGORY,
    *["none", "nil", "missing", "n.a.", "\\n", ".", "..", "...", "-", "---", "\u2013", "\u2014"],
    *["#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"],
]

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)"
_AMOUNT = (
    rf"^(?<before>\(?[-+]?) ?(?<currency>{_CURRENCY})? ?(?<sign>[-+(]?)"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9.])?(?:[eE][-+]?[0-9]+)?)"
    rf"(?<minus>-?) ?(?<unit>{_CURRENCY}|[%‰]|[a-zA-Z°μ][a-zA-Z/]{{0,4}})? ?(?<after>\)?)$"
)
# A quick test that every amount passes: no more letters before a digit than a currency has.
_EARLY_DIGIT = r"^\P{L}*(?:\p{L}{1,3}\P{L}*)?\d"


def _digits_pattern(decimal: str, thousands: str) -> str:
    # Groups of two are the Indian style, 12,34,567.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}' ][0-9]{{2,3}})*[{thousands}' ][0-9]{{3}}"
    return rf"^(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


@dataclass(frozen=True)
class DecimalMark:
    """The mark of a whole file, which decides for a column that fits both. None if unknown."""

    mark: str | None
    is_certain: bool = False


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]  # NaN where the cell is missing or a stray
    strays: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    unit: str = ""
    mark: str = "."
    ambiguous: int | None = None  # A row whose value depends on an unknown decimal mark.

    @property
    def is_numeric(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.values)) >= len(self.strays))


def parse_numbers(cells: pl.Series, decimal: DecimalMark) -> Numbers:
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return Numbers(cells.cast(pl.Float64).to_numpy())
    cells = as_text(cells)
    if decimal.mark is None:
        return _parse_amounts(cells, decimal)
    # Taking amounts apart is slow, and most columns hold only bare numbers, gaps and words.
    text = cells if decimal.mark == "." else cells.str.replace_many([",", "."], [".", ","])
    bare = text.cast(pl.Float64, strict=False)
    if bare.null_count() == cells.null_count():
        return Numbers(bare.to_numpy(), mark=decimal.mark)
    bare = text.str.strip_chars().cast(pl.Float64, strict=False)
    others = cells.filter(bare.is_null())
    possible = others.filter(others.str.contains(_EARLY_DIGIT)).unique()
    if _plain(possible).str.contains(_AMOUNT).any():
        return _parse_amounts(cells, decimal)
    strays = np.flatnonzero(bare.is_null().to_numpy())[~is_missing_number(others)]
    return Numbers(bare.to_numpy(), strays, mark=decimal.mark)


def _parse_amounts(cells: pl.Series, decimal: DecimalMark) -> Numbers:
    parts = _split_amounts(cells)
    mark = decimal.mark if decimal.is_certain else _evident_mark(parts) or decimal.mark
    magnitude = _magnitudes(parts["digits"], mark or ".")
    ambiguous = None
    if mark is None:
        differs = (magnitude != _magnitudes(parts["digits"], ",")).arg_true()
        ambiguous = differs[0] if len(differs) else None

    signs = parts["before"] + parts["sign"] + parts["minus"]
    is_negative = signs.str.contains(r"[-(]").fill_null(False).to_numpy()
    is_balanced = signs.str.contains(r"\(") == (parts["after"] == ")")
    values = np.where(is_negative, -1, 1) * magnitude.to_numpy()
    unit, has_that_unit = _shared_unit(parts["unit"].fill_null(parts["currency"]).fill_null(""))
    values[~(is_balanced.fill_null(False).to_numpy() & (has_that_unit | (values == 0)))] = np.nan

    plain = cells.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    values = np.where(np.isinf(plain), plain, values)
    strays = np.flatnonzero(np.isnan(values) & ~is_missing_number(cells))
    return Numbers(values, strays, unit, mark or ".", ambiguous)


def _plain(cells: pl.Series) -> pl.Series:
    text = normalized(cells).str.strip_chars()
    return text.str.replace_many(["\u2212", "\u2013", "\u2019"], ["-", "-", "'"])


def _split_amounts(cells: pl.Series) -> pl.DataFrame:
    return _plain(cells).str.extract_groups(_AMOUNT).struct.unnest()


def _magnitudes(digits: pl.Series, mark: str) -> pl.Series:
    thousands = "," if mark == "." else "."
    plain = digits.str.replace_many([thousands, "'", " ", mark], ["", "", "", "."])
    fits = digits.str.contains(_DIGITS[mark]).fill_null(False)
    return plain.cast(pl.Float64, strict=False).set(~fits, None)


def _evident_mark(parts: pl.DataFrame) -> str | None:
    """The decimal mark under which more cells are well formed."""
    point, comma = (parts["digits"].str.contains(_DIGITS[mark]).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _shared_unit(units: pl.Series) -> tuple[str, NDArray[np.bool_]]:
    """The column's unit, and which cells have it. Only a currency sign may be left off."""
    currencies = units.filter(units.str.contains(f"^{_CURRENCY}$"))
    unit: str = (currencies if len(currencies) else units).mode().sort()[0]
    return unit, units.is_in([unit, ""] if len(currencies) else [unit]).to_numpy()


def guess_decimal_mark(sample: pl.Series, separator: str) -> DecimalMark:
    """The file's decimal mark, from some of its cells, or else from its separator."""
    if separator != ";" and not sample.str.contains(",", literal=True).any():
        return DecimalMark(".")
    by_separator = "." if separator == "," else None
    return DecimalMark(_evident_mark(_split_amounts(sample)) or by_separator)


def looks_like_number(cells: pl.Series) -> NDArray[np.bool_]:
    """Which cells are numbers under either decimal mark."""
    cells = as_text(cells)
    result = cells.cast(pl.Float64, strict=False).is_not_nan().fill_null(False).to_numpy().copy()
    others = np.flatnonzero(~result & cells.str.contains(r"\d").fill_null(False).to_numpy())
    if len(others):
        digits = _split_amounts(cells[others])["digits"]
        result[others] = digits.str.contains("|".join(_DIGITS.values())).fill_null(False)
    return result


def is_missing_number(cells: pl.Series) -> NDArray[np.bool_]:
    return _is_among(cells, _MISSING_NUMBER)


def category_codes(cells: pl.Series) -> NDArray[np.float64]:
    """One number per distinct text, and NaN where the cell is missing."""
    return categories(cells).rank("dense").cast(pl.Float64).to_numpy()


def categories(cells: pl.Series) -> pl.Series:
    """The texts in the form in which they are compared, and null where the cell is missing."""
    texts = normalized(cells.str.strip_chars())
    return texts.set(pl.Series(_is_among(cells, _MISSING_CATEGORY)), None)


def _is_among(cells: pl.Series, markers: list[str]) -> NDArray[np.bool_]:
    pattern = rf"(?i)^\s*(?:{'|'.join(map(pl.escape_regex, markers))})\s*$"
    return cells.str.contains(pattern).fill_null(True).to_numpy()
