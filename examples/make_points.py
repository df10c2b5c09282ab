"""Write a small table of points to cluster: two spirals, a ring and a blob, in light noise."""

import sys

import numpy as np

rng = np.random.default_rng(0)
turn = 3 * np.pi * np.sqrt(rng.uniform(0.03, 1, 1500))
spiral = turn * np.exp(1j * turn)
ring = 17 + 5j + 4 * np.exp(2j * np.pi * rng.random(700))
blob = 17 - 6j + rng.normal(size=500) + 1j * rng.normal(size=500)
shapes = np.concatenate([spiral, -spiral, ring, blob])
points = np.column_stack([shapes.real, shapes.imag]) + rng.normal(0, 0.2, (len(shapes), 2))
noise = rng.uniform([-12, -11], [23, 11], (150, 2))
rows = rng.permutation(np.vstack([points, noise]))
np.savetxt(sys.argv[1], rows, "%.3f", ",", header="x,y", comments="")
