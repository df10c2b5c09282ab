"""The options of `shoal mds`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option


@dataclass(frozen=True)
class MapSettings:
    dimensions: Annotated[int, Option(min=1, max=1000, metavar="N", help="Of the map.")] = 2
    loss: Annotated[
        Literal["raw", "sammon", "ordinal", "classical"],
        Option(
            help="raw keeps all distances alike, sammon favors short ones, ordinal keeps only "
            "their order, and classical is quick and suits any number of rows."
        ),
    ] = "raw"
    similarities: Annotated[
        bool, Option("--similarities", help="The file is a matrix in which larger means closer.")
    ] = False
    maximum: Annotated[
        float | None,
        Option(
            metavar="S",
            help="The similarity that stands for distance zero.  [default: the diagonal's]",
        ),
    ] = None
    symmetrize: Annotated[
        bool, Option("--symmetrize", help="Average the two triangles of the matrix.")
    ] = False
    landmarks: Annotated[
        int | None,
        Option(
            min=2, metavar="N", help="Approximate --loss classical from N rows, in linear memory."
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.maximum is not None and not self.similarities:
            raise ValueError("--maximum is the greatest similarity. Add --similarities.")
        if self.landmarks is not None and self.loss != "classical":
            raise ValueError(
                f"--loss {self.loss} has no use for --landmarks. Add --loss classical."
            )
        if self.landmarks is not None and self.landmarks <= self.dimensions:
            raise ValueError("--landmarks must be more than --dimensions. Try 1000.")
