"""Markets as a scikit-learn estimator, with frames for results."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer
from shoal.markets.evidence import SCORERS
from shoal.markets.fit import fit_markets
from shoal.markets.frames import Columns, as_frame, library_of, make_frame
from shoal.markets.model import MarketModel, Objective
from shoal.markets.ranking import Ranking
from shoal.markets.taxonomy import Taxonomy, build_taxonomy


class Markets(BaseEstimator):  # type: ignore[misc]
    """Find the advertisers and keywords that form markets, and what each should add.

    Parameters
    ----------
    n_markets : int or "auto"
        "auto" keeps as many markets as the evidence supports.
    random_state : int, RandomState or Generator, optional
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    The frames are of the log's own library.

    n_markets_ : the number of markets. They are numbered from the one with the most advertisers.
    advertisers_ : `advertiser` and `market`, which is -1 for resellers and loners.
    keywords_ : `keyword` and `market`, which is -1 for generic keywords and those that no
        market's advertiser bids on.
    markets_ : each market's size, top names, clicks, click rate, revenue, concentration and
        isolation.
    unplaced_ : the advertisers in no market, each with its `kind`, "reseller" or "loner".
    scorers_ : each scorer's weight, and its recall at 10 on a hidden fifth of the log.
    """

    def __init__(
        self,
        n_markets: int | Literal["auto"] = "auto",
        *,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_markets = n_markets
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        log: Any,
        y: object = None,
        *,
        advertiser: str = "advertiser",
        keyword: str = "keyword",
        bid: str | None = None,
        impressions: str | None = None,
        clicks: str | None = None,
    ) -> Self:
        """Find the markets.

        `log` is any frame, or a dict of columns, with a row for each bid. `advertiser` and
        `keyword` name its columns of names. `bid`, `impressions` and `clicks` name its columns of
        figures, if it has them. Repeated pairs are combined.
        """
        frame = as_frame(log)
        self._result = fit_markets(
            frame,
            self.n_markets,
            advertiser=advertiser,
            keyword=keyword,
            bid=bid,
            impressions=impressions,
            clicks=clicks,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._library = library_of(frame)
        return self

    def suggest(self, advertiser: object, n: int = 10, by: Objective = "relevance") -> Any:
        """Up to `n` keywords that `advertiser` does not bid on yet: `keyword`, `score` and
        `reason`.

        `by` sets the order. By "relevance", the score estimates the chance that this is its next
        keyword. By "clicks" or "revenue", that is multiplied by what the pair would be expected to
        bring in.
        """
        return self._ranked("keyword", self._model.suggest(advertiser, n, by))

    def expand(self, query: object, n: int = 10, by: Objective = "relevance") -> Any:
        """Broad match: up to `n` advertisers for `query`, as `advertiser`, `score` and `reason`.

        `by` sets the order, as in `suggest`. A known keyword gets advertisers that do not bid on it
        yet. A new phrase is matched through its words, and gets no rows if none of them is known.
        """
        return self._ranked("advertiser", self._model.expand(query, n, by))

    def taxonomy(self, max_depth: int = 2, min_size: int = 10) -> Taxonomy:
        """Split each market up to `max_depth` times, into branches of `min_size` advertisers or
        more. The result has the frames `branches`, `advertisers` and `keywords`."""
        limits = as_integer(max_depth, "max_depth", 0), as_integer(min_size, "min_size")
        model = self._model
        with threads(self.n_jobs):
            tables = build_taxonomy(model.log, model.labels, *limits, model.seed)
        return Taxonomy(*map(self._frame, (tables.branches, tables.advertisers, tables.keywords)))

    @property
    def n_markets_(self) -> int:
        return self._model.n_markets

    @property
    def advertisers_(self) -> Any:
        model = self._model
        return self._frame(
            {"advertiser": model.log.advertisers, "market": model.advertiser_markets}
        )

    @property
    def keywords_(self) -> Any:
        model = self._model
        return self._frame({"keyword": model.log.keywords, "market": model.keyword_markets})

    @property
    def markets_(self) -> Any:
        columns = dict(self._model.figures)
        for name in "top_advertisers", "top_keywords":
            columns[name] = [", ".join(map(str, names)) for names in columns[name]]
        return self._frame(columns)

    @property
    def unplaced_(self) -> Any:
        model = self._model
        unplaced = model.advertiser_markets < 0
        kinds = np.where(model.is_reseller[unplaced], "reseller", "loner")
        return self._frame({"advertiser": model.log.advertisers[unplaced], "kind": kinds})

    @property
    def scorers_(self) -> Any:
        names, model = [*SCORERS, "blend"], self._model
        columns: Columns = {"scorer": names}
        for task, blend in ("suggest", model.suggest_blend), ("expand", model.expand_blend):
            columns[f"{task}_weight"] = [blend.weights.get(name, 1.0) for name in names]
            columns[f"{task}_recall"] = [blend.recall.get(name, np.nan) for name in names]
        return self._frame(columns)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_result")

    @property
    def _model(self) -> MarketModel:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Markets is not fitted yet. Call fit with a log first.")
        return self._result

    def _ranked(self, noun: str, ranking: Ranking) -> Any:
        scores = np.array(ranking.scores)
        return self._frame({noun: ranking.names, "score": scores, "reason": ranking.reasons})

    def _frame(self, columns: Columns) -> Any:
        return make_frame(columns, self._library)
