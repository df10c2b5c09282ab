import subprocess
import sys
from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics as sklearn_metrics

from shoal import metrics
from tests.reference.metrics import external

MEASURES = [
    metrics.purity_score,
    metrics.entropy_score,
    metrics.f_measure_score,
    metrics.pair_jaccard_score,
    metrics.adjusted_rand_score,
    metrics.normalized_mutual_info_score,
]
LABEL_PAIRS = st.lists(
    st.tuples(st.integers(-1, 3), st.integers(-1, 2) | st.integers(-1, 10**6)), min_size=1
)


@given(LABEL_PAIRS, st.sampled_from(["arithmetic", "geometric", "min", "max"]))
# scikit-learn 1.7 warns of this in its own measures.
@pytest.mark.filterwarnings("ignore:The number of unique classes:UserWarning:sklearn")
def test_measures_follow_their_definitions(pairs, average_method):
    true, predicted = np.array(pairs).T
    expected = [
        *external(true, predicted),
        sklearn_metrics.adjusted_rand_score(true, predicted),
        sklearn_metrics.normalized_mutual_info_score(true, predicted),
    ]
    assert_allclose([measure(true, predicted) for measure in MEASURES], expected, atol=1e-12)
    together = astuple(metrics.agreement(true, predicted))
    assert_allclose(together, [*expected, np.mean(predicted == -1)], atol=1e-12)
    ours, theirs = (
        module.normalized_mutual_info_score(true, predicted, average_method=average_method)
        for module in (metrics, sklearn_metrics)
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("measure", MEASURES)
def test_calling_the_hard_rows_noise_buys_a_perfect_score_only_on_request(measure):
    true, predicted = [0, 0, 0, 1, 1, 1], [0, 0, -1, -1, 1, 1]
    perfect = measure(true, true)
    assert abs(measure(true, predicted) - perfect) > 0.1
    assert measure(true, predicted, noise="exclude") == perfect
    assert measure([], []) == perfect


@pytest.mark.parametrize(
    "labels",
    [
        ["x", "x", "y", "y"],
        [True, True, False, False],
        [0.5, 0.5, 2.0, 2.0],
        np.array([-128, -128, 127, 127], np.int8),
        np.array([2**64 - 1, 2**64 - 1, 0, 0], np.uint64),
        pd.Series(["x", "x", "y", "y"], dtype="category"),
        pl.Series(["x", "x", "y", "y"]),
        pd.DataFrame({"label": [3, 3, 4, 4]}),
    ],
)
def test_labels_of_any_kind(labels):
    assert metrics.adjusted_rand_score(labels, [1, 1, 0, 0]) == 1
    assert metrics.purity_score([1, 1, 0, 0], labels, noise="exclude") == 1


@pytest.mark.parametrize("measure", [*MEASURES, metrics.agreement])
def test_bad_labels_are_refused(measure):
    with pytest.raises(ValueError, match="3 labels, but labels_pred has 2"):
        measure([0, 1, 1], [0, 1])
    with pytest.raises(ValueError, match="shape"):
        measure([[0, 1], [1, 0]], [0, 1])
    for missing in None, pd.NA, np.nan:
        with pytest.raises(ValueError, match="missing labels"):
            measure([0, 1], np.array(["a", missing], object), noise="exclude")


def test_external_measures_need_no_compiler():
    script = (
        "import sys, shoal; shoal.metrics.adjusted_rand_score([0], [0]);"
        "assert not {'numba', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_labels_may_be_floats_whole_or_not():
    for labels in ([1.0, 1, 2, 2], [1.2, 1.2, 1.7, 1.7], [0, 0, np.inf, np.inf]):
        assert metrics.adjusted_rand_score([0, 0, 1, 1], labels) == 1
