"""Options, declared once, in groups that commands share."""

import functools
import inspect
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any

from typer import Option

from shoal.cli.input_options import text_option

DEFAULT_MIN_SAMPLES = 5

Quiet = Annotated[bool, Option("--quiet", help="Print no summary and no progress.")]
MinSamples = Annotated[
    int | None,
    Option(
        min=1,
        metavar="N",
        help="How many rows, a row itself included, make a dense spot.  [default: 5 for dbscan]",
    ),
]
Count = Annotated[
    int | None, Option("-k", min=1, metavar="N", help="How many clusters.  [default: auto]")
]
Height = Annotated[str | None, text_option("DISTANCE", "Cut the tree at this height instead.")]
Save = Annotated[str | None, text_option("MODEL", "Keep the model, for shoal assign.")]
Diagnostic = Annotated[
    bool, Option("--diagnostic", help="Have --plot draw the method's own picture instead.")
]


def _html_name(path: str | None) -> str | None:
    if path is not None and not path.lower().endswith((".html", ".htm")):
        raise ValueError(f'--report writes a web page. End its name in .html; got "{path}".')
    return path


Report = Annotated[
    str | None,
    Option(metavar="FILE.html", help="Write a page to hand on.", callback=_html_name),
]


@dataclass(frozen=True)
class Settings:
    """The methods' parameters. None means not given."""

    k: Count = None
    height: Height = None
    eps: Annotated[
        str | None,
        text_option(
            "RADIUS", "For dbscan and optics. For places, add a unit: 50km, 2mi.  [default: auto]"
        ),
    ] = None
    min_samples: MinSamples = None
    min_cluster_size: Annotated[
        int | None,
        Option(min=2, metavar="N", help="For hdbscan and optics.  [default: 2% of the rows]"),
    ] = None
    bandwidth: Annotated[str | None, text_option("DISTANCE", "For denclue.  [default: auto]")] = (
        None
    )
    cell_size: Annotated[str | None, text_option("DISTANCE", "For grid.  [default: auto]")] = None


@dataclass(frozen=True)
class TableOutput:
    output: Annotated[
        str | None,
        text_option(
            "FILE", "Write the rows with their labels. - is standard output.", "-o", "--output"
        ),
    ] = None
    verbatim: Annotated[
        bool, Option("--verbatim", help="Put no apostrophe before cells that look like formulas.")
    ] = False


@dataclass(frozen=True)
class Run:
    """How any command runs and reports."""

    plot: Annotated[str | None, text_option("FILE", "Draw a picture: .png, .svg or .pdf.")] = None
    json: Annotated[bool, Option("--json", help="Print the summary as one JSON object.")] = False
    quiet: Quiet = False
    seed: Annotated[int, Option(min=0, metavar="N", help="For methods with a random step.")] = 0
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="Use at most N cores.  [default: all]")
    ] = None

    def __post_init__(self) -> None:
        # polars sizes its pool once, on import, which commands put off until they have a Run.
        if self.threads is not None and "polars" not in sys.modules:
            os.environ["POLARS_MAX_THREADS"] = str(self.threads)


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter of `command` as one option per field."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    parameters = [
        each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for each in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [own]
        )
    ]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def flag(field_name: str) -> str:
    return f"-{field_name}" if field_name in ("k", "l") else f"--{field_name.replace('_', '-')}"


def spelled_out(command: str, file: str, options: Mapping[str, object]) -> str:
    """The command line with these options. None leaves an option out."""
    words = ["shoal", command, file]
    for name, value in options.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif value is not None:
            words += [flag(name), str(value)]
    return shlex.join(words)


def given(group: Any) -> dict[str, Any]:
    """The fields of an option group that differ from their defaults."""
    values = {each: getattr(group, each.name) for each in fields(group)}
    return {each.name: value for each, value in values.items() if value != each.default}
