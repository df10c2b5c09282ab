"""A page as one HTML file, with its scripts, styles and images inside it."""

import base64
import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files

from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined

from shoal.report.content import Page
from shoal.report.packing import Packed, pack

# Mail servers commonly stop at 10 MB.
MOST_BYTES = 9_000_000
_NUMBER = re.compile(r"[-+(]?[$€£]?[\d.,]*\d(e[-+]?\d+)?[ %)]*|")
# Control codes, halves of surrogate pairs, and the marks that reverse the text after them
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def render(page: Page) -> bytes:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: _UNPRINTABLE.sub(" ", value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["numbers"] = _are_numbers
    picture = next((each.picture for each in page.sections if each.picture), None)
    assets = files(__package__) / "assets"
    scripts = []
    if picture is not None:
        scripts = Resources("inline", components=["bokeh"], log_level="warn").js_raw
        scripts.append((assets / "picture.js").read_text("utf-8"))
    template, style = (
        environment.get_template("page.html"),
        (assets / "page.css").read_text("utf-8"),
    )

    def filled(packed: Packed) -> bytes:
        values = {"style": style, "scripts": scripts, "version": version("shoal")}
        return template.render(page=page, packed=packed, **values).encode()

    bare = filled(Packed("", 0))
    return bare if picture is None else filled(pack(picture, MOST_BYTES - len(bare)))


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))
