"""What a page says. All text is plain, and only the template turns it into HTML."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes

if TYPE_CHECKING:
    from shoal.plot.views import View


@dataclass(frozen=True)
class Listing:
    """A table, by column."""

    names: Sequence[str]
    columns: Sequence[Sequence[str]]
    caption: str = ""

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))


class Spread(NamedTuple):
    """A bar and a tick on a track that runs from 0 to 1."""

    low: float
    middle: float
    high: float


class Trait(NamedTuple):
    """One way in which a group differs from the other rows."""

    column: str
    phrase: str  # For a heading: "high depth"
    own: str
    others: str
    own_spread: Spread
    other_spread: Spread
    was_used: bool


class Verdict(NamedTuple):
    text: str
    tone: Literal["good", "fair", "poor"]


@dataclass(frozen=True)
class Card:
    name: str
    color: str
    heading: str
    size: str
    verdict: Verdict | None = None
    lines: Sequence[str] = ()
    figures: Sequence[tuple[str, str]] = ()
    traits: Sequence[Trait] = ()
    listing: Listing | None = None


class Key(NamedTuple):
    """An entry of a picture's legend."""

    text: str
    color: str
    group: int


@dataclass(frozen=True)
class Picture:
    """Points to zoom into. If they are too many for a page, a sample is drawn."""

    view: "View"
    groups: Indexes  # For each point, from 0, or -1 for the background
    colors: Sequence[str]  # For each group, and last for the background
    describe: Callable[[Indexes], Listing]  # Some of the points. The first column names them.
    keys: Sequence[Key] = ()
    noun: str = "row"
    kind: Literal["plane", "map", "matrix"] = "plane"
    # Texts and their places. Where two collide, the earlier is shown.
    marks: Sequence[tuple[str, Floats]] = ()
    lines: Sequence[Floats] = ()
    ticks: Sequence[Mapping[float, str]] = ()  # For a matrix: along x, and along y
    frame: Floats | None = None  # Two corners of the first view, if not those of all the points
    first: Indexes = field(default_factory=lambda: np.empty(0, np.intp))  # Kept in any sample


class Chart(NamedTuple):
    """Two PNG images of one figure."""

    wide: bytes
    narrow: bytes


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    picture: Picture | None = None
    cards: Sequence[Card] = ()
    listing: Listing | None = None
    chart: Chart | None = None


@dataclass(frozen=True)
class Page:
    source: str
    finding: str
    lead: Sequence[str]
    figures: Sequence[tuple[str, str]]  # A number, and what it counts
    sections: Sequence[Section]  # At most one has a picture.
    method: Sequence[tuple[str, Sequence[str]]]  # What was read, left out and assumed
    command: str
