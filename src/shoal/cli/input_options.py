"""The options that say which file to read, and how."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

FILE_HELP = (
    "CSV, TSV, Excel, Parquet, JSON Lines, ARFF, NumPy or Matrix Market, gzipped or not. "
    "- is standard input."
)
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def text_option(metavar: str, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help)


@dataclass(frozen=True)
class Input:
    """The file, and which of its columns count in what way."""

    file: Annotated[str, Argument(metavar="FILE", help=FILE_HELP)]
    columns: Annotated[str | None, text_option("A,B", "Use just these columns.")] = None
    ignore: Annotated[str | None, text_option("A,B", "Leave these columns out.")] = None
    metric: Annotated[
        str | None,
        text_option(
            "NAME",
            "euclidean, manhattan, chebyshev, minkowski, cosine, correlation, hamming, jaccard, "
            "gower (numbers and categories), geographic, haversine or another SciPy name.  "
            "[default: geographic for latitude and longitude, else euclidean]",
        ),
    ] = None
    p: Annotated[
        float | None, text_option("POWER", "The power of the minkowski metric.", "--p")
    ] = None
    scale: Annotated[
        Literal["auto", "none", "standard", "robust", "minmax"],
        Option(help="auto standardizes, unless you give a distance or the columns share a unit."),
    ] = "auto"
    weight: Annotated[str | None, text_option("COLUMN", "How many rows each row stands for.")] = (
        None
    )
    truth: Annotated[str | None, text_option("COLUMN", "Known classes, to compare with.")] = None
    distances: Annotated[bool, Option("--distances", help="The file is a distance matrix.")] = False

    def __post_init__(self) -> None:
        if self.p is not None and self.metric != "minkowski":
            raise ValueError("--p is the power of the minkowski metric. Add --metric minkowski.")


@dataclass(frozen=True)
class Dialect:
    """How the file is written, for when detection is wrong or cannot tell."""

    separator: Annotated[
        str | None, text_option("CHAR", "comma, semicolon, tab, space or any one character.")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="The decimal mark.")] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None
    encoding: Annotated[
        str | None, text_option("NAME", "Needed unless it is UTF-8, UTF-16 or Windows-1252.")
    ] = None
    sheet: Annotated[
        str | None,
        text_option("NAME", "A workbook's sheet or an .npz file's array, by name or from 1."),
    ] = None

    def as_keywords(self) -> dict[str, Any]:
        separator = self.separator and _SEPARATORS.get(self.separator.lower(), self.separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise ValueError(
                "--separator must be comma, semicolon, tab, space or one ASCII character other "
                f'than a quote; got "{self.separator}".'
            )
        return {
            "separator": separator,
            "decimal": self.decimal and {"point": ".", "comma": ","}[self.decimal],
            "has_header": self.header,
            "encoding": self.encoding,
            "sheet": self.sheet,
        }
