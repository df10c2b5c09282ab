"""What a command leaves behind: tables, a picture, other files and the summary."""

import io
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from shoal.cli.options import Run
from shoal.cli.summary import Summary
from shoal.cli.terminal import printable
from shoal.engine.files import Writer, write_together
from shoal.tables.destinations import check_destinations
from shoal.tables.read import Sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.write import OutputTable, check_table_format

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Drawing = Callable[["Axes"], object]
_PICTURE_FORMATS = (".png", ".svg", ".pdf")


def deliver(
    run: Run,
    summary: Summary,
    draw: Drawing,
    tables: Mapping[str, tuple[OutputTable, Sheet]],
    files: Mapping[str, Writer],
) -> None:
    """Write the outputs, all or none, and then print the summary.

    Each table comes with the sheet whose style it follows.
    """
    writers = dict(files)
    for path, (table, like) in tables.items():
        if path != STANDARD_STREAM:
            writers[path] = partial(table.write, path=path, like=like)
    if (picture := run.plot) is not None:
        writers[picture] = partial(_save_picture, draw, path=picture)
        summary.add("Drew", picture, plot=picture)
    write_together(writers)
    if STANDARD_STREAM in tables:
        _print_table(*tables[STANDARD_STREAM])
    if run.json or not run.quiet:
        summary.show(sys.stderr if STANDARD_STREAM in tables else sys.stdout, as_json=run.json)


def check_outputs(source: str, table: str | None, picture: str | None, *others: str | None) -> None:
    if STANDARD_STREAM in others or "" in others:
        raise ValueError("Only -o can go to standard output. Give the other outputs file names.")
    if picture is not None and not picture.lower().endswith(_PICTURE_FORMATS):
        raise ValueError(f"Cannot draw {picture}. End the name in {', '.join(_PICTURE_FORMATS)}.")
    check_destinations([p for p in (table, picture, *others) if p and p != STANDARD_STREAM], source)
    if table is not None:
        check_table_format(table)


def describe_output(summary: Summary, path: str, table: OutputTable, like: Sheet) -> None:
    where = "standard output" if path == STANDARD_STREAM else path
    summary.add(
        "Wrote",
        f"{where}, adding {', '.join(table.new_names)}",
        *table.notes(path, like),
        output=path,
        new_columns=table.new_names,
        n_guarded=table.n_guarded(path),
    )


def _print_table(table: OutputTable, like: Sheet) -> None:
    buffer = io.BytesIO()
    table.write(buffer, STANDARD_STREAM, like)
    if sys.stdout.isatty():
        for line in buffer.getvalue().decode().splitlines():
            print("\t".join(map(printable, line.split("\t"))))
    else:
        sys.stdout.buffer.write(buffer.getbuffer())
    sys.stdout.flush()


def _save_picture(draw: Drawing, file: BinaryIO, path: str) -> None:
    from matplotlib.figure import Figure

    from shoal.plot.style import FIGURE_INCHES

    figure = Figure(FIGURE_INCHES, layout="constrained")
    draw(figure.add_subplot())
    with warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, which is warning enough.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=path[-3:].lower(), dpi=170, bbox_inches="tight")
