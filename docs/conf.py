"""Sphinx's settings. `make docs` builds the site in build/site."""

import re
import sys
from importlib.metadata import version as installed_version
from pathlib import Path

DOCS = Path(__file__).parent
sys.path.append(str(DOCS / "reference"))

project = "shoal"
release = installed_version("shoal")
extensions = ["myst_parser", "sphinx.ext.autodoc", "docstrings"]

html_theme = "furo"
html_title = f"shoal {release}"
html_show_copyright = html_show_sourcelink = html_copy_source = False
myst_heading_anchors = 3
smartquotes = False  # It would turn the hyphens of an option into a dash.

default_role = "py:obj"
autodoc_default_options = {"members": True, "imported-members": True, "inherited-members": True}
autodoc_inherit_docstrings = False
autodoc_member_order = "groupwise"
autodoc_typehints = "none"
python_maximum_signature_line_length = 88
add_module_names = False
toc_object_entries_show_parents = "hide"


def open_with_readme(app, name, source):
    if name == "index":
        readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
        # Of the repository's files, only those in docs/ are on the site.
        readme = re.sub(r"\[([^]]*)\]\((?!docs/|https?:|#)[^)]*\)", r"\1", readme)
        source[0] = readme.replace("](docs/", "](") + "\n" + source[0]


def setup(app):
    app.connect("source-read", open_with_readme)
