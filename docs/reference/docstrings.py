"""A Sphinx extension that lays out shoal's docstrings, each with all of its parameters.

The source describes a parameter once. If a function's own docstring does not, the description comes
from the estimator that it names, or else from the docstring of its public module. A parameter that
none of them describes fails the build.
"""

import inspect
import re
import sys

from sphinx.util import logging

import shoal

SECTION = re.compile(r"^(\w+)\n-{3,}\n", re.MULTILINE)
# Names, perhaps more on the same line, and the indented lines below.
ENTRY = re.compile(r"^((?:\w+, )*\w+)(?: : (.*))?$((?:\n {4}.*)*)", re.MULTILINE)


def sections_of(text):
    summary, *parts = SECTION.split(text)
    return summary, dict(zip(parts[::2], parts[1::2], strict=True))


def parameters_in(text):
    """The type and the description under each name."""
    entries = ENTRY.findall(sections_of(text)[1].get("Parameters", ""))
    entries = [entry for entry in entries if entry[2]]
    return {name: (kind, body) for names, kind, body in entries for name in names.split(", ")}


def describe_parameters(name, member, text):
    summary = sections_of(text)[0]
    estimators = [getattr(shoal, each) for each in re.findall(r"`shoal\.([A-Z]\w+)`", summary)]
    module, shared = sys.modules.get(".".join(name.split(".")[:2]), shoal), {}
    for source in shoal, module, *estimators:
        shared |= parameters_in(inspect.getdoc(source))
    own, names_by_entry = parameters_in(text), {}
    for parameter in inspect.signature(member).parameters.values():
        is_in_summary = re.search(rf"`{parameter.name}[`=(]", summary)
        entry = None if is_in_summary else shared.get(parameter.name)
        entry = own.get(parameter.name, entry)
        if entry:
            names_by_entry.setdefault(entry, []).append(parameter.name)
        elif not is_in_summary and parameter.name != "self":
            logging.getLogger(__name__).warning(f"{name} does not describe {parameter.name}")
    return "\n".join(term(", ".join(names), *entry) for entry, names in names_by_entry.items())


def term(names, kind, body):
    return f"``{names}``" + (f" : {kind}" if kind else "") + body


def lay_out(app, what, name, member, options, lines):
    text = "\n".join(lines)
    summary, sections = sections_of(text)
    if what == "module":
        sections = {}
    elif is_record(member):
        # A dataclass without a docstring is given its signature as one.
        summary = "" if summary.startswith(f"{member.__name__}(") else summary
    elif callable(member) and not is_of_result(name):
        described = describe_parameters(name, member, text)
        sections = {"Parameters": "", **sections} | {"Parameters": described}
    if "Attributes" in sections:
        attributes = sections["Attributes"]
        sections["Attributes"] = ENTRY.sub(
            lambda e: term(e[1], "", f"\n    {e[2]}{e[3]}"), attributes
        )
    parts = [f".. rubric:: {title}\n\n{body}" for title, body in sections.items() if body]
    lines[:] = "\n\n".join([summary, *parts, ""]).split("\n")


def is_of_result(name):
    """A result stands under its module's path, and its methods take what its estimator's do."""
    return name.split(".")[1] not in shoal.__all__


def is_record(member):
    return hasattr(member, "__dataclass_fields__") or hasattr(member, "_fields")


def show_signature(app, what, name, member, options, signature, returned):
    """Users never build a record, but they do need to find the one that a function returns."""
    if what == "class" and is_record(member):
        return "", None
    if what == "function" and is_record(kind := inspect.signature(member).return_annotation):
        return signature, f"~{kind.__module__}.{kind.__name__}"
    return None


def skip_member(app, what, name, member, skip, options):
    """Leave out scikit-learn's own methods, and those that only shoal calls."""
    if inspect.isroutine(member) and hasattr(member, "__name__"):
        is_ours = (getattr(member, "__module__", None) or "").startswith("shoal")
        return skip or not is_ours or not member.__doc__
    return skip


def setup(app):
    app.connect("autodoc-process-docstring", lay_out)
    app.connect("autodoc-process-signature", show_signature)
    app.connect("autodoc-skip-member", skip_member)
