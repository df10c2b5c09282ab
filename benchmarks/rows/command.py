"""Whole commands, from file to file, against the script that a user would write."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.io

from benchmarks import inputs, real, scripts
from benchmarks.row import Row
from benchmarks.rows.dbscan import with_eps
from examples.make_search_log import make_search_log
from shoal.metrics import adjusted_rand_score

SMALL = 3000
LOADERS = {"parquet": pd.read_parquet, "xlsx": pd.read_excel}


class File(NamedTuple):
    extension: str
    content: bytes
    eps: float | None


def with_text(n, d):
    table, rng = as_table(inputs.blobs(n, d)), np.random.default_rng(0)
    table["name"] = [f"Customer {each:x}" for each in rng.integers(2**40, size=n)]
    table["city"] = rng.choice(["Oslo", "São Paulo", "Washington, DC", "Zürich"], n)
    table["day"] = (np.datetime64("2020-01-01") + rng.integers(1000, size=n)).astype(str)
    return table


def with_groups(n, d):
    table = as_table(inputs.blobs(n, d))
    return table.assign(group=(table["x0"] // 20).astype(int) + 1)


def search_log(n, d):
    return make_search_log(n, min(50, n // 300)).rows.to_pandas()


def as_table(X):
    return pd.DataFrame(X.round(6)).rename(columns="x{}".format)


def as_file(extension, needs_eps, data):
    with tempfile.TemporaryDirectory() as folder:
        path, eps = Path(folder, f"in.{extension}"), None
        if extension == "mtx":
            scipy.io.mmwrite(path, data)
        else:
            table = as_table(data) if isinstance(data, np.ndarray) else data
            getattr(table, {"parquet": "to_parquet", "xlsx": "to_excel"}.get(extension, "to_csv"))(
                path, index=False
            )
            if needs_eps:
                eps = with_eps(table.select_dtypes("number").to_numpy(float))[1]
        return (File(extension, path.read_bytes(), eps),)


def run(words, file):
    """The table that was written, if any. Each side's time includes putting the input down."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"in.{file.extension}").write_bytes(file.content)
        words = [word.replace("{eps}", str(file.eps)) for word in words]
        subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
        return {path.name: path.read_bytes() for path in Path(folder).glob("out.*")}


def loaded(written):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in written.items():
            Path(folder, name).write_bytes(content)
            return LOADERS.get(name.removeprefix("out."), pd.read_csv)(Path(folder, name))
    return pd.DataFrame()


def same_rows(ours, theirs):
    """For methods that search, whose quality the library's rows compare."""
    return len(loaded(ours)) == len(loaded(theirs))


def same_clusters(*written):
    ours, theirs = (loaded(each)["cluster"].to_numpy() for each in written)
    return np.mean((ours < 0) != (theirs < 0)) < 1e-3 and adjusted_rand_score(ours, theirs) > 0.99


def same_values(column, *written):
    return np.allclose(*(loaded(each)[column] for each in written), atol=1e-5)


class Job(NamedTuple):
    name: str
    words: str  # The command, without its file
    script: str
    check: object = same_rows
    peer: str = "pandas and scikit-learn"
    writes: bool = True

    def drawing(self, script):
        words = f"{self.words} --plot plot.png"
        return self._replace(name=f"{self.name} --plot", words=words, script=self.script + script)

    def reporting(self):
        words, script = f"{self.words} --report page.html", self.script + scripts.PAGE
        return self._replace(name=f"{self.name} --report", words=words, script=script)


def row(job, data=inputs.blobs, n=SMALL, d=2, extension="csv", goal=1.5, kind=None):
    name, *options = job.words.split()
    output = "csv" if extension == "mtx" else extension
    words = [
        "-m",
        "shoal",
        name,
        f"in.{extension}",
        *options,
        *["-o", f"out.{output}"] * job.writes,
    ]
    parts = [scripts.READ[extension], scripts.FEATURES * (extension != "mtx"), job.script]
    peers = {
        job.peer: partial(run, ["-c", "\n".join([*parts, scripts.WRITE[output] * job.writes])])
    }
    prepare = partial(as_file, extension, "{eps}" in job.words)
    kind = kind or ("small" if n <= SMALL and d <= 40 else "unlike")
    title = f"shoal {job.name} on {extension}"
    return Row(title, data, n, d, goal, partial(run, words), peers, job.check, prepare, kind)


_DBSCAN = "cluster --eps {eps} --min-samples 10"
DBSCAN = Job("cluster, dbscan", _DBSCAN, scripts.DBSCAN, same_clusters)
LARGE_DBSCAN = DBSCAN._replace(script=scripts.PACKAGE_DBSCAN, peer="pandas and dbscan")
# No peer decides all by itself. HDBSCAN comes nearest, and is one of the methods that auto tries.
AUTO = Job("cluster", "cluster --scale none", scripts.HDBSCAN)
HDBSCAN = Job("cluster, hdbscan", "cluster --scale none --method hdbscan", scripts.HDBSCAN)
KMEANS = Job("cluster, kmeans", "cluster --scale none --method kmeans -k 8", scripts.KMEANS)
MIXTURE = Job("cluster, gmm", "cluster --scale none --method gmm -k 8", scripts.MIXTURE)
TREE = Job("tree", "tree --scale none -k 8", scripts.WARD, same_clusters, "pandas and SciPy")
EPS = Job("eps", "eps --scale none", scripts.K_DISTANCES, writes=False)
OUTLIERS = Job(
    "outliers", "outliers --scale none", scripts.OUTLIERS, partial(same_values, "outlier_score")
)
EVALUATE = Job(
    "evaluate",
    "evaluate --scale none --labels group",
    scripts.MEASURES,
    partial(same_values, "silhouette"),
)
MDS = Job("mds", "mds --scale none", scripts.MDS)
COCLUSTER = Job("cocluster", "cocluster -k 8 -l 8", scripts.COCLUSTER)
MARKETS = Job("markets", "markets", scripts.MARKETS)
INSPECT = Job("inspect", "inspect", scripts.INSPECT, peer="pandas", writes=False)

ROWS = [
    row(LARGE_DBSCAN, n=10**6, goal=3, kind="named"),
    row(DBSCAN, kind="named"),
    row(LARGE_DBSCAN, inputs.heavy_tails, 10**6, goal=3),
    row(LARGE_DBSCAN, with_text, 300_000),
    row(LARGE_DBSCAN, n=300_000, extension="csv.gz"),
    row(LARGE_DBSCAN, n=10**6, extension="parquet"),
    row(DBSCAN, n=30_000, extension="xlsx"),
    *(row(job) for job in (AUTO, HDBSCAN, KMEANS, MIXTURE, TREE, EPS, OUTLIERS)),
    *(row(DBSCAN, extension=each) for each in ("parquet", "xlsx")),
    row(DBSCAN, inputs.duplicates),
    row(DBSCAN, d=40),
    row(KMEANS, inputs.embeddings, d=768),
    row(KMEANS, n=100_000, d=40),
    row(INSPECT, with_text),
    row(INSPECT, with_text, 300_000),
    row(EVALUATE, with_groups),
    row(MDS, n=500, d=5),
    row(COCLUSTER, inputs.sparse_text, d=2000, extension="mtx"),
    *(row(MARKETS, search_log, n, 5) for n in (SMALL, 300_000)),
    *(row(job.drawing(scripts.SCATTER)) for job in (DBSCAN, OUTLIERS)),
    row(LARGE_DBSCAN.drawing(scripts.SCATTER), n=300_000),
    row(EPS.drawing(scripts.CURVE)),
    row(TREE.drawing(scripts.DENDROGRAM)),
    *(row(job.reporting()) for job in (DBSCAN, AUTO)),
]
if real.IS_PRESENT:
    ROWS += [row(AUTO, real.cardio, 1831, 21), row(KMEANS, real.housing, 20_640, 9)]
    ROWS.append(row(AUTO, real.earthquakes, 23_412))
