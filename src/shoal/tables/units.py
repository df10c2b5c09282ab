"""Units in column names and in lengths that the user types."""

import math
import re

from shoal.tables.names import words

_KILOMETERS = {"km": 1.0, "m": 0.001, "mi": 1.609344, "ft": 0.0003048, "nmi": 1.852}
_UNITS = {
    *_KILOMETERS,
    *("nm", "um", "μm", "mm", "cm", "inch", "px", "mg", "g", "kg", "lb", "lbs", "oz", "ml", "l"),
    *("ms", "s", "sec", "min", "h", "hours", "days", "years", "deg", "degrees", "°", "°c", "°f"),
    *("%", "pct", "percent", "ppm", "ppb", "usd", "eur", "gbp", "chf", "$", "€", "£", "¥"),
    *("hz", "pa", "kpa", "hpa", "w", "kw", "kwh", "v", "db"),
}
# At the end of a name these more often mean something else: price_min, sensor_v.
_DOUBTFUL_SUFFIXES = {"min", "s", "h", "l", "w", "v"}


def is_unit(text: str) -> bool:
    return all(part.rstrip("²³23") in _UNITS for part in text.casefold().split("/"))


def unit_in_name(name: str) -> str:
    """The unit that ends `length_mm` or `length (mm)`, or an empty string."""
    if (bracketed := re.search(r"[(\[](.+)[)\]]$", name)) and is_unit(bracketed[1]):
        return bracketed[1].casefold()
    parts = words(name)
    return parts[-1] if len(parts) > 1 and parts[-1] in _UNITS - _DOUBTFUL_SUFFIXES else ""


def parse_length(text: str, option: str) -> tuple[float, bool]:
    """A positive length, and whether it had a unit, in which case it is now in km."""
    number = text.strip().lower().rstrip("abcdefghijklmnopqrstuvwxyz")
    unit = text.strip().lower().removeprefix(number)
    try:
        length = float(number) * (_KILOMETERS[unit] if unit else 1)
    except (ValueError, KeyError):
        length = math.nan
    if not 0 < length < math.inf:
        raise ValueError(
            f"{option} must be a positive number such as 0.5, or for places a length such as "
            f'50km (in {", ".join(_KILOMETERS)}); got "{text}".'
        )
    return length, bool(unit)
