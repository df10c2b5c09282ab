"""Checks of switches, and of the parameters that are accepted only for scikit-learn's sake.

Those change nothing, but a bad value is most likely a slip, so it is refused as it is there.
"""

import os

import numpy as np

from shoal.geometry.checks import as_integer


def as_flag(value: object, name: str, *words: str) -> bool:
    """True or False. Any of `words` is allowed too, and counts as True."""
    if isinstance(value, bool | np.bool_) or (isinstance(value, str) and value in words):
        return bool(value)
    others = "".join(f'"{word}", ' for word in words)
    raise ValueError(f"{name} must be {others}True or False, got {value!r}")


def check_choice(value: object, name: str, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_neighbor_search(algorithm: object, leaf_size: object) -> None:
    check_choice(algorithm, "algorithm", ("auto", "ball_tree", "kd_tree", "brute"))
    as_integer(leaf_size, "leaf_size")


def check_memory(memory: object) -> None:
    if not isinstance(memory, str | os.PathLike | None) and not hasattr(memory, "cache"):
        raise ValueError(f"memory must be None, a folder or a joblib.Memory, got {memory!r}")


def as_verbosity(value: object) -> int:
    return int(value) if isinstance(value, np.bool_) else as_integer(value, "verbose", 0)
