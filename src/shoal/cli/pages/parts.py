"""What the pages of all commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from shoal.cli.outputs import Drawing
from shoal.cli.summary import Summary
from shoal.engine.files import Writer
from shoal.report.charts import as_chart
from shoal.report.content import Page, Section
from shoal.report.render import render
from shoal.tables.prepared import Prepared
from shoal.tables.source import STANDARD_STREAM

MOST_CARDS = 300
MOST_KEYS = 12
_ASSUMPTIONS = (
    "Read",
    "Used",
    "Left out",
    "Notes",
    "Matrix",
    "Sought",
    "Method",
    "Truth",
    "Cost",
    "Trial",
)


def chart(text: str, draw: Drawing, heading: str = "The method's own check") -> Section:
    return Section(heading, text, chart=as_chart(draw))


def rows_used(data: Prepared) -> tuple[str, str]:
    n_used, n_rows = len(data.points), len(data.table)
    return f"{n_used:,}", "rows, all used" if n_used == n_rows else f"of {n_rows:,} rows used"


def report_file(
    path: str,
    summary: Summary,
    finding: str,
    lead: Sequence[str],
    figures: Sequence[tuple[str, str]],
    sections: Sequence[Section],
) -> dict[str, Writer]:
    """The page, for writing with the other outputs. What was assumed comes from `summary`."""
    source = summary.facts["file"]
    page = Page(
        "standard input" if source == STANDARD_STREAM else Path(source).name,
        finding,
        [each for each in lead if each],
        figures,
        sections,
        [
            (heading, lines)
            for heading, lines in summary.sections
            if heading in _ASSUMPTIONS and lines
        ],
        summary.facts["command"],
    )
    summary.add("Report", path, report=path)
    html = render(page)

    def write(file: BinaryIO) -> None:
        file.write(html)

    return {path: write}
