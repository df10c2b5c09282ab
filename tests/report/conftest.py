import os
import shutil
from pathlib import Path

import pytest

from tests.cli.conftest import shoal  # noqa: F401


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("SHOAL_NEEDS_BROWSER") else pytest.skip)("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as found:
        yield found


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if it makes a request, opens a dialog or logs a fault."""
    faults, contexts = [], []

    def open_page(name, **options):
        address = Path(name).resolve().as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda each: each.url == address or faults.append(each.url))
        page.on("console", lambda each: each.type in ("log", "info") or faults.append(each.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        page.wait_for_selector("#picture[data-ready]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
