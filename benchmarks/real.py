"""Public data sets as inputs, cut to the first n rows. `SHOAL_TEST_DATA` names their folder."""

import os
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("SHOAL_TEST_DATA", ""))
IS_PRESENT = (FOLDER / "geo").is_dir()


def _columns(name, n, columns):
    import pandas

    return np.ascontiguousarray(pandas.read_csv(FOLDER / name).iloc[:n, columns].fillna(0), float)


def earthquakes(n, d):
    """23,412 x 2: latitude and longitude, in radians."""
    return np.radians(_columns("geo/earthquakes-1965-2016.csv.gz", n, [2, 3]))


def housing(n, d):
    """20,640 x 9: census figures in units of very different size."""
    return _columns("geo/california-housing.csv.gz", n, slice(d))


def cardio(n, d):
    """1,831 x 21: standardized heart traces."""
    return _columns("outliers/cardio.csv.gz", n, slice(d))


def classic3(n, d):
    """3,891 x 4,303: abstracts as sparse tf-idf rows."""
    from scipy.io import mmread
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = mmread(FOLDER / "matrices" / "classic3.mtx.gz", spmatrix=False)
    return TfidfTransformer().fit_transform(counts.tocsr()[:n])


def digits(n, d):
    """1,797 x 64: the handwritten digits that come with scikit-learn."""
    from sklearn.datasets import load_digits

    return load_digits().data[:n]
