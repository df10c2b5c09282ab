"""The public sets of labeled points in the plane and in space."""

import numpy as np


def labeled_shapes(data_folder):
    """The points and the class numbers, by the file's stem."""
    shapes = {}
    for path in sorted((data_folder / "shapes").iterdir()):
        if path.suffix in (".arff", ".csv"):
            lines = [line.strip() for line in path.read_text().splitlines()]
            cells = np.array([line.split(",") for line in lines if line and line[0] not in "%@x"])
            shapes[path.stem] = cells[:, :-1].astype(float), np.unique_inverse(cells[:, -1])[1]
    return shapes
