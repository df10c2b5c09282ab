"""What sets each group apart from the other rows, in the user's own units.

Numbers and categories compete on one scale from 0 to 1: the most by which the group's share in one
range of values, or in one category, exceeds the other rows'. For numbers that is the
statistic of Kolmogorov and Smirnov, or Kuiper's for a group that lies between or around the
others. A few wild values do not move either.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.report.content import Spread, Trait
from shoal.report.rows import SOUGHT, SOUGHT_CLASSES, is_mostly_blank
from shoal.report.words import clipped, number, percent
from shoal.tables.features import is_text, reason_to_leave_out
from shoal.tables.numbers import categories
from shoal.tables.prepared import Prepared

_MOST_TRAITS = 5
_MOST_USED_TRAITS_FIRST = 3
_LEAST_GAP, _LEAST_UNUSED_GAP = 0.2, 0.3
# In standard errors. Chance gives a column a gap this wide about once in 500 groups.
_BEYOND_CHANCE = 2.2
_N_RANGES = 32
_MOST_CATEGORIES = 100
_MOST_ROWS_FOR_QUANTILES = 100_000
# The other rows are read anew for each group.
_MOST_OTHER_ROWS_IN_ALL = 3_000_000
_AS_CATEGORIES = {"--truth", "named like a label", "code with leading zeros", SOUGHT_CLASSES}
_NO_TRAITS = {"--ignore", "row number", "identifier", "date or time", "constant"}


class _Column(NamedTuple):
    name: str
    values: Floats  # NaN where missing. For categories, positions in `levels`.
    levels: list[str] | None
    unit: str
    was_used: bool


class _Gap(NamedTuple):
    size: float
    column: _Column
    word: str
    level: int = 0


def group_traits(data: Prepared, ranks: Indexes, count: int) -> list[list[Trait]]:
    """For each group from 0 to `count` - 1. All other rows have the rank `count`."""
    gaps: list[list[_Gap]] = [[] for _ in range(count)]
    for column in _columns(data):
        for group, gap in _gaps(column, ranks, count):
            gaps[group].append(gap)
    found = []
    for each, rows in zip(gaps, _sides(ranks, count), strict=True):
        compared = [(gap, [_known(gap.column, side) for side in rows]) for gap in _widest(each)]
        found.append([_trait(gap, sides) for gap, sides in compared if all(map(len, sides))])
    return found


def _columns(data: Prepared) -> Iterator[_Column]:
    table = data.table
    # Coordinates say where a group is, and not what it is like.
    if data.metric not in ("geographic", "haversine") and not {*SOUGHT} & {*data.left_out.values()}:
        for name, values in zip(data.columns, data.values.T, strict=False):
            if name in data.category_columns:
                yield from _as_categories(data, name, True)
            else:
                yield _Column(name, values, None, table.numbers(name).unit, True)
    for name, given in data.left_out.items():
        is_sought = given in SOUGHT
        reasons = {given} if is_sought else {given, reason_to_leave_out(table, name, None)}
        if not is_sought and (reasons & _NO_TRAITS or is_mostly_blank(data, name)):
            continue
        if reasons & _AS_CATEGORIES or name in table.declared or is_text(table, name):
            yield from _as_categories(data, name, is_sought)
        elif (numbers := table.numbers(name)).ambiguous is None:
            yield _Column(name, numbers.values[data.usable], None, numbers.unit, is_sought)


def _as_categories(data: Prepared, name: str, was_used: bool) -> Iterator[_Column]:
    cells = data.table.cells(name).filter(data.usable)
    if cells.n_unique() <= _MOST_CATEGORIES:
        cells = categories(cells)
        codes = cells.rank("dense").cast(float).to_numpy() - 1
        yield _Column(name, codes, cells.drop_nulls().unique().sort().to_list(), "", was_used)


def _gaps(column: _Column, ranks: Indexes, count: int) -> Iterator[tuple[int, _Gap]]:
    known = np.isfinite(column.values)
    values = column.values[known]
    if not len(values):
        return
    if column.levels is None:
        edges = np.quantile(values, np.linspace(0, 1, _N_RANGES + 1), method="nearest")
        # A value that many rows share gets a range of its own.
        bins = edges.searchsorted(values, "left") + edges.searchsorted(values, "right")
    else:
        bins = values.astype(np.intp)
    width = int(bins.max()) + 1
    counts = np.bincount(ranks[known] * width + bins, minlength=(count + 1) * width)
    counts = counts.reshape(-1, width)
    for group, (own, others) in enumerate(zip(counts[:-1], counts.sum(0) - counts, strict=False)):
        if own.any() and others.any():
            gap = _gap(column, own / own.sum() - others / others.sum())
            chance = _BEYOND_CHANCE * np.sqrt(1 / own.sum() + 1 / others.sum())
            if gap.size >= (_LEAST_GAP if column.was_used else max(_LEAST_UNUSED_GAP, chance)):
                # A column that most rows lack tells little of the group.
                yield group, gap._replace(size=gap.size * len(values) / len(known))


def _gap(column: _Column, excess: Floats) -> _Gap:
    if column.levels is not None:
        return _Gap(excess.max(), column, "", int(excess.argmax()))
    ahead = excess.cumsum()
    lower, higher = ahead.max(), -ahead.min()
    # Among the many columns that played no part, only a plain shift is worth the reader's time.
    if 3 * min(lower, higher) < max(lower, higher) or not column.was_used:
        return _Gap(max(lower, higher), column, "low" if lower > higher else "high")
    is_inside = ahead.argmin() < ahead.argmax()
    return _Gap(lower + higher, column, "mid-range" if is_inside else "widely spread")


def _widest(gaps: Sequence[_Gap]) -> list[_Gap]:
    """The columns that made the group come first, but leave room for those that only tell of it."""
    gaps = sorted(gaps, key=lambda gap: -gap.size)
    leading = [at for at, gap in enumerate(gaps) if gap.column.was_used][:_MOST_USED_TRAITS_FIRST]
    chosen = list(dict.fromkeys([*leading, *range(len(gaps))]))[:_MOST_TRAITS]
    return sorted((gaps[at] for at in chosen), key=lambda gap: not gap.column.was_used)


def _trait(gap: _Gap, sides: list[Floats]) -> Trait:
    column, name = gap.column, clipped(gap.column.name)
    if column.levels is not None:
        level = clipped(column.levels[gap.level])
        shares = [float(np.mean(side == gap.level)) for side in sides]
        phrase = f"{'mostly' if shares[0] > 0.5 else 'often'} {level} ({name})"
        own, others = f"{percent(shares[0])} {level}", percent(shares[1])
        spreads = [Spread(0, share, share) for share in shares]
    else:
        quantiles = np.array([np.quantile(side, [0.1, 0.5, 0.9]) for side in sides])
        # Columns of flags or rare counts have one median in every group.
        is_shift = gap.word in ("low", "high")
        has_medians = quantiles[0, 1] != quantiles[1, 1] or not is_shift
        if not has_medians:
            quantiles[:, 1] = [side.mean() for side in sides]
        low, span = quantiles.min(), float(np.ptp(quantiles)) or 1.0
        phrase = f"{gap.word} {name}"
        own, others = (
            " to ".join(
                number(each, span, column.unit) for each in (side[1:2] if is_shift else side[::2])
            )
            for side in quantiles
        )
        own = f"{'mostly' if not is_shift else 'median' if has_medians else 'mean'} {own}"
        spreads = [Spread(*each) for each in ((quantiles - low) / span).tolist()]
    return Trait(name, phrase, own, others, spreads[0], spreads[1], column.was_used)


def _sides(ranks: Indexes, count: int) -> Iterator[tuple[Indexes, Indexes]]:
    """Each group's rows and the other rows, or a sample of either where they are too many."""
    shuffled = np.random.default_rng(0).permutation(len(ranks))
    ranks, sizes = ranks[shuffled], np.bincount(ranks, minlength=count + 1)
    members = np.split(shuffled[np.argsort(ranks, kind="stable")], sizes.cumsum())
    most = min(_MOST_ROWS_FOR_QUANTILES, _MOST_OTHER_ROWS_IN_ALL // count)
    for group, size in enumerate(sizes[:count].tolist()):
        others = shuffled[: most + size][ranks[: most + size] != group]
        yield members[group][:_MOST_ROWS_FOR_QUANTILES], others[:most]


def _known(column: _Column, rows: Indexes) -> Floats:
    values = column.values[rows]
    return values[np.isfinite(values)]
