"""`shoal expand`: which further advertisers suit this query?"""

from typing import Annotated

from typer import Argument

from shoal.cli.markets.rankings import Request, place


def expand(
    *,
    request: Request,
    query: Annotated[str, Argument(metavar="QUERY", help="A keyword, or any phrase, in quotes.")],
) -> None:
    """List further advertisers for a keyword, or advertisers for a new phrase."""
    from shoal.cli.summary import Summary

    model, summary = request.open(), Summary()
    ranking, node = model.expand(query, request.n, request.by), model.find_keyword(query)
    if node is None:
        how = "matched by its words" if ranking.names else "and none shares a word with it"
        summary.add("For", f"{query}: not a keyword, {how}", query=query, keyword=None, market=None)
    else:
        keyword, market = model.log.keywords.item(node), int(model.keyword_markets[node])
        line = f"{keyword}: {place(market, int(model.log.graph.degrees[1][node]), 'advertiser')}"
        summary.add("For", line, query=query, keyword=keyword, market=market)
    request.answer(summary, "Expand", "advertiser", ranking)
