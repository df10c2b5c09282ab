import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from shoal.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def shoal(capsys, tmp_path, monkeypatch):
    """Run the command in a folder that holds blobs.csv: two groups of 30 rows and a stray row."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    points = np.vstack([rng.random((30, 2)), rng.random((30, 2)) + 10, [50, 50]])
    rows = (f"{i:03},{x:.3f},{y:.3f},{'abc'[i // 30]}\n" for i, (x, y) in enumerate(points))
    Path("blobs.csv").write_text("id,x,y,kind\n" + "".join(rows))

    def run(*arguments):
        words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [str(a)])]
        return Outcome(main(words), *capsys.readouterr())

    return run
