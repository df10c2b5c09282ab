"""Trees of advertisers and of keywords, made by splitting within markets.

The two trees have the same shape, since every branch holds advertisers and keywords together.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.engine.progress import outer_stage
from shoal.markets.figures import top_names
from shoal.markets.graph import ADVERTISERS, KEYWORDS, SIDES, Graph, Labels, count_markets
from shoal.markets.log import Log
from shoal.markets.search import Group, groups_of, on_shared_keywords, parts_of
from shoal.markets.splitting import bisect, divide


@dataclass(frozen=True)
class Taxonomy:
    """Three tables. A path such as "3.0.1" names market 3's branch 0's branch 1."""

    branches: Any
    advertisers: Any
    keywords: Any

    def __str__(self) -> str:
        return "\n".join(self._outline())

    def _outline(self) -> Iterator[str]:
        columns = "path", "n_advertisers", "n_keywords", "top_keywords"
        for path, m, n, top in zip(*(np.asarray(self.branches[c]) for c in columns), strict=True):
            yield f"{'  ' * path.count('.')}{path}: {m:,} advertisers, {n:,} keywords ({top})"


def build_taxonomy(log: Log, labels: Labels, max_depth: int, min_size: int, seed: int) -> Taxonomy:
    """The tables as columns by name."""
    rng = np.random.default_rng(seed)
    paths = [np.full(size, "", object) for size in log.graph.shape]
    branches: dict[str, list[Any]] = defaultdict(list)
    pending = [(str(market), group, True) for market, group in enumerate(groups_of(labels))][::-1]
    with outer_stage("splitting markets", count_markets(labels)) as advance:
        while pending:
            path, group, is_distinct = pending.pop()
            advance(int(path.partition(".")[0]))
            graph, depth = log.graph.among(*group), path.count(".")
            top = [top_names(log, side, group[side], graph.degrees[side]) for side in SIDES]
            line = {
                "path": path,
                "parent": path.rpartition(".")[0],
                "depth": depth,
                "is_distinct": is_distinct,
                "n_advertisers": graph.shape[ADVERTISERS],
                "n_keywords": graph.shape[KEYWORDS],
                "top_advertisers": ", ".join(map(str, top[ADVERTISERS])),
                "top_keywords": ", ".join(map(str, top[KEYWORDS])),
            }
            for name, value in line.items():
                branches[name].append(value)
            for side in SIDES:
                paths[side][group[side]] = path
            if depth < max_depth and graph.shape[ADVERTISERS] >= 2 * min_size:
                parts, are_distinct = _split(graph, group, min_size, rng)
                pending += [(f"{path}.{i}", part, are_distinct) for i, part in enumerate(parts)][
                    ::-1
                ]
    columns = ["path", "parent", "depth", "is_distinct", "n_advertisers", "n_keywords"]
    return Taxonomy(
        {name: branches[name] for name in [*columns, "top_advertisers", "top_keywords"]},
        {"advertiser": log.advertisers, "market": labels[0], "path": paths[0]},
        {"keyword": log.keywords, "market": labels[1], "path": paths[1]},
    )


def _split(
    graph: Graph, group: Group, min_size: int, rng: np.random.Generator
) -> tuple[list[Group], bool]:
    """The parts, and whether the evidence demands them. If it demands none, they are halves."""
    for method in divide, bisect:
        parts = parts_of(group, on_shared_keywords(graph, method, rng))
        parts = [part for part in parts if len(part[ADVERTISERS]) >= min_size]
        if len(parts) > 1:
            return parts, method is divide
    return [], False
