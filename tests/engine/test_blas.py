import subprocess
import sys

NESTED = """
import numpy
from threadpoolctl import threadpool_info
from shoal.engine.blas import serial_blas

def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

before = counts()
with serial_blas():
    import scipy.linalg
    with serial_blas():
        assert counts() <= {1}
assert counts() == before
"""


def test_scipy_is_held_too_if_it_is_imported_inside_a_hold():
    subprocess.run([sys.executable, "-c", NESTED], check=True)
