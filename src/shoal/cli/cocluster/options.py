"""The options of `shoal cocluster`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

from shoal.cli.input_options import FILE_HELP, text_option


@dataclass(frozen=True)
class MatrixInput:
    """The file, and how its cells make a matrix."""

    file: Annotated[str, Argument(metavar="FILE", help=FILE_HELP)]
    rows: Annotated[
        str | None, text_option("COLUMN", "For a log: the column that names each line's row.")
    ] = None
    columns: Annotated[
        str | None,
        text_option(
            "A,B",
            "Use just these columns. With --rows: the column that names each line's column.",
        ),
    ] = None
    value: Annotated[
        str | None, text_option("COLUMN", "For a log: the cells.  [default: count the lines]")
    ] = None
    combine: Annotated[
        Literal["sum", "mean"] | None,
        Option(help="For a log's repeated pairs.  [default: sum, or mean with --absent missing]"),
    ] = None
    absent: Annotated[
        Literal["zero", "missing"] | None,
        Option(help="A cell with no value.  [default: missing in a wide table, else zero]"),
    ] = None
    ignore: Annotated[str | None, text_option("A,B", "Leave these columns out.")] = None
    scale: Annotated[
        Literal["auto", "none", "standard", "robust", "minmax"],
        Option(help="auto standardizes a wide table whose columns plainly differ in unit."),
    ] = "auto"
    truth: Annotated[str | None, text_option("COLUMN", "Known classes of the rows.")] = None


@dataclass(frozen=True)
class BlockSettings:
    k: Annotated[str, text_option("N", "How many row clusters, or auto.", "-k")] = "auto"
    l: Annotated[str, text_option("N", "How many column clusters, or auto.", "-l")] = "auto"  # noqa: E741
    loss: Annotated[
        Literal["auto", "squared", "absolute", "residue", "information"],
        Option(help="auto is information for sparse counts, and otherwise squared."),
    ] = "auto"
    init: Annotated[
        Literal["auto", "independent", "spectral", "joint"],
        Option(help="The start. auto goes by the loss and the matrix."),
    ] = "auto"
    refine: Annotated[
        bool, Option("--refine/--no-refine", help="Alternate between rows and columns.")
    ] = True
    starts: Annotated[int, Option(min=1, metavar="N", help="Keep the best of N starts.")] = 1
    bound: Annotated[
        bool | None,
        Option(
            "--bound/--no-bound",
            help="Prove how near the best possible the squared cost is.  [default: if it is quick]",
        ),
    ] = None

    def counts(self) -> tuple[int | Literal["auto"], int | Literal["auto"]]:
        return _as_count(self.k, "-k"), _as_count(self.l, "-l")


def _as_count(text: str, option: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal() or not int(text):
        raise ValueError(f'{option} must be a whole number from 1, or auto; got "{text}".')
    return int(text)
