"""Past a limit the command refuses in one line, in far less memory than the table would take."""

import os
import subprocess
import sys

import pytest

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30))
from shoal.cli import main
sys.exit(main())
"""
# Each thread reserves address space, so a machine with many cores would reach the cap idle.
FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
N = 30_000
FILES = {
    "csv": "a," * N + "a\n" + "1,2\n" * N,
    "json": "".join(f'{{"k{i}": 1}}\n' for i in range(N)),
    "arff": "".join(f"@attribute a{i} real\n" for i in range(N)) + "@data\n" + "{1 1}\n" * N,
    "mtx": f"%%MatrixMarket matrix coordinate real general\n{N} {N} 1\n1 1 1\n",
}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize("form", FILES)
def test_too_many_cells_under_a_cap_on_memory(tmp_path, form):
    (path := tmp_path / "input").write_text(FILES[form])
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, "cluster", path],
        capture_output=True,
        text=True,
        env=os.environ | FEW_THREADS,
        check=False,
    )
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "past the limit" in done.stderr
