"""Reading a report, with a browser and without one."""

import base64
import gzip
import html
import json
import re
from pathlib import Path

PHONE = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
_PLOT = "Bokeh.index.roots[0]"


def text_of(name):
    markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", Path(name).read_text("utf-8"))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def points_of(name):
    """What the picture tells of each of its points, by column."""
    packed = re.search('id="packed"[^>]*>([^<]*)', Path(name).read_text("utf-8"))[1]
    contents = json.loads(gzip.decompress(base64.b64decode(packed)))
    return dict(zip(contents["names"], contents["columns"], strict=True))


def on_screen(page, x, y):
    page.locator("#picture").scroll_into_view_if_needed()
    return page.evaluate(
        f"""async ([x, y]) => {{
            await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
            const box = {_PLOT}.el.getBoundingClientRect(), frame = {_PLOT}.frame;
            return [box.left + frame.x_scale.compute(x), box.top + frame.y_scale.compute(y)];
        }}""",
        [x, y],
    )


def source(page, name, attribute="data"):
    return page.evaluate(f"{_PLOT}.model.document.get_model_by_name('{name}').{attribute}")


def first_point(page):
    return on_screen(page, source(page, "points", "data.x[0]"), source(page, "points", "data.y[0]"))


def tip(page):
    page.wait_for_selector("#tip")
    names, cells = (page.locator(f"#tip {tag}").all_text_contents() for tag in ("dt", "dd"))
    return dict(zip(names, cells, strict=True))


def wait_for_width(page, condition):
    """Until the width of the view, in the data's units, meets the condition."""
    span = f"{_PLOT}.model.x_range"
    page.wait_for_function(f"{span}.end - {span}.start {condition}")
    return page.evaluate(f"{span}.end - {span}.start")
