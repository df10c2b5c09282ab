"""Generated data with known groups, for judging `fit_auto`.

Each family is a function of a random generator that gives a list of groups and perhaps noise.
The constants of `shoal.auto` were set on DEVELOPMENT and STRUCTURELESS. docs/automatic.md says how
far HELD_OUT is still unseen.
"""

import numpy as np
import polars as pl


def draw(family, seed):
    """The points and their labels, with -1 for noise."""
    rng = np.random.default_rng(seed)
    groups = family(rng)
    groups, noise = groups if isinstance(groups, tuple) else (groups, 0)
    points = np.vstack(groups)
    labels = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    count = int(noise * len(points))
    scattered = rng.uniform(points.min(axis=0), points.max(axis=0), (count, points.shape[1]))
    return np.vstack([points, scattered]), np.append(labels, np.full(count, -1))


def centers(rng, k, d, gap):
    """k places, none closer than the gap, and packed about as tightly as chance allows."""
    found, side = [np.zeros(d)], gap
    while len(found) < k:
        place = rng.uniform(-side, side, d) / 2
        if np.linalg.norm(found - place, axis=1).min() >= gap:
            found.append(place)
        side *= 1.0005
    return np.array(found)


def turned(rng, points):
    return points @ np.linalg.qr(rng.normal(size=(points.shape[1],) * 2))[0]


def blob(rng, n, center, spread=1.0):
    return center + turned(rng, spread * rng.normal(size=(n, len(center))))


def ball(rng, n, d, inner=0.0):
    directions = rng.normal(size=(n, d))
    radii = rng.uniform(inner**d, 1, (n, 1)) ** (1 / d)
    return radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def curve(rng, x, y, blur):
    return np.column_stack([x, y]) + blur * rng.normal(size=(len(x), 2))


def arc(rng, n, radius, blur, start=0.0, stop=2 * np.pi):
    angles = rng.uniform(start, stop, n)
    return curve(rng, radius * np.cos(angles), radius * np.sin(angles), blur)


def line(rng, n, angle, blur, start=-1.0):
    along = rng.uniform(start, 1, n)
    return curve(rng, along * np.cos(angle), along * np.sin(angle), blur)


def size(rng, least=80, most=600):
    return int(np.exp(rng.uniform(np.log(least), np.log(most))))


def touching_blobs(rng):
    n = size(rng, 60, 200)
    return [blob(rng, n, at) for at in centers(rng, size(rng, 4, 50), 2, rng.uniform(3.5, 5))]


def overlapping_heavy_ellipses(rng):
    return [
        at + turned(rng, rng.standard_t(8, (300, 2)) * rng.uniform(0.6, 1.1, 2))
        for at in centers(rng, 15, 2, rng.uniform(3.2, 4))
    ]


def barely_parted_blobs(rng):
    n, d = size(rng, 60, 500), size(rng, 2, 6)
    return [blob(rng, n, at) for at in centers(rng, size(rng, 2, 7), d, rng.uniform(2.7, 3.3))]


def thin_lines(rng):
    n, blur = size(rng, 100, 1000), rng.uniform(0.002, 0.02)
    return [line(rng, n, 0, blur) + np.array([0, 0.3 * at]) for at in range(4)]


def close_pair(rng):
    d, n = size(rng, 2, 30), size(rng, 200, 1000)
    return [blob(rng, n, at) for at in (np.zeros(d), np.eye(d)[0] * rng.uniform(3, 4.5))]


def unequal_sizes(rng):
    return [blob(rng, size(rng, 30, 900), at) for at in centers(rng, 4, size(rng, 2, 6), 4.5)]


def small_tables(rng):
    d = size(rng, 4, 14)
    return [
        blob(rng, size(rng, 40, 80), at, rng.uniform(0.4, 1.3, d)) for at in centers(rng, 3, d, 4.5)
    ]


def crossing_lines(rng):
    k, n = rng.integers(2, 4), size(rng, 150)
    return [line(rng, n, np.pi * at / k + rng.uniform(0, 0.4), 0.03) for at in range(k)]


def nested_rings(rng):
    n, blur = size(rng, 200, 1000), rng.uniform(0.04, 0.14)
    return [arc(rng, n, radius, blur) for radius in range(1, rng.integers(3, 5))]


def moons(rng):
    n, blur = size(rng, 100, 1000), rng.uniform(0.04, 0.13)
    return [arc(rng, n, 1, blur, 0, np.pi), [1, 0.5] - arc(rng, n, 1, blur, 0, np.pi)]


def close_boxes(rng):
    n, gap = size(rng, 300, 800), rng.uniform(0.08, 0.25)
    return [rng.random((n, 2)) * [1, 2] + [at * (1 + gap), 0] for at in range(rng.integers(2, 5))]


def distant_bars(rng):
    return [
        rng.random((size(rng, 50, 400), 2)) * [size(rng, 1, 6), 1] + [0, 2 * at] for at in range(3)
    ]


def parallel_cigars(rng):
    n, d = size(rng), size(rng, 2, 8)
    spread = np.append(rng.uniform(4, 12), np.ones(d - 1))
    return [rng.normal(size=(n, d)) * spread + 5 * at * np.eye(d)[1] for at in range(3)]


def blobs_in_noise(rng):
    places = centers(rng, size(rng, 3, 12), size(rng, 2, 12), 10)
    return [blob(rng, size(rng, 150), at) for at in places], rng.uniform(0.05, 0.3)


def wide_blobs(rng):
    d = size(rng, 10, 30)
    return [blob(rng, size(rng, 60, 300), at) for at in centers(rng, size(rng, 3, 16), d, 6)]


def skewed_groups(rng):
    d = size(rng, 2, 10)
    return [at + rng.gamma(3, 0.6, (size(rng), d)) for at in centers(rng, 4, d, 5.5)]


def blob_grid(rng):
    side, n, gap = rng.integers(3, 11), size(rng, 60, 100), rng.uniform(4, 5)
    return [blob(rng, n, gap * np.array(at)) for at in np.ndindex(side, side)]


def touching_balls(rng):
    d, n = rng.integers(2, 4), size(rng, 100, 400)
    return [at + ball(rng, n, d) for at in centers(rng, size(rng, 2, 8), d, 2)]


def unequal_densities(rng):
    places = centers(rng, 5, size(rng, 2, 5), 7)
    return [blob(rng, size(rng), at, rng.uniform(0.3, 2)) for at in places]


def random_ellipsoids(rng):
    d = size(rng, 2, 30)
    places = centers(rng, size(rng, 3, 10), d, 7)
    return [blob(rng, size(rng), at, np.exp(rng.uniform(-1.2, 1, d))) for at in places]


def crossing_ellipses(rng):
    d = size(rng, 2, 6)
    spreads = 1 + rng.uniform(4, 10) * np.eye(d)[:2]
    return [rng.normal(size=(size(rng, 150), d)) * each + rng.normal(size=d) for each in spreads]


def spirals(rng):
    k, n = rng.integers(2, 4), size(rng, 300, 1000)
    turns = np.sqrt(rng.uniform(4, 100, (k, n)))
    angles = turns + 2 * np.pi / k * np.arange(k)[:, None]
    return [
        curve(rng, t * np.cos(a), t * np.sin(a), 0.15) for t, a in zip(turns, angles, strict=True)
    ]


def core_in_shell(rng):
    d = size(rng, 2, 6)
    return [blob(rng, size(rng), np.zeros(d), 0.12), ball(rng, size(rng, 300, 900), d, 0.8)]


def waves_in_noise(rng):
    xs = rng.uniform(0, 10, (3, size(rng, 500, 1500)))
    return [curve(rng, x, np.sin(x) + 2.5 * at, 0.12) for at, x in enumerate(xs)], 0.1


def ring_and_blobs(rng):
    inner = [blob(rng, size(rng), np.array([x, 0]), 0.5) for x in (-1.1, 1.1)]
    return [*inner, arc(rng, size(rng, 300, 900), 4, 0.15)]


def rounded_tables(rng):
    d = size(rng, 2, 10)
    return [blob(rng, size(rng), at).round() for at in centers(rng, size(rng, 2, 6), d, 5)]


def hidden_in_noise_columns(rng):
    places = np.pad(centers(rng, size(rng, 3, 8), 3, 5), [(0, 0), (0, size(rng, 5, 27))])
    return [blob(rng, size(rng), at) for at in places]


def heavy_tailed_groups(rng):
    d = size(rng, 2, 10)
    return [at + rng.standard_t(3, (size(rng), d)) for at in centers(rng, 4, d, 7)]


def _shape(rng):
    return size(rng, 50, 5000), size(rng, 1, 30)


def one_gaussian(rng):
    n, d = _shape(rng)
    return [blob(rng, n, np.zeros(d), rng.uniform(0.3, 2, d))]


def uniform_box(rng):
    return [rng.random(_shape(rng))]


def small_uniform_box(rng):
    return [rng.random((size(rng, 40, 600), rng.integers(1, 4)))]


def one_skewed_group(rng):
    return [rng.lognormal(0, 0.6, _shape(rng))]


def one_heavy_tailed_group(rng):
    return [rng.standard_t(4, _shape(rng))]


def one_ring(rng):
    return [arc(rng, size(rng, 200, 3000), 1, 0.05)]


def ratings(rng):
    return [rng.integers(1, 8, _shape(rng)).astype(float)]


DEVELOPMENT = [
    *(touching_blobs, overlapping_heavy_ellipses, close_pair, unequal_sizes, small_tables),
    *(crossing_lines, nested_rings, moons, close_boxes, parallel_cigars, blobs_in_noise),
    *(wide_blobs, skewed_groups, distant_bars, barely_parted_blobs, thin_lines),
]
HELD_OUT = [
    *(blob_grid, touching_balls, unequal_densities, random_ellipsoids, crossing_ellipses),
    *(spirals, core_in_shell, waves_in_noise, ring_and_blobs, rounded_tables),
    *(hidden_in_noise_columns, heavy_tailed_groups),
]
STRUCTURELESS = [
    *(one_gaussian, uniform_box, small_uniform_box, one_skewed_group, one_heavy_tailed_group),
    *(one_ring, ratings),
]


def latent_classes(rng, k=None):
    """A table of categories in which each class has its usual levels, and the classes."""
    n, d, n_levels = size(rng, 150, 1500), size(rng, 6, 20), rng.integers(2, 5)
    classes = rng.integers(k or rng.integers(2, 6), size=n)
    usual = rng.integers(n_levels, size=(5, d))[classes]
    is_usual = rng.random((n, d)) < rng.uniform(0.65, 0.85)
    cells = np.where(is_usual, usual, rng.integers(n_levels, size=(n, d)))
    return pl.DataFrame(cells.astype(str)), classes


def independent_categories(rng):
    return latent_classes(rng, 1)


def blobs_beside_chance_categories(rng):
    classes = rng.integers(3, size=size(rng, 200, 1000))
    numbers = rng.normal(size=(len(classes), 3)) + 6 * np.eye(3)[classes]
    chance = rng.integers(rng.integers(2, 4), size=(rng.integers(1, 4), len(classes))).astype(str)
    return pl.DataFrame(numbers).with_columns(**dict(zip("abc", chance, strict=False))), classes


# These give a frame and its labels, for Gower's distance.
CATEGORICAL = [latent_classes, independent_categories, blobs_beside_chance_categories]


def penguins(data_folder):
    """The four measurements, standardized, and the species."""
    cells = np.loadtxt(data_folder / "mixed" / "penguins.csv", str, delimiter=",", skiprows=1)
    cells = cells[cells[:, 2] != "NA"]
    points = cells[:, 2:6].astype(float)
    return (points - points.mean(axis=0)) / points.std(axis=0), np.unique_inverse(cells[:, 0])[1]


def subsamples(points, labels, count):
    rng = np.random.default_rng(1)
    draws = [rng.permutation(len(points))[: round(0.9 * len(points))] for _ in range(count)]
    return [(points[rows], labels[rows]) for rows in draws]
