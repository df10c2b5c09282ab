"""Latitudes and longitudes as people write them: 33°S, W 70.5, 33°27'15"S."""

import numpy as np
import polars as pl

from shoal.tables.names import words
from shoal.tables.numbers import Numbers, is_missing_number

LATITUDE = {"lat", "latitude", "latitud", "breitengrad"}
LONGITUDE = {"lon", "long", "lng", "longitude", "longitud", "längengrad"}

_NUMBER = r"[0-9]+(?:[.,][0-9]+)?"
_ANGLE = (
    rf"^(?<before>[NSEW])?\s*(?<sign>[-+\u2212])?(?<degrees>{_NUMBER})"
    rf"(?:(?:\s*[°º˚:]\s*|\s+)(?:(?<minutes>{_NUMBER})"
    rf"(?:(?:\s*['\u2032\u2019:]\s*|\s+)(?:(?<seconds>{_NUMBER})"
    r"""\s*(?:["\u2033\u201d]|'')?)?)?)?)?\s*(?<after>[NSEW])?$"""
)


def may_be_degrees(name: str, cells: pl.Series) -> bool:
    """Whether W means west here, and not watts."""
    is_named = (LATITUDE | LONGITUDE).intersection(words(name))
    return bool(is_named) or cells.str.contains("°", literal=True).any()


def parse_degrees(name: str, cells: pl.Series) -> Numbers:
    parts = cells.str.strip_chars().str.to_uppercase().str.extract_groups(_ANGLE).struct.unnest()
    degrees, minutes, seconds = (
        pl.col(part).str.replace(",", ".", literal=True).cast(pl.Float64)
        for part in ("degrees", "minutes", "seconds")
    )
    side = pl.coalesce("before", "after")
    named = set(words(name))
    sides = "NS" if named & LATITUDE else "EW" if named & LONGITUDE else "NSEW"
    is_faulty = pl.any_horizontal(
        pl.sum_horizontal(pl.col("before", "sign", "after").is_not_null()) > 1,
        ~side.is_in(list(sides)),
        pl.max_horizontal(minutes, seconds) > 60,
        minutes.is_not_null() & (degrees % 1 > 0),
    )
    is_negative = side.is_in(["S", "W"]) | (pl.col("sign") != "+")
    size = degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600
    angle = pl.when(is_faulty).then(None).when(is_negative).then(-size).otherwise(size)
    values = parts.select(angle).to_series().to_numpy()
    return Numbers(values, np.flatnonzero(np.isnan(values) & ~is_missing_number(cells)), "°")
