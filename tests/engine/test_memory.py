import subprocess
import sys

import psutil
import pytest

from shoal.engine import memory


def test_refusal_gives_the_size_and_the_alternative():
    with pytest.raises(ValueError, match=r"The job needs 8,000,000\.0 GB .*: use a sample") as info:
        memory.require_memory(8e15, "The job", "use a sample")
    assert isinstance(info.value, MemoryError)


def test_a_container_limit_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [limit])
    limit.write_text("max\n")
    memory.require_memory(1e8, "The job", "use a sample")
    limit.write_text("50000000\n")
    with pytest.raises(memory.TooLargeError, match="needs 100 MB"):
        memory.require_memory(1e8, "The job", "use a sample")


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="needs a cap on address space")
def test_a_cap_on_address_space_counts():
    script = """
import numpy as np, psutil, shoal
from shoal.engine.memory import available_memory
process, gower = psutil.Process(), shoal.gower
process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 2**30, psutil.RLIM_INFINITY))
assert available_memory() <= 2**30
gower(np.arange(16_000.0)[:, None])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "TooLargeError: The matrix of 16,000 rows needs 2.0 GB" in done.stderr
