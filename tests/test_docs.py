"""The manual's Python examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(params=PAGES, ids=lambda page: page.name)
def page(request):
    return request.param


def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_examples(page, tmp_path, monkeypatch):
    """A page's examples share their names."""
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, names = page.read_text(encoding="utf-8"), {}
    for script, output in re.findall(r"^python (examples/\S+) (\S+)", text, re.MULTILINE):
        subprocess.run([sys.executable, ROOT / script, output], check=True)
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(example, page.name, "exec"), names)
    plt.close("all")
