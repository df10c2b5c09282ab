"""Numbers and cells as a page writes them."""

import math
import unicodedata
from collections.abc import Sequence

MOST_LETTERS = 60


def clipped(text: object, most: int = MOST_LETTERS) -> str:
    line = str(text)
    return line if len(line) <= most else f"{line[: most - 1]}…"


def number(value: float, spread: float = 0.0, unit: str = "", digits: int = 3) -> str:
    """To `digits`, or to more if values `spread` apart would otherwise look alike."""
    size = min((abs(each) for each in (value, spread) if each), default=1.0)
    if not (math.isfinite(value) and size > 1e-7 and abs(value) < 1e15):
        text = f"{value:.4g}"
    else:
        text = f"{value:z,.{max(0, digits - 1 - math.floor(math.log10(size)))}f}"
        text = text.rstrip("0").rstrip(".") if "." in text else text
    if unit and unicodedata.category(unit[-1]) == "Sc":
        return f"{'-' * text.startswith('-')}{unit}{text.lstrip('-')}"
    return f"{text}{unit}" if unit in ("", "%", "°") else f"{text} {unit}"


def percent(share: float) -> str:
    """Never rounded to all or nothing."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:.0%}"


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def in_a_sentence(heading: str) -> str:
    return heading[:1].lower() + heading[1:]


def place(latitude: float, longitude: float, decimals: int = 1) -> str:
    longitude = (longitude + 180) % 360 - 180
    return (
        f"{abs(latitude):.{decimals}f}°{'NS'[int(latitude < 0)]}, "
        f"{abs(longitude):.{decimals}f}°{'EW'[int(longitude < 0)]}"
    )
