"""The distance to a merged cluster. Under the rules on centers, all are squares."""

from shoal.engine.kernel import inline
from shoal.hierarchy.methods import COMPLETE, WARD


@inline
def combined(
    method: int, one: float, other: float, own_mass: float, terms: tuple[float, float, float]
) -> float:
    """Lance and Williams' update: from the distances to two clusters, that to their merge."""
    mass, other_mass, between = terms
    if method == COMPLETE:
        return max(one, other)
    if method == WARD:
        unit = 1 / (own_mass + (mass + other_mass))
        total = (own_mass + mass) * unit * one + (own_mass + other_mass) * unit * other
        return total - own_mass * unit * between
    share, other_share = mass / (mass + other_mass), other_mass / (mass + other_mass)
    inward = share * other_share * between if method > WARD else 0.0
    return share * one + other_share * other - inward
