"""The whole command, from a CSV file to a labeled one, against the script a user would write."""

import subprocess
import sys
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import inputs
from benchmarks.row import Row
from benchmarks.rows.dbscan import MIN_SAMPLES, with_eps
from shoal.metrics import adjusted_rand_score

SCRIPT = """
import sys
import numpy as np, pandas as pd
from {module} import DBSCAN
table, eps = pd.read_csv(sys.argv[1]), float(sys.argv[3])
X = np.ascontiguousarray(table, float)
table["cluster"] = {labels}
table.to_csv(sys.argv[2], index=False)
"""


def as_file(X):
    X, eps = with_eps(X.round(6))
    return pd.DataFrame(X, columns=["x", "y"]).to_csv(index=False).encode(), str(eps)


def labeled_by(words, text):
    """Each side's time includes a few milliseconds to put the file down and read it back."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.csv").write_bytes(text)
        subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
        return Path(folder, "out.csv").read_bytes()


def command(text, eps):
    options = f"--method dbscan --eps {eps} --min-samples {MIN_SAMPLES} -o out.csv"
    return labeled_by(["-m", "shoal", "cluster", "in.csv", *options.split()], text)


def package_script(text, eps):
    script = SCRIPT.format(module="dbscan", labels=f"DBSCAN(X, eps, {MIN_SAMPLES})[0]")
    return labeled_by(["-c", script, "in.csv", "out.csv", eps], text)


def sklearn_script(text, eps):
    labels = f"DBSCAN(eps, min_samples={MIN_SAMPLES}).fit_predict(X)"
    script = SCRIPT.format(module="sklearn.cluster", labels=labels)
    return labeled_by(["-c", script, "in.csv", "out.csv", eps], text)


def same_clusters(*files):
    ours, theirs = (pd.read_csv(BytesIO(file))["cluster"].to_numpy() for file in files)
    return np.mean((ours < 0) != (theirs < 0)) < 1e-3 and adjusted_rand_score(ours, theirs) > 0.99


def row(data, n, goal, peers, kind="named"):
    return Row("CSV to CSV", data, n, 2, goal, command, peers, same_clusters, as_file, kind)


ROWS = [
    row(inputs.blobs, 10**6, 3, {"pandas and dbscan": package_script}),
    row(inputs.heavy_tails, 10**6, 3, {"pandas and dbscan": package_script}, "unlike"),
    row(inputs.blobs, 3000, 1.5, {"pandas and scikit-learn": sklearn_script}),
]
