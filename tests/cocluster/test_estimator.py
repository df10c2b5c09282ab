import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import consensus_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.cocluster.estimator import CoClustering
from shoal.cocluster.losses import LOSSES
from shoal.cocluster.warmup import exercise


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([CoClustering(), *(CoClustering(2, 2, loss=loss) for loss in LOSSES)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_results(worked):
    model = CoClustering(2, 2, random_state=0)
    assert model.fit_predict(worked).tolist() == [0, 0, 0, 0, 0, 1, 1]
    assert (model.block_values_.tolist(), model.cost_) == ([[3, 9], [11, 5]], 156)
    assert ((worked - model.reconstruct()) ** 2).sum() == 156
    assert model.predict([[12, 12, 12, 4, 4, 4], [1, 1, 1, 9, 9, 9]]).tolist() == [1, 0]
    assert 100 < model.lower_bound_ == pickle.loads(pickle.dumps(model)).lower_bound_ < 156


def test_biclusters(worked):
    model = CoClustering(2, 3, random_state=0).fit(worked)
    assert (model.rows_.shape, model.columns_.shape) == ((6, 7), (6, 6))
    assert consensus_score(model.biclusters_, model.biclusters_) == 1
    for i, value in enumerate(model.block_values_.flat):
        block = worked[np.ix_(model.rows_[i], model.columns_[i])]
        assert (model.get_shape(i), block.mean()) == (block.shape, pytest.approx(value))
        assert_array_equal(model.get_submatrix(i, pd.DataFrame(worked)), block)
        assert_array_equal(model.get_submatrix(i, sparse.csc_array(worked)).toarray(), block)


def test_the_bound_is_only_given_where_it_holds(worked):
    with pytest.raises(NotFittedError):
        _ = CoClustering().lower_bound_
    assert not hasattr(CoClustering(2, 2, loss="absolute").fit(worked), "lower_bound_")
    with pytest.raises(AttributeError, match="no missing cells"):
        _ = CoClustering(2, 2).fit(np.where(worked == 16, np.nan, worked)).lower_bound_
    model = CoClustering(2, 2).fit(worked)
    worked *= 10
    with pytest.raises(ValueError, match="changed since the fit"):
        _ = model.lower_bound_
    assert model.fit(worked).lower_bound_ > 10_000


def test_the_plain_function_imports_no_scikit_learn():
    code = "import sys, shoal.cocluster.fit; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_warmup_runs_without_warnings():
    assert exercise() is None
