import subprocess
import sys
from pathlib import Path

import pytest

from shoal.tables.read import read_sheet
from shoal.tables.write import OutputTable

CLUSTER = "cluster --method dbscan --eps 2"
# A limit on file size makes writes fail partway, as a full disk does.
FULL_DISK = """
import resource, sys
import numpy as np
from shoal.engine.files import write_together
from shoal.tables.read import read_sheet
from shoal.tables.write import with_new_columns

sheet = read_sheet("numbers.csv")
table = with_new_columns(sheet.table(), np.ones(len(sheet.table()), bool), {})
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for path in sys.argv[1:]:
    try:
        write_together({path: lambda file: table.write(file, path, sheet)})
    except ValueError as error:
        print(error)
"""


@pytest.mark.parametrize("path", ["a.xlsx", "a.parquet", "a.jsonl", "a.arff", "a.npy"])
def test_an_output_is_an_input_with_the_same_result(shoal, path):
    first = shoal(CLUSTER, "blobs.csv --json -o", path).json
    second = shoal(CLUSTER, path, "--json --columns x,y --truth cluster").json
    assert (second["clusters"], second["adjusted_rand_index"]) == (first["clusters"], 1)
    assert read_sheet(path).table().cells("id")[7] == "007"


def test_the_repeat_command_names_the_sheet(shoal):
    shoal(CLUSTER, "blobs.csv -o a.xlsx")
    assert "--sheet Sheet1" in shoal(CLUSTER, "a.xlsx --sheet Sheet1 --json").json["command"]


def test_only_delimited_output_gets_apostrophes(shoal):
    Path("a.csv").write_text("x,t\n1,=1+1\n2,b\n")
    counts = [shoal(CLUSTER, "a.csv --json -o", p).json["n_guarded"] for p in ("b.csv", "b.xlsx")]
    assert counts == [1, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_spoils_no_earlier_output(tmp_path):
    (tmp_path / "numbers.csv").write_text("x\n" + "".join(f"{i**0.5}\n" for i in range(9000)))
    paths = [
        f"a.{end}" for end in ("csv", "csv.gz", "xlsx", "parquet", "jsonl", "arff", "npy", "mtx")
    ]
    for path in paths:
        (tmp_path / path).write_text("earlier")
    command = [sys.executable, "-B", "-c", FULL_DISK, *paths]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert [line.split(":")[0] for line in done.stdout.splitlines()] == [
        f"Cannot write {path}" for path in paths
    ]
    assert done.stderr == ""
    assert {each.name: each.read_text() for each in tmp_path.glob("[!n]*")} == dict.fromkeys(
        paths, "earlier"
    )


def test_ctrl_c_spoils_no_earlier_output(shoal, monkeypatch):
    def interrupted(self, file, path, like):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(OutputTable, "write", interrupted)
    Path("a.xlsx").write_text("earlier")
    assert shoal(CLUSTER, "blobs.csv -o a.xlsx").status == 130
    assert sorted(each.name for each in Path().iterdir()) == ["a.xlsx", "blobs.csv"]
    assert Path("a.xlsx").read_text() == "earlier"
