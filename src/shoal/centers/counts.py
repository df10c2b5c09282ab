"""The number of clusters that a user asks for: its check, and the warning if fewer are found."""

import warnings

from shoal.geometry.checks import as_integer


def as_count(value: object, name: str, n_rows: int | None = None) -> int | None:
    """A checked number, or None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    count = as_integer(value, f'{name}, unless it is "auto",')
    if n_rows is not None and count > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= {name}={count}: lower {name}")
    return count


def warn_of_empty_clusters(message: str) -> None:
    # scikit-learn's class, so that users' filters still apply. It is slow to import.
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(message, ConvergenceWarning, stacklevel=4)
