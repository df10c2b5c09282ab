"""Region discovery with p-values. No package does the same job, so the rows have no peer."""

import numpy as np
import polars as pl

from benchmarks import inputs, real
from benchmarks.row import Row
from shoal.regions.fit import fit_regions

QUAKES = real.FOLDER / "geo" / "earthquakes-1965-2016.csv.gz"


def with_crescent(X):
    """Noise, and two standard deviations more in a crescent with about a tenth of the rows."""
    ranks = X.argsort(axis=0).argsort(axis=0) / len(X)
    is_hot = (np.hypot(*(ranks - 0.5).T) < 0.3) & (np.hypot(*(ranks - (0.62, 0.5)).T) > 0.27)
    return X, np.random.default_rng(1).normal(size=len(X)) + 2 * is_hot


def earthquakes(n, d):
    return pl.read_csv(QUAKES, columns=["Latitude", "Longitude", "Depth"]).to_numpy()[:n]


def with_depths(table):
    return table[:, :2], table[:, 2], "geographic"


def mosaic(X, values, metric="euclidean"):
    return fit_regions(X, values, metric=metric, random_state=0).labels


def clever(X, values):
    return fit_regions(X, values, method="clever", random_state=0).labels


def race(data, n, kind, job="Regions", ours=mosaic, prepare=with_crescent):
    return Row(job, data, n, 2, None, ours, {}, None, prepare, kind)


ROWS = [
    race(inputs.uniform, 3000, "named"),
    race(inputs.uniform, 3000, "named", "Regions by CLEVER", clever),
    *(race(data, 3000, "unlike") for data in (inputs.heavy_tails, inputs.duplicates)),
    race(inputs.uniform, 1000, "small"),
    *(race(inputs.uniform, n, "large") for n in (30_000, 300_000)),
]
if real.IS_PRESENT:
    ROWS.append(race(earthquakes, 23_412, "named", prepare=with_depths))
