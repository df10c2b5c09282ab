"""Prints the adjusted Rand index of `fit_auto` beside HDBSCAN's, with noise as one group.

Run as `python -m benchmarks.auto_quality [DATA_FOLDER]`. The public sets need the folder.
"""

import argparse
from pathlib import Path

import numpy as np

import shoal
from benchmarks import families
from shoal.auto.fit import fit_auto
from tests.shapes import labeled_shapes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--draws", type=int, default=10, help="of each family")
    options = parser.parse_args()
    if options.folder:
        table("Shapes", {name: [each] for name, each in labeled_shapes(options.folder).items()})
        points, species = families.penguins(options.folder)
        parts = families.subsamples(points, species, 20)
        table("Penguins", {"all": [(points, species)], "90% subsamples": parts})
    seeds = range(100, 100 + options.draws)
    for title, group in [
        ("Development families", families.DEVELOPMENT),
        ("Held-out families", families.HELD_OUT),
        ("No groups", families.STRUCTURELESS),
    ]:
        table(title, {each.__name__: [families.draw(each, s) for s in seeds] for each in group})
    frames = {
        each.__name__: [(*each(np.random.default_rng(s)), "gower") for s in seeds]
        for each in families.CATEGORICAL
    }
    table("Categories", frames)


def table(title, sets):
    print(f"\n| {title} | shoal | Its least | HDBSCAN, 2% |\n" + "| --- " * 4 + "|")
    means = []
    for name, draws in sets.items():
        ours, theirs = np.array([scores(*each) for each in draws]).T
        means.append((ours.mean(), theirs.mean()))
        print(
            f"| {name} | {ours.mean():.2f} | {ours.min():.2f} | {theirs.mean():.2f} |", flush=True
        )
    print("| mean | {:.3f} | | {:.3f} |".format(*np.mean(means, axis=0)))


def scores(points, truth, metric="euclidean"):
    size = max(5, len(points) // 50)
    results = (
        fit_auto(points, metric=metric, random_state=0),
        shoal.fit_hdbscan(points, size, min_samples=min(size, 10), metric=metric),
    )
    if not truth.any():
        return [float(result.n_clusters <= 1) for result in results]
    return [shoal.metrics.adjusted_rand_score(truth, result.labels) for result in results]


if __name__ == "__main__":
    main()
