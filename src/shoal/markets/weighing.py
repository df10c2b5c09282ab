"""How much to trust each scorer, learned by hiding a fifth of the log's own pairs.

Relevance is a mixture of the scorers' chances. Its weights maximize the likelihood of the hidden
pairs among each query's leading candidates, since only the head of a ranking is ever read.
"""

from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats
from shoal.engine.progress import report
from shoal.markets.evidence import SCORERS, Blend, Evidence, largest
from shoal.markets.graph import SIDES, Graph, Labels, count_markets, linked
from shoal.markets.profiles import fit_profiles
from shoal.markets.votes import vote

_HIDDEN_SHARE = 0.2
# A few hundred queries settle four weights. A large log can afford more, for a surer recall.
_PAIRS_PER_QUERY, _FEWEST_QUERIES, _MOST_QUERIES = 2000, 250, 1000
_HEAD = 50
_ROUNDS = 200
# Equal weights count as this many hidden pairs, so that a small log cannot silence a scorer.
_PRIOR_PAIRS = 4
TOP = 10


class _Trial(NamedTuple):
    chances: Floats
    hits: Flags
    n_hidden: int


def weigh(graph: Graph, labels: Labels, rng: np.random.Generator) -> list[Blend]:
    """The blends for advertisers' queries and for keywords'."""
    are_hidden = rng.random(graph.n_pairs) < _HIDDEN_SHARE
    shown, hidden = graph.with_pairs(~are_hidden), graph.with_pairs(are_hidden)
    # The markets have seen the hidden pairs. Voting again without them undoes most of that.
    count = count_markets(labels)
    labels = labels[0], vote(shown, labels, 1, shown.blocks(labels, count))
    labels = vote(shown, labels, 0, shown.blocks(labels, count)), labels[1]
    profiles = fit_profiles(shown, rng)
    return [
        _blend(_trials(Evidence(shown, labels, profiles, side), shown, hidden, side, rng))
        for side in SIDES
    ]


def _trials(
    evidence: Evidence, shown: Graph, hidden: Graph, side: int, rng: np.random.Generator
) -> list[_Trial]:
    askers = np.flatnonzero((shown.degrees[side] > 0) & (hidden.degrees[side] > 0))
    count = min(max(shown.n_pairs // _PAIRS_PER_QUERY, _FEWEST_QUERIES), _MOST_QUERIES)
    askers = rng.permutation(askers)[:count]
    is_wanted = np.zeros(shown.shape[1 - side], bool)
    trials = []
    for done, node in enumerate(askers.tolist()):
        report("weighing the evidence", side * len(askers) + done, 2 * len(askers))
        found = evidence.shortlist(evidence.query(node), TOP)
        wanted = linked(hidden.links[side], node)
        is_wanted[wanted] = True
        trials.append(_Trial(found.chances, is_wanted[found.items], len(wanted)))
        is_wanted[wanted] = False
    return trials


def _blend(trials: list[_Trial]) -> Blend:
    # A trial with no hit says nothing about the weights.
    telling = [trial for trial in trials if trial.hits.any()]
    weights = _likeliest_weights(telling)
    names, mixtures = [*SCORERS, "blend"], np.vstack([np.eye(len(SCORERS)), weights])
    found = np.zeros(len(names))
    for chances, hits, n_hidden in telling:
        scores = np.einsum("ms,si->mi", mixtures, chances)
        found += hits[np.argsort(-scores, axis=1, kind="stable")[:, :TOP]].sum(axis=1) / n_hidden
    return Blend(
        dict(zip(SCORERS, weights.tolist(), strict=True)),
        dict(zip(names, (found / len(trials)).tolist(), strict=True)) if trials else {},
        sum(trial.n_hidden for trial in trials),
    )


def _likeliest_weights(trials: list[_Trial]) -> Floats:
    """By multiplicative updates, whose fixed point is where the likelihood's gradient vanishes."""
    weights = np.full(len(SCORERS), 1 / len(SCORERS))
    at_hits, at_heads, counts = [], [], []
    for chances, hits, n_hidden in trials:
        head = largest(chances.sum(axis=0), _HEAD)
        n_hits = int(hits[head].sum())
        at_hits.append(chances[:, head[hits[head]]].T)
        at_heads += [chances[:, head].sum(axis=1)] * n_hits
        # A few resellers would otherwise decide for everyone.
        counts += [n_hidden**-0.5] * n_hits
    if not counts:
        return weights
    tables, say = (np.vstack(at_hits), np.array(at_heads)), np.array(counts)
    for _ in range(_ROUNDS):
        gained, expected = (
            np.einsum("i,is->s", say / (np.einsum("is,s->i", table, weights) + 1e-300), table)
            for table in tables
        )
        weights = (weights * gained + _PRIOR_PAIRS / len(SCORERS)) / (expected + _PRIOR_PAIRS)
        weights /= weights.sum()
    return weights
