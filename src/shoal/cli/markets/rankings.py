"""What `shoal suggest` and `shoal expand` share. Neither imports scikit-learn."""

import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from shoal.cli.summary import Summary
    from shoal.markets.model import MarketModel
    from shoal.markets.ranking import Ranking


@dataclass(frozen=True)
class Request:
    model: Annotated[str, Argument(metavar="MODEL", help="A file from shoal markets --save.")]
    n: Annotated[int, Option("-n", min=1, metavar="N", help="How many to list.")] = 10
    by: Annotated[
        Literal["relevance", "clicks", "revenue"],
        Option(help="Rank by relevance, or by expected clicks or revenue."),
    ] = "relevance"
    json: Annotated[bool, Option("--json", help="Print the answer as one JSON object.")] = False

    def open(self) -> "MarketModel":
        from shoal.markets.model import MarketModel
        from shoal.storage.files import load_result

        try:
            model = load_result(self.model)
        except OSError as error:
            raise ValueError(
                f"Cannot read {self.model}: {error.strerror}. Make a model with "
                "shoal markets LOG --save MODEL."
            ) from None
        if not isinstance(model, MarketModel):
            raise ValueError(
                f"{self.model} holds no markets. Make a model with shoal markets LOG --save MODEL."
            )
        return model

    def answer(self, summary: "Summary", heading: str, noun: str, ranking: "Ranking") -> None:
        from shoal.cli.summary import aligned
        from shoal.cli.terminal import printable

        names = [noun, *(printable(str(name)) for name in ranking.names)]
        scores = [self.by, *(f"{score:#.3g}".rstrip(".") for score in ranking.scores)]
        rows = zip(aligned([names, scores], 1), ["reason", *ranking.reasons], strict=True)
        summary.add(
            heading,
            *(["  ".join(row) for row in rows] if ranking.names else [f"no {noun}"]),
            by=self.by,
            results=[
                {noun: name, "score": score, "reason": reason}
                for name, score, reason in zip(*ranking, strict=True)
            ],
        )
        summary.show(sys.stdout, as_json=self.json)


def place(market: int, n_links: int, noun: str) -> str:
    from shoal.tables.wording import counted

    return f"{'no market' if market < 0 else f'market {market}'}, {counted(n_links, noun)}"
