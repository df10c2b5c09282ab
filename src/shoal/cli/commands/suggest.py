"""`shoal suggest`: which keywords should this advertiser add?"""

from typing import Annotated

from typer import Argument

from shoal.cli.markets.rankings import Request, place


def suggest(
    *,
    request: Request,
    advertiser: Annotated[str, Argument(metavar="ADVERTISER", help="Its name in the log.")],
) -> None:
    """List keywords that ADVERTISER does not bid on yet."""
    from shoal.cli.summary import Summary

    model, summary = request.open(), Summary()
    node = model.find_advertiser(advertiser)
    market, n_keywords = int(model.advertiser_markets[node]), int(model.log.graph.degrees[0][node])
    line = f"{advertiser}: {place(market, n_keywords, 'keyword')}"
    summary.add("For", line, advertiser=advertiser, market=market)
    request.answer(summary, "Suggest", "keyword", model.suggest(advertiser, request.n, request.by))
