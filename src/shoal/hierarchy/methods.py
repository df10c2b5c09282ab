"""The rules for the distance between two clusters, as the numbers that kernels branch on."""

NAMES = ("single", "complete", "average", "weighted", "ward", "centroid", "median")
# Those from WARD on measure between the clusters' centers, and so need Euclidean distance. Those
# up to WARD are reducible: a merge never brings a cluster nearer to a third than its parts were.
SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD, CENTROID, MEDIAN = range(7)


def method_code(name: object, parameter: str = "method") -> int:
    if not isinstance(name, str) or name not in NAMES:
        raise ValueError(f"{parameter} must be one of {', '.join(NAMES)}, got {name!r}")
    return NAMES.index(name)


def title(method: int) -> str:
    return f"{NAMES[method].capitalize()} linkage"


def overflow_error() -> ValueError:
    return ValueError("The distances between clusters overflow float64: rescale the input")
