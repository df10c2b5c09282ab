"""A command's work on a table of points or distances: its options and its prepared rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.cli.input_options import Dialect, Input
from shoal.cli.labeling import Labeling, open_input
from shoal.cli.options import Run, TableOutput, given, spelled_out
from shoal.cli.summary import Summary, describe_input
from shoal.engine.arrays import Indexes
from shoal.tables.choose import Request
from shoal.tables.prepare import apply_recipe, prepare
from shoal.tables.prepared import Prepared
from shoal.tables.units import parse_length


@dataclass(frozen=True)
class Job(Labeling):
    data: Prepared
    source: Input
    dialect: Dialect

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
        return spelled_out(command, self.source.file, options)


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
    sheet = open_input(source.file, dialect, run, out, save, *files)
    if recipe is None:
        data = prepare(sheet, as_request(source, gives_distance))
    else:
        data = apply_recipe(sheet, recipe)
    if save is not None and data.metric == "precomputed":
        raise ValueError(
            "--save needs columns by which to place new rows, and distances have none."
        )
    return Job(run, out, sheet, data, source, dialect).checked()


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
