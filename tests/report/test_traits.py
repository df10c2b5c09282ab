import numpy as np

from shoal.report import traits


def test_a_sample_of_either_side_keeps_to_that_side(monkeypatch):
    monkeypatch.setattr(traits, "_MOST_ROWS_FOR_QUANTILES", 50)
    ranks = np.repeat([0, 1, 2], [900, 30, 10])
    sides = list(traits._sides(ranks, 2))
    assert [(len(set(own)), len(set(others))) for own, others in sides] == [(50, 40), (30, 50)]
    for group, (own, others) in enumerate(sides):
        assert (ranks[own] == group).all()
        assert (ranks[others] != group).all()
