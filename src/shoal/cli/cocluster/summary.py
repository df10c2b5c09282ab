"""What `shoal cocluster` reports."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from shoal.cli.cocluster.fit import FoundBlocks
from shoal.cli.cocluster.options import BlockSettings, MatrixInput
from shoal.cli.input_options import Dialect
from shoal.cli.options import given, spelled_out
from shoal.cli.summary import Summary, aligned, compare_with_truth, describe_table
from shoal.cli.terminal import printable
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.wording import counted, listed

_MOST_SHOWN = 10
_LEADERS_WIDTH = 60
_NOUNS = ("row", "column")


def describe_blocks(path: str, found: FoundBlocks, settings: BlockSettings) -> Summary:
    summary, result = _describe_input(path, found), found.result
    n_rows, n_columns = result.block_values.shape
    parameters = {
        "n_row_clusters": n_rows,
        "n_column_clusters": n_columns,
        "loss": result.loss,
        "init": result.init,
        "refine": settings.refine,
        "n_init": settings.starts,
    }
    how = f"{result.loss} loss, {result.init} start, {'' if settings.refine else 'not '}refined"
    pairs = zip(("-k", "-l"), settings.counts(), (n_rows, n_columns), strict=True)
    chosen = [f"{option} {count}" for option, asked, count in pairs if asked == "auto"]
    choice = [f"Chose {' '.join(chosen)}, which describes the matrix most briefly."] * bool(chosen)
    if chosen and result.block_values.size == 1:
        choice.append("No blocks stand out from chance. To split it anyway, give -k and -l.")
    summary.add("Method", how, *choice, method="cocluster", parameters=parameters)
    summary.add(
        "Found",
        f"{counted(n_rows, 'row cluster')} and {counted(n_columns, 'column cluster')}",
        n_clusters=n_rows,
        n_row_clusters=n_rows,
        n_column_clusters=n_columns,
        n_noise=0,
    )
    shown = [_describe_side(summary, found, axis) for axis in (0, 1)]
    _describe_values(summary, found, *shown)
    _describe_cost(summary, found)
    if (truth := found.source.cross.truth) is not None:
        used = result.row_labels >= 0
        compare_with_truth(summary, truth[used], result.row_labels[used])
    return summary


def command_line(
    source: MatrixInput, dialect: Dialect, settings: BlockSettings, found: FoundBlocks, seed: int
) -> str:
    """The command with the loss and the scale spelled out. "auto" stays, as the counts that it
    finds would start the search elsewhere."""
    if found.source.cross.layout == "wide":
        source = replace(source, scale=cast(Any, found.source.scale))
    settings = replace(settings, loss=cast(Any, found.result.loss))
    options = {**given(settings), **given(source), **given(dialect)}
    return spelled_out("cocluster", options.pop("file"), options | {"seed": seed or None})


def _describe_input(path: str, found: FoundBlocks) -> Summary:
    source, result = found.source, found.result
    cross, (n_rows, n_columns) = source.cross, source.values.shape
    matrix = f"{counted(n_rows, 'row')} by {counted(n_columns, 'column')}"
    if cross.table is None:
        summary, name = Summary(), "standard input" if path == STANDARD_STREAM else path
        stored = counted(cross.values.nnz, "stored cell")
        summary.add("Read", f"{name}: {matrix}, {stored}", file=path, n_rows=n_rows)
        used = []
    elif cross.layout == "wide":
        summary = describe_table(path, cross.table)
        scale = "unscaled" if source.scale == "none" else f"{source.scale} scale"
        used = [f"{listed(cross.columns)} ({scale})"]
    else:
        summary = describe_table(path, cross.table)
        cells = cross.columns[2] if len(cross.columns) > 2 else "lines"
        used = [f"{cells} for each {cross.columns[0]} and {cross.columns[1]}: {matrix}"]
    facts = {"layout": cross.layout, "shape": [n_rows, n_columns], "scale": source.scale}
    summary.add("Used", *used, columns=cross.columns, **facts)
    reasons = dict.fromkeys(cross.left_out.values())
    left_out = (
        f"{listed([name for name, why in cross.left_out.items() if why == reason], 6)} ({reason})"
        for reason in reasons
    )
    summary.add("Left out", *left_out, left_out=cross.left_out)
    notes = [*source.notes, *found.notes]
    unassigned = [int(np.sum(result.partition(axis).labels < 0)) for axis in (0, 1)]
    why = "only zeros" if source.loss == "information" else "no known cell"
    notes += [
        f"{counted(count, noun)} with {why} got no cluster."
        for noun, count in zip(_NOUNS, unassigned, strict=True)
        if count
    ]
    summary.add(
        "Notes", *notes, notes=notes, n_unassigned=unassigned[0], n_unassigned_columns=unassigned[1]
    )
    return summary


def _describe_side(summary: Summary, found: FoundBlocks, axis: int) -> list[int]:
    """Return the clusters that were shown: the largest, in order of number."""
    sizes, leaders, noun = found.result.partition(axis).sizes(), found.leaders[axis], _NOUNS[axis]
    shown: list[int] = sorted(np.argsort(-sizes, kind="stable")[:_MOST_SHOWN].tolist())
    counts = aligned(
        [["cluster", *map(str, shown)], [f"{noun}s", *(f"{sizes[c]:,}" for c in shown)]]
    )
    members = ["largest", *(_some(leaders[cluster], sizes[cluster]) for cluster in shown)]
    lines = [f"{left}  {right}" for left, right in zip(counts, members, strict=True)]
    if rest := len(sizes) - len(shown):
        lines.append(f"and {rest:,} more, with {counted(sizes.sum() - sizes[shown].sum(), noun)}")
    clusters = [
        {"cluster": cluster, "size": size, "largest": names}
        for cluster, (size, names) in enumerate(zip(sizes.tolist(), leaders, strict=True))
    ]
    facts: dict[str, Any] = {"column_clusters" if axis else "clusters": clusters}
    if axis:
        # The rows' labels go to -o. Those of the columns have no place in a wide table.
        names, labels = found.source.cross.column_names, found.result.column_labels
        facts |= {"column_names": names.cast(str).to_list(), "column_labels": labels.tolist()}
    summary.add(f"{noun.capitalize()}s", *lines, **facts)
    return shown


def _some(names: list[str], size: int) -> str:
    texts = [printable(name)[:_LEADERS_WIDTH] for name in names]
    while len(texts) > 1 and len(", ".join(texts)) > _LEADERS_WIDTH:
        texts.pop()
    return ", ".join(texts + ["..."] * int(size > len(texts)))


def _describe_values(
    summary: Summary, found: FoundBlocks, rows: list[int], columns: list[int]
) -> None:
    values = found.result.block_values
    # Enough digits to tell blocks apart that share a large offset.
    digits = 3 + int(np.log10(max(1.0, np.abs(values).max() / (np.ptp(values) or np.inf))))
    table = [["", *map(str, rows)]] + [
        [str(column), *(_number(values[row, column], digits) for row in rows)] for column in columns
    ]
    kind = "median" if found.result.loss == "absolute" else "mean"
    title = f"{kind} of each row cluster (down) in each column cluster (across)"
    summary.add("Blocks", title, *aligned(table), block_values=values.tolist())


def _describe_cost(summary: Summary, found: FoundBlocks) -> None:
    cost, whole, bound = found.result.cost, found.cost_of_one_block, found.lower_bound
    unit = " nats" if found.result.loss == "information" else ""
    lines = [f"{_number(cost, 6)}{unit}"]
    if whole:
        lines[0] += f", {1 - cost / whole:z.1%} below the cost of a single block"
    if bound:
        # Rounded up, so that the claim stays true.
        ratio = np.ceil(100 * cost / bound) / 100
        lines.append(
            f"At most {ratio:,.2f} times the best possible, which is {_number(bound, 6)} or more."
        )
    summary.add("Cost", *lines, cost=cost, cost_of_one_block=whole, lower_bound=bound)


def _number(value: float, digits: int) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:z.{digits}g}"
