"""One reading of `random_state` for every method."""

from numbers import Integral

import numpy as np

RandomSource = int | np.random.RandomState | np.random.Generator | None


def as_generator(random_state: RandomSource) -> np.random.Generator:
    """A generator seeded by `random_state`.

    A `RandomState` is advanced by one draw, and None draws from NumPy's global state, so that
    `np.random.seed` makes a run repeatable as it does in scikit-learn.
    """
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None or isinstance(random_state, np.random.RandomState):
        source = np.random if random_state is None else random_state
        return np.random.default_rng(source.randint(2**63 - 1, dtype=np.int64))
    if isinstance(random_state, Integral) and random_state >= 0:
        return np.random.default_rng(random_state)
    raise ValueError(
        "random_state must be None, a non-negative integer, a RandomState or a Generator; "
        f"got {random_state!r}."
    )
