import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline, because a first call compiles.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """Public data sets with known answers, which are not part of the repository."""
    folder = os.environ.get("SHOAL_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SHOAL_TEST_DATA does not name a folder")
    return Path(folder).resolve()
