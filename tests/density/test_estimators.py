import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import shoal


def expected_failures(estimator):
    reason = "Shuffling the rows renumbers the clusters."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        shoal.DBSCAN(),
        shoal.DBSCAN("auto", min_samples=3),
        shoal.HDBSCAN(),
        shoal.OPTICS(),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
