import pandas as pd
import pytest


@pytest.fixture
def matrix(data_folder):
    return lambda name: pd.read_csv(data_folder / "distances" / f"{name}.csv", index_col=0)
