"""What a command reports: the same facts as lines for people and as JSON for programs."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from shoal.cli.terminal import printable, show
from shoal.tables.prepared import Prepared
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.table import Table
from shoal.tables.wording import counted, listed

_MOST_CLUSTERS_SHOWN = 10
_MOST_COLUMNS_SHOWN = 4


@dataclass
class Summary:
    facts: dict[str, Any] = field(default_factory=dict)
    sections: list[tuple[str, Sequence[str]]] = field(default_factory=list)

    def add(self, heading: str, /, *lines: str, **facts: Any) -> None:
        self.sections.append((heading, lines))
        self.facts.update(facts)

    def move_last(self, heading: str) -> None:
        self.sections.sort(key=lambda section: section[0] == heading)

    def lines(self) -> Iterator[str]:
        for heading, lines in self.sections:
            for i, line in enumerate(lines):
                yield f"{'' if i else heading:<10}{line}".rstrip()

    def show(self, stream: TextIO, as_json: bool) -> None:
        show([json.dumps(self.facts, allow_nan=False)] if as_json else self.lines(), stream)


def aligned(columns: Sequence[Sequence[str]], n_left: int = 0) -> list[str]:
    """The lines of a table whose first `n_left` columns are flush left, and the rest right."""
    padded = [
        [(cell.ljust if j < n_left else cell.rjust)(max(map(len, column))) for cell in column]
        for j, column in enumerate(columns)
    ]
    return ["  ".join(row) for row in zip(*padded, strict=True)]


def describe_table(path: str, table: Table, is_matrix: bool = False) -> Summary:
    summary, n_rows = Summary(), len(table)
    name = "standard input" if path == STANDARD_STREAM else path
    shape = f"{counted(n_rows, 'row')}, {counted(len(table.names), 'column')}"
    summary.add(
        "Read",
        f"{name}: {f'distances between {n_rows:,} points' if is_matrix else shape}",
        file=path,
        n_rows=n_rows,
    )
    return summary


def describe_input(path: str, data: Prepared, notes: list[str]) -> Summary:
    is_matrix, n_used = data.metric == "precomputed", len(data.points)
    summary = describe_table(path, data.table, is_matrix)
    summary.facts.update(n_used=n_used, n_unassigned=len(data.table) - n_used)
    scale = data.scaling.name
    how = f"{data.metric} distance, {'unscaled' if scale == 'none' else f'{scale} scale'}"
    used = [] if is_matrix else [f"{listed(data.columns)} ({how})"]
    summary.add("Used", *used, columns=data.columns, metric=data.metric, scale=scale)
    by_reason = defaultdict(list)
    for name, reason in data.left_out.items():
        by_reason[reason].append(name)
    left_out = [f"{listed(names, 6)} ({reason})" for reason, names in by_reason.items()]
    summary.add("Left out", *left_out, left_out=data.left_out)
    summary.add("Notes", *notes, notes=list(notes))
    return summary


def describe_clusters(summary: Summary, data: Prepared, labels: NDArray[np.intp]) -> None:
    describe_sizes(summary, np.bincount(labels + 1), data.columns, data.centers(labels))
    if data.truth is not None:
        compare_with_truth(summary, data.truth, labels)


def describe_sizes(
    summary: Summary,
    counts: NDArray[np.intp],
    names: list[str],
    centers: NDArray[np.float64] | None = None,
) -> None:
    """`counts` has the rows of noise, and then those of each cluster."""
    # New rows may leave some of a model's clusters empty.
    numbers = np.flatnonzero(counts[1:])
    n_rows, n_noise, sizes = int(counts.sum()), int(counts[0]), counts[1:][numbers]
    clusters: list[dict[str, Any]] = [
        {"cluster": i, "size": size}
        for i, size in zip(numbers.tolist(), sizes.tolist(), strict=True)
    ]
    if centers is not None:
        centers = centers[numbers]
        for cluster, center in zip(clusters, centers.tolist(), strict=True):
            cluster["center"] = center
    found = f"{counted(len(sizes), 'cluster')} and {counted(n_noise, 'row')} of noise"
    summary.add(
        "Found",
        f"{found} ({n_noise / n_rows:.1%})",
        *_cluster_table(numbers, sizes, n_rows, names, centers),
        n_clusters=len(sizes),
        n_noise=n_noise,
        clusters=clusters,
    )


def _cluster_table(
    numbers: NDArray[np.intp],
    sizes: NDArray[np.intp],
    n_rows: int,
    names: list[str],
    centers: NDArray[np.float64] | None,
) -> list[str]:
    if not len(sizes):
        return []
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS_SHOWN]
    columns = [
        ["cluster", *map(str, numbers[largest])],
        ["rows", *(f"{size:,}" for size in sizes[largest])],
        ["share", *(f"{size / n_rows:.1%}" for size in sizes[largest])],
    ]
    if centers is not None and len(names) <= _MOST_COLUMNS_SHOWN:
        for name, values in zip(names, centers[largest].T, strict=True):
            columns.append([f"mean {printable(name)[:20]}", *_aligned_numbers(values)])
    lines = aligned(columns)
    if rest := len(sizes) - len(largest):
        lines.append(
            f"and {rest:,} more, with {counted(sizes.sum() - sizes[largest].sum(), 'row')}"
        )
    return lines


def _aligned_numbers(values: NDArray[np.float64]) -> list[str]:
    """With equally many decimals, and enough of them to tell the values apart."""
    spread = float(values.max()) - float(values.min()) or abs(values[0]) or 1.0
    if not 1e-6 < spread <= 1e15 or abs(values).max() > 1e15:
        return [f"{value:.6g}" for value in values]
    decimals = max(0, 3 - int(np.floor(np.log10(spread))))
    return [f"{value:z,.{decimals}f}" for value in values]


def compare_with_truth(
    summary: Summary, truth: NDArray[np.float64], labels: NDArray[np.intp]
) -> None:
    from shoal.metrics import adjusted_rand_score

    known = ~np.isnan(truth)
    if not known.any():
        raise ValueError("The --truth column is empty in every usable row. Name another column.")
    classes, codes = np.unique(truth[known], return_inverse=True)
    score = float(adjusted_rand_score(codes, labels[known]))
    line = f"adjusted Rand index {score:.4f} against {len(classes):,} known classes"
    if not known.all():
        line += f", on the {counted(int(known.sum()), 'row')} with a class"
    summary.add("Truth", line, adjusted_rand_index=score)
