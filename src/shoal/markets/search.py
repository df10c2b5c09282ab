"""The search for markets: divide from the top down, then let the whole log vote and merge."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from shoal.engine.arrays import Indexes, Integers
from shoal.engine.pool import parallel
from shoal.engine.progress import outer_stage
from shoal.geometry.union_find import connect
from shoal.markets.graph import (
    ADVERTISERS,
    KEYWORDS,
    MOST_MARKETS,
    SIDES,
    Graph,
    Labels,
    count_markets,
    market_sizes,
    members,
    renamed,
    without,
)
from shoal.markets.merging import merges
from shoal.markets.resellers import are_resellers
from shoal.markets.splitting import bisect, divide, polish, settle, without_markets_under

_MOST_PASSES = 4
_SAME_SHARE = 0.7
_HUB_FACTOR = 5
# On smaller groups, threads would only take turns at the interpreter.
_PAIRS_FOR_THREADS = 15_000

Group = tuple[Indexes, Indexes]


def find_markets(graph: Graph, n_markets: int | None, rng: np.random.Generator) -> Labels:
    """Each advertiser's and each keyword's market, largest first, or -1."""

    def search(core: Graph, rng: np.random.Generator) -> Labels:
        found = _supported_markets(core, rng)
        return found if n_markets is None else _exactly(core, found, n_markets, rng)

    return on_shared_keywords(graph, search, rng)


def on_shared_keywords(
    graph: Graph, method: Callable[[Graph, np.random.Generator], Labels], rng: np.random.Generator
) -> Labels:
    """Run a method without the keywords that have one bidder, which then follow that bidder.

    They say nothing about who goes with whom, and would vote to keep it wherever it is.
    """
    degrees, (starts, bidders) = graph.degrees[KEYWORDS], graph.links[KEYWORDS]
    shared, private = np.flatnonzero(degrees > 1), np.flatnonzero(degrees == 1)
    advertisers, found = method(graph.among(np.arange(graph.shape[0]), shared), rng)
    keywords = np.full(graph.shape[1], -1)
    keywords[shared], keywords[private] = found, advertisers[bidders[starts[private]]]
    found, firsts, sizes = np.unique(advertisers, return_index=True, return_counts=True)
    largest_first = np.lexsort((firsts[found >= 0], -sizes[found >= 0]))
    return renamed((advertisers, keywords), largest_first.argsort())


def parts_of(group: Group, labels: Labels) -> list[Group]:
    """The group's nodes, by the markets that were found among them."""
    count = count_markets(labels)
    both = zip(members(labels[0], count), members(labels[1], count), strict=True)
    return [(group[0][advertisers], group[1][keywords]) for advertisers, keywords in both]


def groups_of(labels: Labels) -> list[Group]:
    return parts_of((np.arange(len(labels[0])), np.arange(len(labels[1]))), labels)


def _supported_markets(graph: Graph, rng: np.random.Generator) -> Labels:
    labels, degrees = _components(graph), graph.degrees[ADVERTISERS]
    if not count_markets(labels):
        return labels
    # A few advertisers who share a keyword are loners, unless the whole log is that small.
    fewest = int(np.clip(np.count_nonzero(labels[0] == 0) // 10, 2, 4))
    labels = without_markets_under(labels, fewest)
    # Resellers blur the markets, so the largest advertisers sit out until the first vote.
    groups = [(_without_hubs(group[0], degrees), group[1]) for group in groups_of(labels)]
    tried = np.full(graph.shape[0], -1)
    for done in range(_MOST_PASSES):
        # Votes change a market, and what could not be divided before may then be.
        are_new = [_is_new(group[0], tried, degrees) for group in groups]
        if not any(are_new):
            break
        kept = [group for group, is_new in zip(groups, are_new, strict=True) if not is_new]
        leaves = _leaves(graph, list(compress(groups, are_new)), MOST_MARKETS - len(kept), rng)
        labels = _labels_of(kept + leaves, graph)
        tried = labels[0]
        labels = settle(graph, labels)
        labels = without_markets_under(without(labels, are_resellers(graph, labels)), fewest)
        labels = settle(graph, labels)
        if done and count_markets(labels) <= len(groups):
            break
        groups = groups_of(labels)
    return labels


def _without_hubs(advertisers: Indexes, degrees: Integers) -> Indexes:
    own = degrees[advertisers]
    kept: Indexes = advertisers[own <= _HUB_FACTOR * np.median(own)]
    return kept


def _is_new(advertisers: Indexes, tried: Indexes, degrees: Integers) -> bool:
    """Whether their pairs are other than those of a group that would not divide, by and large."""
    shared = np.bincount(tried[advertisers] + 1, degrees[advertisers], 2)[1:]
    size = max(degrees[advertisers].sum(), degrees[tried == shared.argmax()].sum())
    return bool(shared.max() < _SAME_SHARE * size)


def _components(graph: Graph) -> Labels:
    """The connected parts that have two advertisers or more, largest first."""
    count, ends = graph.shape[0], [graph.ends(side).astype(np.intp) for side in SIDES]
    # A part is named for its first member, and so a keyword with no bidder for itself.
    parts = connect(sum(graph.shape), ends[0], count + ends[1]).astype(np.intp)
    labels = parts[:count], parts[count:]
    ranks = np.argsort(-market_sizes(labels[0], len(parts)), kind="stable").argsort()
    return without_markets_under(renamed(labels, np.where(ranks < MOST_MARKETS, ranks, -1)), 2)


def _leaves(graph: Graph, groups: list[Group], most: int, rng: np.random.Generator) -> list[Group]:
    """Divide the groups, and their parts in turn, as far as the evidence goes."""
    leaves: list[Group] = []
    room = most - len(groups)
    with outer_stage("dividing markets", graph.shape[0]) as advance:
        while groups:
            divided, groups = zip(groups, _divide_each(graph, groups, rng), strict=True), []
            for group, parts in divided:
                if 1 < len(parts) <= room + 1:
                    groups += parts
                    room -= len(parts) - 1
                else:
                    leaves.append(group)
            advance(sum(len(group[0]) for group in leaves))
    return leaves


def _divide_each(graph: Graph, groups: list[Group], rng: np.random.Generator) -> list[list[Group]]:
    seeds = rng.integers(2**63, size=len(groups))
    parts: list[list[Group]] = [[] for _ in groups]

    def work(start: int, stop: int) -> None:
        for i in range(start, stop):
            own_rng = np.random.default_rng(seeds[i])
            labels = on_shared_keywords(graph.among(*groups[i]), divide, own_rng)
            parts[i] = parts_of(groups[i], labels)

    n_pairs = sum(graph.degrees[ADVERTISERS][group[0]].sum() for group in groups)
    grain = 1 if n_pairs >= _PAIRS_FOR_THREADS * len(groups) else len(groups)
    parallel(work, len(groups), grain=grain, stage="dividing markets")
    return parts


def _exactly(graph: Graph, labels: Labels, wanted: int, rng: np.random.Generator) -> Labels:
    """Merge the markets that are most alike, or halve the largest, until `wanted` are left."""
    count = count_markets(labels)
    if count >= wanted:
        return polish(graph, renamed(labels, merges(graph.blocks(labels, count), labels, wanted)))
    groups = groups_of(labels) or groups_of(_components(graph))[:wanted]
    whole: list[Group] = []
    while len(groups) + len(whole) < wanted:
        if not groups:
            raise ValueError(
                f"{wanted:,} markets were asked for, but only {len(whole):,} can be told apart in "
                "this log. Ask for fewer, or leave the number to be found."
            )
        groups.sort(key=lambda group: len(group[0]))
        group = groups.pop()
        halves = parts_of(group, bisect(graph.among(*group), rng))
        if len(halves) == 2:
            groups += halves
        else:
            whole.append(group)
    return polish(graph, _labels_of(groups + whole, graph))


def _labels_of(groups: list[Group], graph: Graph) -> Labels:
    labels = np.full(graph.shape[0], -1), np.full(graph.shape[1], -1)
    for market, (advertisers, keywords) in enumerate(groups):
        labels[0][advertisers], labels[1][keywords] = market, market
    return labels
