"""Install shoal in a clean environment outside the checkout, and run the main job there.

    python tools/check_install.py dist/*.whl
    UV_PYTHON=3.15 python tools/check_install.py "shoal @ git+file://$PWD"

The arguments are those of `uv pip install`.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
CLUSTER = "cluster points.csv -o groups.xlsx --plot plot.png --report page.html --save model.shoal"
LIBRARY = """
import numpy as np, shoal
X = np.loadtxt("points.csv", delimiter=",", skiprows=1)
model = shoal.DBSCAN(0.6).fit(X)
assert len(set(model.labels_)) > 4, "two spirals, a ring, a blob and noise"
shoal.save(model, "dbscan.shoal")
assert shoal.metrics.adjusted_rand_score(model.labels_, shoal.load("dbscan.shoal").predict(X)) == 1
"""


def install(environment, requirements):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--no-project", environment], check=True)
    subprocess.run([*uv, "pip", "install", "--python", environment, *requirements], check=True)


def files_in(package):
    files = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {str(path) for path in files if "__pycache__" not in path.parts}


def check_files(environment):
    (installed,) = environment.glob("lib/*/site-packages/shoal")
    differing = files_in(installed) ^ files_in(ROOT / "src/shoal")
    assert not differing, f"Either in src/ or installed, but not both: {sorted(differing)}"


def run_main_job(environment, folder):
    """Returns all that was printed, with a line for each use of Numba's cache."""
    variables = {**os.environ, "NUMBA_DEBUG_CACHE": "1"}
    variables.pop("PYTHONPATH", None)

    def run(program, *arguments):
        command = [environment / "bin" / program, *arguments]
        return subprocess.check_output(command, cwd=folder, env=variables, text=True)

    folder.mkdir()
    printed = run("python", ROOT / "examples/make_points.py", "points.csv")
    printed += run("shoal", *CLUSTER.split())
    printed += run("shoal", "assign", "model.shoal", "groups.xlsx", "-o", "assigned.csv")
    printed += run("python", "-c", LIBRARY)
    return printed


def check_outputs(folder):
    assert (folder / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "Bokeh" in (folder / "page.html").read_text(encoding="utf-8")
    with (folder / "assigned.csv").open() as file:
        _, *rows = csv.reader(file)
    fitted, assigned = [row[2] for row in rows], [row[-1] for row in rows]
    assert len(rows[0]) > 3, "No column was added"
    assert len(set(fitted)) > 1
    assert fitted == assigned, "The saved model puts the fitted rows in other groups"


def check_mistake(environment):
    command = [environment / "bin/shoal", "cluster", "--no-such-option"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr.startswith("Error: "), done.stderr


def main():
    with TemporaryDirectory() as name:
        environment, first, second = (Path(name, part) for part in ("venv", "first", "second"))
        install(environment, sys.argv[1:])
        check_files(environment)
        check_mistake(environment)
        assert "[cache] data saved" in run_main_job(environment, first)
        check_outputs(first)
        assert "[cache] data saved" not in run_main_job(environment, second), "It compiled again"
    print("The install is whole, runs the main job, and compiles it once.")


if __name__ == "__main__":
    main()
