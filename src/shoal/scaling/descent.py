"""L-BFGS for stress, scaled by each point's total weight so that its first step is about SMACOF's.

SciPy's spends longer on each step than a pass over a million pairs takes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report
from shoal.engine.scalar import scratch
from shoal.scaling.pairs import LANES, add_to

# From coordinates to the stress and half its gradient.
Objective = Callable[[Floats], tuple[float, Floats]]

_MEMORY = 8
_SUFFICIENT_SHARE = 1e-4
_STEP_LENGTHS = (1.0, 0.3, 0.1, 0.01, 1e-3, 1e-5)
# One short step says little, so progress is judged over this many.
_WINDOW = 3


class Descent(NamedTuple):
    stress: float
    lanes: Floats
    n_steps: int


def descend(
    objective: Objective, lanes: Floats, mobility: Floats, tolerance: float, max_steps: int
) -> Descent:
    """Go down until a step gains less than `tolerance` times the stress, on average."""
    stress, gradient = objective(lanes)
    history = np.empty((2, _MEMORY, *lanes.shape))
    curvatures, direction = np.zeros(_MEMORY), np.zeros_like(lanes)
    stresses, previous, length = [stress], gradient, 0.0
    for step in range(max_steps):
        report("descending", step, max_steps)
        slope = _turn(step, length, previous, gradient, mobility, history, curvatures, direction)
        for length in _STEP_LENGTHS:
            trial = lanes + (direction if length == 1 else length * direction)
            trial_stress, trial_gradient = objective(trial)
            if trial_stress < stress + _SUFFICIENT_SHARE * length * slope:
                break
            if -length * slope <= 0.1 * tolerance * stress:
                return Descent(stress, lanes, step)
        else:
            return Descent(stress, lanes, step)
        lanes, stress, previous, gradient = trial, trial_stress, gradient, trial_gradient
        stresses.append(stress)
        if step + 1 >= _WINDOW and stresses[-1 - _WINDOW] - stress <= _WINDOW * tolerance * stress:
            break
    return Descent(stress, lanes, len(stresses) - 1)


@kernel
def _turn(
    step: int,
    length: float,
    previous: Floats,
    gradient: Floats,
    mobility: Floats,
    history: Floats,
    curvatures: Floats,
    direction: Floats,
) -> float:
    """Remember the last step, `length` times `direction`. Set the next, and return its slope."""
    moves, changes, newest = history[0], history[1], step % _MEMORY
    spread = simd.full(0, gradient, LANES)
    for at in range(0, gradient.size, LANES):
        change = simd.load(gradient, at, LANES) - simd.load(previous, at, LANES)
        spread += change * change * simd.load(mobility, at, LANES)
        simd.store(changes[newest], at, change)
        simd.store(moves[newest], at, length * simd.load(direction, at, LANES))
        simd.store(direction, at, 0 - simd.load(gradient, at, LANES))
    curvatures[newest] = _dot(moves[newest], changes[newest])
    # A step along which the stress curves down teaches nothing that keeps the direction downhill.
    amounts = scratch(_MEMORY, np.float64)
    for age in range(_MEMORY):
        slot = (newest - age) % _MEMORY
        if curvatures[slot] > 0:
            amounts[slot] = _dot(moves[slot], direction) / curvatures[slot]
            _add_multiple(direction, -amounts[slot], changes[slot])
    scale = curvatures[newest] / simd.total(spread) if curvatures[newest] > 0 else 1.0
    for at in range(0, gradient.size, LANES):
        scaled = scale * simd.load(mobility, at, LANES)
        simd.store(direction, at, scaled * simd.load(direction, at, LANES))
    for age in range(1, _MEMORY + 1):
        slot = (newest + age) % _MEMORY
        if curvatures[slot] > 0:
            amount = amounts[slot] - _dot(changes[slot], direction) / curvatures[slot]
            _add_multiple(direction, amount, moves[slot])
    return 2 * _dot(gradient, direction)


@inline
def _dot(left: Floats, right: Floats) -> float:
    total = simd.full(0, left, LANES)
    for at in range(0, left.size, LANES):
        total = simd.multiply_add(simd.load(left, at, LANES), simd.load(right, at, LANES), total)
    return float(simd.total(total))


@inline
def _add_multiple(total: Floats, factor: float, addend: Floats) -> None:
    for at in range(0, total.size, LANES):
        add_to(total, at, factor * simd.load(addend, at, LANES))
