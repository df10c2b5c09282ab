"""Draws docs/pictures/methods.png: several methods on several kinds of data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_circles, make_moons

import shoal
from shoal.plot.style import NOISE, PALETTE


def kinds_of_data():
    """The points and the true number of groups, by name."""
    rng = np.random.default_rng(0)
    moons = make_moons(1000, noise=0.05, random_state=0)[0]
    ovals = make_blobs(1200, centers=[[0, 0], [0, 5.5], [0, 11]], random_state=0)[0]
    unequal = make_blobs(
        1200, centers=[[0, 0], [2, 0], [9, 2]], cluster_std=[0.2, 0.3, 1.8], random_state=0
    )
    return {
        "rings": (make_circles(1200, noise=0.04, factor=0.5, random_state=0)[0], 2),
        "moons in noise": (np.vstack([moons, rng.uniform([-1.5, -1], [2.5, 1.5], (100, 2))]), 2),
        "close ovals": (ovals @ [[3, 3], [-0.4, 0.4]], 3),
        "unequal densities": (unequal[0], 3),
        "no groups": (rng.random((1200, 2)), 3),
    }


METHODS = {
    "automatic": lambda k: shoal.AutoCluster(random_state=0),
    "DBSCAN": lambda k: shoal.DBSCAN("auto", min_samples=8),
    "HDBSCAN": lambda k: shoal.HDBSCAN(30, 10),
    "k-means": lambda k: shoal.KMeans(k, random_state=0),
    "Gaussian mixture": lambda k: shoal.GaussianMixture(k, n_init=5, random_state=0),
    "Ward": shoal.AgglomerativeClustering,
}


def main():
    data, colors = kinds_of_data(), np.array([*PALETTE, NOISE])
    figure = Figure((11, 8), layout="constrained")
    grid = figure.subplots(len(data), len(METHODS))
    for axes, (kind, (X, k)) in zip(grid, data.items(), strict=True):
        axes[0].set_ylabel(kind)
        for ax, top, (name, method) in zip(axes, grid[0], METHODS.items(), strict=True):
            labels = method(k).fit_predict(X)
            ax.scatter(
                *X.T, s=3, linewidths=0, c=colors[np.where(labels < 0, -1, labels % len(PALETTE))]
            )
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set_color("#dddddd")
            top.set_title(name, size="medium")
    figure.savefig(Path(__file__).parents[1] / "docs/pictures/methods.png", dpi=90)


if __name__ == "__main__":
    main()
