"""Covers some rows with Gaussians: the mixture of least BIC, found in few fits.

The number of components climbs a ladder from k-means starts. The search then comes back down by
fusing the most alike pair, which fills the ladder's gaps and finds what k-means cannot start,
such as two lines that cross.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from shoal.auto.graph import effective_share
from shoal.centers.kmeans import fit_kmeans
from shoal.centers.mixture.em import Fitter
from shoal.centers.mixture.factors import precision_factors
from shoal.centers.mixture.model import Mixture
from shoal.engine.arrays import Flags, Floats, Indexes, Integers, frozen
from shoal.geometry.union_find import number_by_first_row

_MOST_COMPONENTS = 150
_ROWS_PER_COMPONENT = 10
# In parts of each axis' variance.
_RIDGE = 1e-5
_TOLERANCE, _MOST_ROUNDS = 1e-3, 40
# A round that lowers BIC by less is the last. Few rows reach this long before the tolerance.
_LEAST_GAIN = 1.0
_FEW = 16
# Two components that cross are each this many times as long as the other is wide.
_SLENDER = 3.0
# The least share of the density at its own mean that a crossing component holds.
_BURIED = 0.1
# A Gaussian loses 0.18 in log likelihood on each row of an even stroke.
_FLAT_LOSS = 0.25


class Cover(NamedTuple):
    mixture: Mixture
    bic: float


class Coverer:
    """Fits mixtures to rows given on their principal axes, which it scales to one variance."""

    def __init__(self, axes: Floats, weights: Floats) -> None:
        self.axes, self.weights, self.scales = axes, weights, axes.std(axis=0)
        self.points = frozen(axes / self.scales)
        self.n_effective = len(axes) * effective_share(weights)
        self._fitters = {
            kind: Fitter(self.points, weights, kind, _RIDGE) for kind in ("tied", "full")
        }

    def best(self, least: int, rng: np.random.Generator) -> Mixture:
        """The search goes to `least` components even if BIC has not begun to fall."""
        most = min(_MOST_COMPONENTS, int(self.n_effective) // _ROWS_PER_COMPONENT)
        best = self.fit_groups(np.zeros(len(self.points), np.intp), "full")
        ladders: dict[str, list[Cover]] = {kind: [] for kind in self._fitters}
        k = 1
        while k < min(most, max(least, _reach(best.mixture.n_components))):
            k = min(most, k + max(1, 2 * k // 5))
            starts = map(number_by_first_row, self._starts(k, rng))
            for start in {each.tobytes(): each for each in starts}.values():
                for kind, ladder in ladders.items():
                    ladder.append(self.fit_groups(start, kind))
                    best = min(best, ladder[-1], key=_bic)
        covers = [best]
        for kind, ladder in ladders.items():
            if ladder:
                top = min(ladder, key=_bic)
                k = top.mixture.n_components
                if kind == best.mixture.covariance_type or k <= _FEW:
                    above = [each for each in ladder if each.mixture.n_components > k]
                    covers += self._descend(above[0] if above else top, top)
        best = min(covers, key=_bic)
        # An even stroke takes several Gaussians, which hide that it crosses another.
        bar = best.bic + 2 * self.n_effective * _FLAT_LOSS
        crossed = [
            each
            for each in covers + ladders["full"]
            if each.bic < bar and _all_cross(each, self.scales)
        ]
        return min(crossed or [best], key=_bic).mixture

    def fit_groups(self, labels: Integers, kind: str) -> Cover:
        """The mixture that EM reaches from one component for each group."""
        fitter = self._fitters[kind]
        _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
        moments = fitter.moments_of_groups(labels, self.points[firsts])
        shares = moments.counts / moments.counts.sum()
        return self._polish(kind, shares, moments.means, fitter.covariances_of(moments))

    def labels(self, mixture: Mixture) -> Indexes:
        return mixture.evaluate(self.points)[0]

    def two_lumps(self, best: Mixture) -> Mixture | None:
        """A cover by two Gaussians, if it loses no more than flat tops would explain."""
        pair = self.fit_groups((self.points[:, 0] > 0).astype(np.intp), "full").mixture
        losses = best.evaluate(self.points)[1] - pair.evaluate(self.points)[1]
        return pair if np.average(losses, weights=self.weights) < _FLAT_LOSS else None

    def misfit(self, mixture: Mixture) -> float:
        """By how many standard errors halving each component gains more than it would by chance.

        True Gaussians gain nothing, while tiles of some other shape always fit better when finer.
        """
        members, spreads = self.labels(mixture), covariances_of(mixture)
        longest = np.linalg.eigh(spreads * np.outer(self.scales, self.scales))[1][:, :, -1]
        gaps = (self.points - mixture.means[members]) * self.scales
        halves = 2 * members + (np.einsum("ij,ij->i", gaps, longest[members]) > 0)
        finer = self.fit_groups(halves, mixture.covariance_type).mixture
        gains = finer.evaluate(self.points)[1] - mixture.evaluate(self.points)[1]
        gain = 2 * self.n_effective * np.average(gains, weights=self.weights)
        added = max(1, finer.n_parameters - mixture.n_parameters)
        return float((gain - added) / math.sqrt(2 * added))

    def _starts(self, k: int, rng: np.random.Generator) -> Iterator[Integers]:
        options: dict[str, Any] = {"n_init": 1, "sample_weight": self.weights, "random_state": rng}
        yield fit_kmeans(self.axes, k, refine=k > 3, **options).labels
        if k <= 3 and self.points.shape[1] > 1:
            # Long groups that lie side by side are parted by a short axis, which k-means ignores.
            yield fit_kmeans(self.points, k, refine=False, **options).labels
            yield self.points[:, 1].argsort().argsort() * k // len(self.points)

    def _polish(self, kind: str, shares: Floats, means: Floats, spreads: Floats) -> Cover:
        start = Mixture(kind, shares, means, spreads, precision_factors(spreads, kind))
        n = self.n_effective
        run = self._fitters[kind].run(start, max(_TOLERANCE, _LEAST_GAIN / (2 * n)), _MOST_ROUNDS)
        mixture = run.mixture
        # A covariance of too few rows is flat by chance, and its likelihood means nothing.
        if (
            kind == "full"
            and len(shares) > 1
            and mixture.weights.min() * n < 2 * means.shape[1] + 2
        ):
            return Cover(mixture, math.inf)
        return Cover(mixture, mixture.penalized(run.lower_bounds[-1] * n, math.log(n)))

    def _descend(self, cover: Cover, best: Cover) -> list[Cover]:
        covers = []
        while (k := cover.mixture.n_components) > 2:
            last, mixture = cover, cover.mixture
            parts = mixture.weights, mixture.means, covariances_of(mixture)
            for _ in range(1 + k // _FEW):
                parts = _fuse_closest(*parts)
            shares, means, spreads = parts
            if is_tied := mixture.covariance_type == "tied":
                spreads = np.average(spreads, axis=0, weights=shares)
            covers.append(cover := self._polish(mixture.covariance_type, shares, means, spreads))
            best = min(best, cover, key=_bic)
            bar = last.bic if is_tied or k > _FEW else best.bic + 2 * self.n_effective * _FLAT_LOSS
            if cover.bic > bar and len(shares) < best.mixture.n_components:
                break
        return covers


def crossings(mixture: Mixture, scales: Floats) -> Flags:
    """Which components pass through each other, as the strokes of an X do and a T's do not."""
    spreads, gaps = covariances_of(mixture), mixture.means[:, None] - mixture.means
    lengths, axes = (part[..., -1] for part in np.linalg.eigh(spreads))
    is_longer = (
        lengths[:, None] * np.einsum("ai,bij,aj->ab", axes, np.linalg.inv(spreads), axes)
        > _SLENDER**2
    )
    if not (is_longer & is_longer.T).any():
        return np.zeros(is_longer.shape, bool)
    # The long tails of one group cross too, but deep under its core.
    stands_out = mixture.predict_proba(mixture.means).diagonal() > _BURIED
    is_longer &= stands_out
    # Two tilted patches of one curved sheet cross as well, but only once its thickness is blown up.
    real = spreads * np.outer(scales, scales)
    spans, directions = (part[..., -1] for part in np.linalg.eigh(real))
    is_longer &= spans[:, None] > 1.3 * np.einsum("ai,bij,aj->ab", directions, real, directions)
    one, other = np.nonzero(is_longer & is_longer.T)
    planes = np.stack([axes[one], axes[other]], axis=1)
    gaps = planes @ gaps[one, other, :, None]
    both = planes @ (spreads[one] + spreads[other]) @ planes.swapaxes(1, 2)
    squares = (gaps * (np.linalg.pinv(both) @ gaps)).sum(axis=(1, 2))
    found = np.zeros(is_longer.shape, bool)
    # The end of an even stroke lies at a squared distance of 3 from its middle.
    found[one, other] = squares < 1.5
    return found


def _all_cross(cover: Cover, scales: Floats) -> bool:
    return bool(crossings(cover.mixture, scales).any(axis=1).all())


def covariances_of(mixture: Mixture) -> Floats:
    k, d = mixture.means.shape
    return np.broadcast_to(mixture.covariances, (k, d, d))


def _reach(k: int) -> float:
    """How far to climb past the best so far. A field of blobs first looks like a flat sheet."""
    if k == 1:
        return 2
    return 1.5 * k + 1 if k < 7 else min(4 * k, 1.5 * k + 30)


def _bic(cover: Cover) -> float:
    return cover.bic


def _fuse_closest(shares: Floats, means: Floats, spreads: Floats) -> tuple[Floats, Floats, Floats]:
    """Replace the two components that one Gaussian stands in for best (Runnalls, 2007)."""
    one, other = np.triu_indices(len(shares), 1)
    total = shares[one] + shares[other]
    part, gaps = (shares[one] / total)[:, None, None], means[one] - means[other]
    fused = part * spreads[one] + (1 - part) * spreads[other]
    fused += part * (1 - part) * gaps[:, :, None] * gaps[:, None, :]
    costs = shares * np.linalg.slogdet(spreads)[1]
    at = (total * np.linalg.slogdet(fused)[1] - costs[one] - costs[other]).argmin()
    kept = np.delete(np.arange(len(shares)), [one[at], other[at]])
    return (
        np.append(shares[kept], total[at]),
        np.vstack([means[kept], means[other[at]] + part[at, 0] * gaps[at]]),
        np.concatenate([spreads[kept], fused[at][None]]),
    )
