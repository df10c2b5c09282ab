"""The options of `shoal regions`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Option

from shoal.cli.input_options import Input, text_option


@dataclass(frozen=True)
class RegionSettings:
    value: Annotated[str, text_option("COLUMN", "What to look at. For correlation, two: A,B.")]
    interest: Annotated[
        Literal["high", "low", "purity", "variance", "correlation"] | None,
        Option(help="[default: high for numbers, purity for text, correlation for two columns]"),
    ] = None
    method: Annotated[
        Literal["mosaic", "clever"], Option(help="Merge cells, or first search for centers.")
    ] = "mosaic"
    beta: Annotated[
        float | None,
        text_option("POWER", "Above 1. Higher gives fewer and larger regions.  [default: 1.3]"),
    ] = None
    threshold: Annotated[
        float | None,
        text_option("LEVEL", "For high and low, in standard deviations.  [default: auto]"),
    ] = None
    alpha: Annotated[float, text_option("P", "The highest p-value to report. 1 is all.")] = 0.05
    permutations: Annotated[
        int, Option(min=0, max=10**6, metavar="N", help="Shuffles behind the p-values.")
    ] = 199

    def check(self, source: Input) -> None:
        unused = {
            "--weight": source.weight,
            "--truth": source.truth,
            "--distances": source.distances or source.metric == "precomputed",
        }
        for option, value in unused.items():
            if value:
                raise ValueError(f"shoal regions has no use for {option}. Drop it.")
        if source.p is not None and source.metric != "minkowski":
            raise ValueError("--p goes with --metric minkowski. Add that, or drop it.")
