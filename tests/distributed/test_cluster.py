"""On worker processes, from the library and from the command."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import polars as pl
import psutil
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal
from polars.testing import assert_frame_equal

import shoal
from shoal.cli import main
from shoal.distributed import assign, dbscan, kmeans
from shoal.distributed.connection import compute
from shoal.engine.progress import progress

X = np.random.default_rng(0).integers(0, 150, (12_000, 2)).astype(float)
D = da.from_array(X, ((5000, 0, 3000, 4000), 2))


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(pid) for pid in [os.getpid(), *client.run(os.getpid).values()]]
    assert len(set(processes)) == 3
    sockets = [each for process in processes for each in process.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    assert not client.cluster.scheduler.http_application.applications


def test_kmeans_and_assign(client):
    points = np.random.default_rng(1).normal(size=(3000, 2))
    rows, options = da.from_array(points, 1000), {"init": points[:3], "max_iter": 3}
    found, expected = kmeans(rows, 3, **options), shoal.fit_kmeans(points, 3, **options)
    assert_allclose(found.centers, expected.centers, rtol=1e-10)
    assert_array_equal(assign(found, rows).compute(), expected.labels)
    assert kmeans(rows, 3, max_iter=1, random_state=0).inertia < 1.05 * expected.inertia


def test_killing_a_worker_in_mid_run_changes_nothing(client, tmp_path):
    mark, reports = tmp_path / "killed", []

    class DieOnce(WorkerPlugin):
        """Ends a worker, and loses the shuffled data that it holds, at its fifth transfer.

        The four chunks make four transfers, so by then it has clustered a partition.
        """

        n_transfers = 0

        def transition(self, key, start, finish, **_):
            self.n_transfers += start == "executing" and "rechunk-transfer" in str(key)
            if self.n_transfers == 5:
                try:
                    mark.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    before = set(client.run(os.getpid).values())
    labels = dbscan(D, 1, 4, partition_rows=2000)
    client.register_plugin(DieOnce(), name="die")
    with progress(lambda *report: reports.append(report)):
        (found,) = compute("clustering", labels)
    client.wait_for_workers(2, timeout=60)
    client.unregister_worker_plugin("die")
    assert len(before & set(client.run(os.getpid).values())) == 1
    assert_array_equal(found, shoal.DBSCAN(1, min_samples=4).fit(X).labels_)
    assert all(stage == "clustering" and done <= total for stage, done, total in reports)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `shoal cluster` beside whole.parquet and its rows as three files in points/."""
    monkeypatch.chdir(tmp_path)
    frame = pl.DataFrame({"lon": X[:, 0] / 100, "lat": X[:, 1] / 100, "cluster": "=a"})
    frame[[5, 7000], "lat"] = None
    frame.write_parquet("whole.parquet")
    Path("points").mkdir()
    for name, rows in ("2", frame[:5000]), ("3", frame[:0]), ("10", frame[5000:]):
        rows.write_parquet(f"points/{name}.parquet")
    return lambda words: (main(["cluster", *words.split()]), *capsys.readouterr())


def assert_like_a_run_in_memory(command, printed):
    expected = json.loads(
        command("whole.parquet --method dbscan --eps 1.2km -o o.parquet --json")[1]
    )
    facts = json.loads(printed)
    for key in "n_rows", "n_unassigned", "n_clusters", "n_noise", "parameters", "columns":
        assert facts[key] == expected[key]
    assert_frame_equal(pl.read_parquet("labels/*"), pl.read_parquet("o.parquet"))


RUN = "points/*.parquet --method dbscan --eps 1.2km -o labels/ --json --scheduler"


def test_the_command_on_a_given_scheduler(client, command):
    status, out, err = command(f"{RUN} {client.scheduler.address}")
    assert (status, err) == (0, "")
    assert_like_a_run_in_memory(command, out)


def test_the_command_starts_local_workers(command):
    words = [sys.executable, "-m", "shoal", "cluster", *RUN.split(), "local", "--threads", "1"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    assert_like_a_run_in_memory(command, done.stdout)


def test_a_failed_run_leaves_no_output(client, command):
    # Only the column that is not a feature is damaged, so the run fails while it writes.
    rows = pl.read_parquet("points/10.parquet").with_columns(cluster=pl.lit("some words"))
    rows.write_parquet("points/10.parquet", compression="uncompressed", statistics=False)
    data = Path("points/10.parquet").read_bytes()
    Path("points/11.parquet").write_bytes(data.replace(b"some words", b"\xff" * 10))
    status, _, err = command(f"{RUN} {client.scheduler.address}")
    assert status == 2
    assert "11.parquet" in err
    assert sorted(os.listdir()) == ["points", "whole.parquet"]


def test_an_unreachable_scheduler(command, monkeypatch):
    monkeypatch.setattr("shoal.distributed.connection._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    status, _, err = command(f"{RUN} {address}")
    assert status == 2
    assert f"No Dask scheduler answers at {address}" in err
    assert sorted(os.listdir()) == ["points", "whole.parquet"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("points --method kmeans", "DBSCAN only"),
        ("points", "Give one with --eps"),
        ("points --eps 1", "needs a unit"),
        ("points --eps 1km --plot a.png --save m", "no use for --save, --plot"),
        ("points --eps 1km --weight lat --scale robust", "no use for --scale, --weight"),
        ("points --eps 1km -o labels.csv", "names a folder"),
        ("points --eps 1km -o points", "not an empty folder"),
        ("points --eps 1 --metric gower", "metric must be one of"),
        ("points --eps 1 --columns cluster", "plain column of numbers"),
        ("nothing/*.parquet --eps 1", "No file matches"),
        ("points --eps 1km --scheduler=", "does not name a Dask scheduler"),
    ],
)
def test_mistakes_are_refused_before_workers_start(command, monkeypatch, words, message):
    monkeypatch.delattr("shoal.distributed.connection._local_cluster")
    status, _, err = command(f"--scheduler local --method dbscan {words}")
    assert status == 2
    assert message in err


def test_a_column_is_not_dropped_on_the_word_of_the_first_rows(command):
    pl.DataFrame({"x": X[:, 0], "z": np.arange(len(X)) // 11_000}).write_parquet("z.parquet")
    assert "z (constant)" in command("z.parquet --method dbscan --eps 1 --scheduler local")[2]


def test_without_dask_the_error_gives_the_install_command(command, monkeypatch):
    for name in "extra", "blocks", "connection", "parquet":
        monkeypatch.delitem(sys.modules, f"shoal.distributed.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'shoal[distributed]'" in command(f"{RUN} local")[2]
