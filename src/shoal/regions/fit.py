"""Region discovery: disjoint, contiguous regions with a high sum of interest * size ** beta.

Eick, Vaezian, Jiang and Wang (2006), "Discovery of interesting regions in spatial data sets using
supervised clustering".
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from shoal.engine.arrays import Indexes
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.backings import make_space
from shoal.geometry.checks import as_integer, as_positive, is_sparse
from shoal.geometry.metric import MetricName
from shoal.geometry.reference import Reference
from shoal.geometry.space import Space
from shoal.regions.assembly import settle_regions
from shoal.regions.cells import build_ladder
from shoal.regions.groups import CORRELATION, CUSTOM, FEWEST_CORRELATED
from shoal.regions.interest import Interest, InterestName, read_interest
from shoal.regions.outline import outlines
from shoal.regions.result import SPHERICAL, Region, RegionsResult
from shoal.regions.scoring import Scoring
from shoal.regions.search import Search
from shoal.regions.significance import best_of_shuffles, p_values

METHODS = ("mosaic", "clever")
DEFAULT_BETA = 1.3
_HIGHEST_BETA = 10
# The default number of cells, and the limit. CLEVER holds the distances between them.
_CELLS = {"mosaic": (8192, 2**16), "clever": (512, 4096)}
# A user's function is called a few times for each cell in each shuffle.
_CUSTOM_CELLS = {"mosaic": 256, "clever": 64}


def fit_regions(
    coordinates: Any,
    values: Any,
    interest: InterestName = "high",
    *,
    beta: float = DEFAULT_BETA,
    threshold: float | Literal["auto"] = "auto",
    method: str = "mosaic",
    alpha: float = 0.05,
    n_permutations: int = 199,
    max_cells: int | None = None,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
) -> RegionsResult:
    """Find where the values are unusual. `shoal.RegionDiscovery` describes the settings.

    `coordinates` has a row for each point, and `values` what `interest` needs for each.
    """
    n_permutations = as_integer(n_permutations, "n_permutations", 0, 10**6)
    _check_settings(beta, method, alpha, n_permutations)
    fixed = None
    if not (isinstance(threshold, str) and threshold == "auto"):
        fixed = as_positive(threshold, 'threshold, unless it is "auto",', allow_zero=True)
        if callable(interest):
            raise ValueError("An interest function takes no threshold: subtract it in the function")
    if is_sparse(coordinates):
        raise ValueError("The coordinates are sparse, but dense data is required: use .toarray()")
    generator = as_generator(random_state)
    with threads(n_jobs):
        given = make_space(coordinates, metric, metric_params)
        valued = read_interest(interest, values, given.size)
        space, order = _in_standard_order(given, valued)
        valued = valued.in_order(order)
        search = _plan(space, valued, float(beta), fixed, method, max_cells, generator)
        found = search.run(np.arange(space.size), generator)
        p = p_values(
            found, best_of_shuffles(search, n_permutations, int(generator.integers(2**63)))
        )
        members, scoring = settle_regions(space, search, found, p, alpha)

        labels = np.full(space.size, -1)
        for label, each in enumerate(members):
            labels[order[each.rows]] = label
        shapes = _outlines(given, labels)
        regions = [
            Region(label, len(rows), reward, p_value, valued.summarize(rows), shapes[label])
            for label, (rows, reward, p_value, _) in enumerate(members)
        ]
        return RegionsResult(
            labels,
            regions,
            0.0 if valued.code == CUSTOM else scoring.threshold,
            valued.summarize_all(),
            float(min(each.min() for each in p)),
            Reference.of(given, np.arange(given.size)),
            np.array([each.reach for each in members], np.float64),
        )


def _check_settings(beta: object, method: object, alpha: object, n_permutations: int) -> None:
    if not isinstance(beta, Real) or not 1 < float(beta) <= _HIGHEST_BETA:
        raise ValueError(f"beta must be above 1 and at most {_HIGHEST_BETA}, got {beta!r}")
    if method not in METHODS:
        raise ValueError(f"method must be {' or '.join(METHODS)}, got {method!r}")
    if not isinstance(alpha, Real) or not 0 < float(alpha) <= 1:
        raise ValueError(f"alpha must be above 0 and at most 1, got {alpha!r}")
    if 1 / (n_permutations + 1) > float(alpha):
        raise ValueError(
            f"With {n_permutations} permutations no p-value can be as low as alpha, {alpha}: use "
            f"at least {np.ceil(1 / float(alpha)) - 1:.0f}, or an alpha of 1 to keep every region"
        )


def _in_standard_order(space: Space, interest: Interest) -> tuple[Space, Indexes]:
    """Sorted by their coordinates, so that the order of the rows changes no cell."""
    if space.metric.name in ("precomputed", "gower"):
        return space, np.arange(space.size)
    order = np.lexsort((*interest.scores.T, *space.data.T))
    return make_space(space.data[order], space.metric), order


def _plan(
    space: Space,
    interest: Interest,
    beta: float,
    threshold: float | None,
    method: str,
    max_cells: int | None,
    generator: np.random.Generator,
) -> Search:
    usual, limit = _CELLS[method]
    if max_cells is None:
        usual = _CUSTOM_CELLS[method] if interest.code == CUSTOM else usual
        smallest = FEWEST_CORRELATED if interest.code == CORRELATION else 2
        max_cells = max(1, min(usual, space.size // smallest))
    ladder = build_ladder(space, as_integer(max_cells, "max_cells", 1, limit), generator)
    cells = [scale.representatives for scale in ladder.scales]
    thresholds = [
        interest.threshold(space.size / len(each)) if threshold is None else threshold
        for each in cells
    ]
    distances = None
    if method == "clever":
        distances = [np.array(space.tile(each, each), np.float64, order="C") for each in cells]
    return Search(ladder, [Scoring(interest, beta, each) for each in thresholds], distances)


def _outlines(space: Space, labels: Indexes) -> list[Any]:
    if space.metric.name in ("precomputed", "gower") or space.data.shape[1] != 2:
        return [None] * (labels.max() + 1)
    xy = np.asarray(space.data, np.float64)
    if space.metric.name == "haversine":
        xy = np.degrees(xy)
    on_globe = space.metric.name in SPHERICAL
    return outlines(xy[:, ::-1] if on_globe else xy, labels, on_globe)
