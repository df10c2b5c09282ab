"""The steps that commands share: check the paths, read, prepare, write, summarize."""

import io
import shlex
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from shoal.cli.options import Dialect, Input, Run, TableOutput, flag, given
from shoal.cli.summary import Summary, describe_input
from shoal.cli.terminal import printable
from shoal.engine.arrays import Indexes
from shoal.tables.destinations import Writer, check_destinations, write_together
from shoal.tables.prepare import Prepared, Request, apply_recipe, prepare
from shoal.tables.read import Sheet, read_sheet
from shoal.tables.source import STANDARD_STREAM
from shoal.tables.units import parse_length
from shoal.tables.write import NewColumn, OutputTable, check_table_format, with_new_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Drawing = Callable[["Axes"], object]
_PICTURE_FORMATS = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Job:
    source: Input
    dialect: Dialect
    run: Run
    out: TableOutput
    sheet: Sheet
    data: Prepared

    @property
    def metric(self) -> dict[str, Any]:
        """The keywords with which the library's functions measure distances."""
        power = {} if self.source.p is None else {"metric_params": {"p": self.source.p}}
        return {"metric": self.data.metric, **power}

    @property
    def measure(self) -> dict[str, Any]:
        return {**self.metric, "n_jobs": self.run.threads}

    @property
    def search(self) -> dict[str, Any]:
        return {**self.measure, "sample_weight": self.data.weights}

    @property
    def keywords(self) -> dict[str, Any]:
        """`measure` for `shoal.metrics`, where a metric's parameters are keywords too."""
        measure = self.measure
        return {**measure.pop("metric_params", {}), **measure}

    def sample(self, most: int) -> Indexes:
        """All the usable rows, or a seeded choice of them, in order."""
        size = len(self.data.points)
        if size <= most:
            return np.arange(size)
        return np.sort(np.random.default_rng(self.run.seed).choice(size, most, replace=False))

    @property
    def axis_unit(self) -> str:
        scale = self.data.scaling.name
        return self.unit if scale == "none" else f"on the {scale} scale"

    @property
    def unit(self) -> str:
        return "km" if self.data.metric == "geographic" else ""

    def length(self, text: str, option: str) -> float:
        """A distance that the user typed, in the units of the metric."""
        length, has_unit = parse_length(text, option)
        if has_unit and not self.unit:
            raise ValueError(
                f"{option} {text} has a unit, which needs latitude and longitude in degrees. Give "
                "a bare number, or --metric geographic --columns LATITUDE,LONGITUDE."
            )
        if self.unit and not has_unit and self.source.metric is None:
            raise ValueError(
                f"{option} {text} needs a unit, since the rows are places: {text}km, {text}m or "
                f"{text}mi. For a distance in degrees, add --metric euclidean."
            )
        return length

    def summary(self) -> Summary:
        return describe_input(self.source.file, self.data, [*self.sheet.notes, *self.data.notes])

    def command_line(self, command: str, settings: Mapping[str, object]) -> str:
        """A command on the same input, with every choice that was made spelled out."""
        options = given(self.source)
        del options["file"]
        if self.data.metric == "precomputed":
            options["distances"] = True
        else:
            options |= {"metric": self.data.metric, "scale": self.data.scaling.name}
        options |= {**given(self.dialect), **settings}
        if self.run.seed:
            options["seed"] = self.run.seed
        words = ["shoal", command, self.source.file]
        for name, value in options.items():
            is_switch = isinstance(value, bool)
            words += (
                [flag(name if value else f"no_{name}")] if is_switch else [flag(name), str(value)]
            )
        return shlex.join(words)

    def finish(
        self,
        summary: Summary,
        draw: Drawing,
        new_columns: Mapping[str, NewColumn] | None = None,
        files: Mapping[str, Writer] | None = None,
    ) -> None:
        """Write the outputs that were asked for, all or none, and then print the summary."""
        writers = dict(files or {})
        path, table = self.out.output, None
        if path is not None:
            table = with_new_columns(
                self.data.table, self.data.usable, new_columns or {}, self.out.verbatim
            )
            _describe_output(summary, path, table, self.sheet)
            if path != STANDARD_STREAM:
                writers[path] = lambda file: table.write(file, path, self.sheet)
        if (picture := self.run.plot) is not None:
            writers[picture] = lambda file: _save_picture(draw, file, picture)
            summary.add("Drew", picture, plot=picture)
        write_together(writers)

        if table is not None and path == STANDARD_STREAM:
            _print_table(table, self.sheet)
        stream = sys.stderr if path == STANDARD_STREAM else sys.stdout
        if self.run.json or not self.run.quiet:
            summary.show(stream, as_json=self.run.json)


def start(
    source: Input,
    dialect: Dialect,
    run: Run,
    out: TableOutput | None = None,
    *,
    gives_distance: bool = False,
    recipe: Mapping[str, Any] | None = None,
    save: str | None = None,
    files: Sequence[str | None] = (),
) -> Job:
    """Check the paths, then read and prepare the file: by `recipe`, or else as `source` asks.

    `files` are the command's further outputs.
    """
    out = out or TableOutput()
    if source.p is not None and source.metric != "minkowski":
        raise ValueError("--p is the power of the minkowski metric. Add --metric minkowski.")
    _check_outputs(source.file, out.output, run.plot, save, *files)
    sheet = read_sheet(source.file, **dialect.as_keywords())
    if recipe is None:
        data = prepare(sheet, as_request(source, gives_distance))
    else:
        data = apply_recipe(sheet, recipe)
    if save is not None and data.metric == "precomputed":
        raise ValueError(
            "--save needs columns by which to place new rows, and distances have none."
        )
    if out.output is not None:
        with_new_columns(data.table, data.usable, {}).check_fit(out.output, sheet)
    return Job(source, dialect, run, out, sheet, data)


def as_request(source: Input, gives_distance: bool = False) -> Request:
    return Request(
        columns=source.columns,
        ignore=source.ignore,
        metric=source.metric,
        scale=source.scale,
        weight=source.weight,
        truth=source.truth,
        distances=source.distances,
        gives_distance=gives_distance,
    )


def _check_outputs(
    source: str, table: str | None, picture: str | None, *others: str | None
) -> None:
    if STANDARD_STREAM in others or "" in others:
        raise ValueError("Only -o can go to standard output. Give the other outputs file names.")
    if picture is not None and not picture.lower().endswith(_PICTURE_FORMATS):
        raise ValueError(f"Cannot draw {picture}. End the name in {', '.join(_PICTURE_FORMATS)}.")
    check_destinations([p for p in (table, picture, *others) if p and p != STANDARD_STREAM], source)
    if table is not None:
        check_table_format(table)


def _describe_output(summary: Summary, path: str, table: OutputTable, like: Sheet) -> None:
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
