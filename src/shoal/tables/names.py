"""Column names, compared as people compare them."""

import re
import unicodedata
from collections.abc import Container, Iterable, Sequence

from shoal.tables.wording import listed, quoted


def words(name: str) -> list[str]:
    """The lowercase words of `bill_length (mm)` or `billLengthMM`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def pick(wanted: str, names: Sequence[str], noun: str) -> str:
    """The sheet or array that the user means, by its name in any case or its place from 1."""
    by_key = {str(place): name for place, name in enumerate(names, 1)}
    by_key |= {name.strip().casefold(): name for name in names}
    if (key := wanted.strip().casefold()) not in by_key:
        raise ValueError(
            f"--sheet: there is no {noun} {quoted(wanted)}. The {noun}s are {listed(names, 30)}."
        )
    return by_key[key]


def free_name(name: str, taken: Container[str]) -> str:
    """`name`, or the first of `name_2`, `name_3`, ... whose lowercase form is not taken."""
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def distinct_names(header: Iterable[str]) -> list[str]:
    """One usable name per column, whatever blanks and repeats the header holds."""
    names: list[str] = []
    seen: set[str] = set()
    folded: set[str] = set()
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        if name in seen:
            name = free_name(name, folded)
        names.append(name)
        seen.add(name)
        folded.add(name.casefold())
    return names
