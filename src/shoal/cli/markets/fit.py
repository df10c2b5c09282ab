"""The work of `shoal markets`, apart from what is printed: read a log and fit its markets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import polars as pl

from shoal.engine.arrays import Indexes
from shoal.markets.fit import fit_markets
from shoal.markets.model import MarketModel
from shoal.storage.encode import Fitted
from shoal.storage.files import write_model
from shoal.tables.search_log import SearchLog


@dataclass(frozen=True)
class FoundMarkets:
    source: SearchLog
    parameters: Mapping[str, Any]  # Those of `shoal.Markets`
    model: MarketModel

    def row_markets(self) -> dict[str, Indexes]:
        """The markets of each usable row's advertiser and keyword."""
        found = {}
        for side, role in enumerate(["advertiser", "keyword"]):
            names = pl.Enum(self.model.log.names(side).tolist())
            codes = self.source.rows[role].cast(names).to_physical().to_numpy()
            found[f"{role}_market"] = self.model.labels[side][codes]
        return found

    def save(self, file: BinaryIO) -> None:
        """As the estimator, which is what `shoal.load` then gives."""
        state = {"_result": self.model, "_library": "polars"}
        write_model(Fitted("Markets", self.parameters, state), file)


def find(source: SearchLog, n_markets: int | None, seed: int, threads: int | None) -> FoundMarkets:
    count: int | Literal["auto"] = n_markets or "auto"
    roles = {role: role for role in source.columns}
    model = fit_markets(source.rows, count, **roles, random_state=seed, n_jobs=threads)
    return FoundMarkets(source, {"n_markets": count, "random_state": seed}, model)
