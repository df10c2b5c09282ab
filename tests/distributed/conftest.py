import pytest

dask = pytest.importorskip("dask")
pytest.importorskip("distributed")


@pytest.fixture(autouse=True)
def scheduler(request):
    """Tasks run in this thread, unless the test asks for the cluster."""
    with dask.config.set(scheduler="distributed" if "client" in request.fixturenames else "sync"):
        yield


@pytest.fixture(scope="package")
def client():
    """Two worker processes on loopback."""
    from shoal.distributed import connect

    with connect(n_workers=2, memory_limit="1.5GB") as client:
        yield client
