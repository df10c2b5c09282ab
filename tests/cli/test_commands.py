import subprocess
import sys
from pathlib import Path

import pytest

from shoal.cli.terminal import progress_bar
from shoal.engine.progress import report


def imports_of(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "shoal", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}


@pytest.mark.parametrize("arguments", ["--help", "cluster --help"])
def test_help_imports_nothing_heavy(arguments):
    imported = imports_of(arguments)
    assert "typer" in imported
    assert not imported & {"numba", "numpy", "polars", "matplotlib", "sklearn"}


def test_clustering_imports_no_scikit_learn(shoal):
    imported = imports_of("cluster blobs.csv --truth kind -o out.csv")
    assert "numba" in imported
    assert not imported & {"sklearn", "pandas", "matplotlib"}


def test_no_arguments_lists_the_commands(shoal):
    result = shoal()
    assert result.status == 0
    assert all(name in result.out for name in ("cluster", "eps", "compile"))


def test_eps_suggests_a_radius_that_separates_the_groups(shoal):
    facts = shoal("eps blobs.csv --min-samples 4 --plot curve.pdf --json").json
    assert facts["k_distance_percentiles"]["50"] < facts["eps"] < 12
    assert Path("curve.pdf").read_bytes().startswith(b"%PDF")


def test_compile_exercises_every_package_that_has_kernels(shoal, monkeypatch):
    root = Path(sys.modules["shoal"].__file__).parent
    warmups = (path for path in root.rglob("warmup.py") if "def exercise" in path.read_text())
    packages = sorted(".".join(path.parent.relative_to(root).parts) for path in warmups)
    exercised = []
    for package in packages:
        monkeypatch.setattr(
            f"shoal.{package}.warmup.exercise", lambda p=package: exercised.append(p)
        )
    assert shoal("compile").status == 0
    assert sorted(exercised) == packages


@pytest.mark.parametrize(
    ("is_terminal", "quiet", "shown"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, is_terminal, quiet, shown):
    monkeypatch.setattr("shoal.cli.terminal._SECONDS_BEFORE_PROGRESS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress_bar(quiet):
        report("Counting neighbors", 1, 2)
    assert ("Counting neighbors" in capsys.readouterr().err) == shown
