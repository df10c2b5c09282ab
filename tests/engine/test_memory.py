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
