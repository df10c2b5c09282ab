"""Where EM starts: the user's parameters, and for the rest a first sharing out of the points."""

from typing import Any, NamedTuple

import numpy as np

from shoal.centers.means.forms import make_points
from shoal.centers.means.search import Search
from shoal.centers.means.seeding import plus_plus_seeds, random_seeds
from shoal.centers.mixture.em import Fitter, Moments
from shoal.centers.mixture.factors import CollapseError, precision_factors
from shoal.centers.mixture.model import Mixture, spread_shape
from shoal.engine.arrays import Floats
from shoal.engine.blas import serial_blas
from shoal.geometry.checks import as_numbers, check_finite

INIT_PARAMS = ("kmeans", "k-means++", "random", "random_from_data")


class Given(NamedTuple):
    """Checked starting values. `spread` is the covariances and their `precisions_cholesky`."""

    weights: Floats | None
    means: Floats | None
    spread: tuple[Floats, Floats] | None


def as_given(weights: Any, means: Any, precisions: Any, kind: str, k: int, d: int) -> Given:
    if weights is not None:
        weights = as_shaped(weights, "weights_init", (k,)).copy()
        if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
            raise ValueError(f"weights_init must be at least 0 and sum to 1, got {weights}")
    if means is not None:
        means = as_shaped(means, "means_init", (k, d)).copy()
    if precisions is None:
        return Given(weights, means, None)
    precisions = as_shaped(precisions, "precisions_init", spread_shape(kind, k, d))
    return Given(weights, means, _spread_of(precisions, kind))


def as_shaped(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    array = as_numbers(values, name).astype(float, copy=False)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, got {array.shape}")
    check_finite(array, name)
    return array


def _spread_of(precisions: Floats, kind: str) -> tuple[Floats, Floats]:
    if kind in ("diag", "spherical"):
        if precisions.min() <= 0:
            raise ValueError(f"precisions_init must be positive, got {precisions.min():g}")
        return 1 / precisions, np.sqrt(precisions)
    fault = ValueError("precisions_init must be symmetric and positive definite")
    if not np.allclose(
        precisions, precisions.swapaxes(-1, -2), atol=1e-8 * np.abs(precisions).max()
    ):
        raise fault
    try:
        with serial_blas():
            # Reversing both axes turns a lower factor into the upper one.
            factors = np.linalg.cholesky(precisions[..., ::-1, ::-1])[..., ::-1, ::-1]
            roots = precision_factors(precisions, kind)
            return roots @ roots.swapaxes(-1, -2), factors.astype(float)
    except (np.linalg.LinAlgError, CollapseError):
        raise fault from None


def starting_mixture(
    fitter: Fitter, k: int, method: str, given: Given, rng: np.random.Generator, is_first: bool
) -> Mixture:
    kind, (weights, means, spread) = fitter.covariance_type, given
    if weights is None or means is None or spread is None:
        moments = _first_moments(fitter, k, method, rng, is_first)
        weights = moments.counts / moments.counts.sum() if weights is None else weights
        means = moments.means if means is None else means
        if spread is None:
            covariances = fitter.covariances_of(moments)
            spread = covariances, precision_factors(covariances, kind)
    return Mixture(kind, weights, means, *spread)


def _first_moments(
    fitter: Fitter, k: int, method: str, rng: np.random.Generator, is_first: bool
) -> Moments:
    points, weights = fitter.points, fitter.given_weights
    if method == "kmeans" and k == 1:
        return fitter.whole
    if method == "kmeans":
        # Refining leads most seeds to one place, so later starts go without, to differ.
        options = {"init": "k-means++", "n_init": 1, "max_iter": 300, "tol": 1e-4}
        search = Search(
            points,
            "euclidean",
            **options,
            refine=is_first,
            sample_weight=weights,
            allow_missing=False,
            random_state=rng,
            is_brief=True,
        )
        found = search.run(k)
        return fitter.moments_of_groups(found.labels, found.centers)
    if method == "random":
        return _randomly_shared(fitter, k, rng)
    choose = plus_plus_seeds if method == "k-means++" else random_seeds
    seeds = points[choose(make_points(points, "euclidean", weights, False), k, rng)].astype(float)
    return Moments(np.ones(k), seeds, np.zeros((k, *fitter.whole.spreads.shape[1:])))


def _randomly_shared(fitter: Fitter, k: int, rng: np.random.Generator) -> Moments:
    """Uniform shares, scaled to sum to 1 for each point. They are drawn twice, not stored."""
    seeds = rng.integers(2**63, size=k)

    def draw(seed: int) -> Floats:
        return 1 - np.random.default_rng(seed).random(len(fitter.points))

    scales, parts = fitter.weights / sum(map(draw, seeds)), []
    for seed in seeds:
        shares = draw(seed) * scales
        parts.append(fitter.moments_with(shares)._replace(counts=shares.sum(keepdims=True)))
    return Moments(*map(np.concatenate, zip(*parts, strict=True)))
