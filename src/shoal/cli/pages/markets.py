"""The page of `shoal markets`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from shoal.cli.markets.fit import FoundMarkets
from shoal.cli.options import Run
from shoal.cli.outputs import Drawing
from shoal.cli.pages.matrix import matrix_picture
from shoal.cli.pages.parts import MOST_CARDS, MOST_KEYS, chart, report_file
from shoal.cli.pages.stability import rerun
from shoal.cli.summary import Summary
from shoal.engine.arrays import Indexes
from shoal.engine.files import Writer
from shoal.markets.graph import SIDES
from shoal.markets.model import MarketModel
from shoal.markets.search import find_markets
from shoal.plot.style import NOISE, PALETTE
from shoal.report.content import Card, Key, Listing, Picture, Section
from shoal.report.words import clipped, joined, number, percent
from shoal.tables.wording import counted, listed

_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "n_keywords": ("keywords", number),
    "n_pairs": ("pairs", number),
    "impressions": ("impressions", number),
    "clicks": ("clicks", number),
    "click_rate": ("click rate", "{:.1%}".format),
    "revenue": ("revenue", number),
    "isolation": ("isolation", percent),
    "concentration": ("concentration", lambda index: number(index, digits=2)),
}
_GUIDE = (
    "Largest first, each named by its leading keywords. Isolation is the share of the pairs "
    "touching a market that stay inside it. Concentration is near 0 if many advertisers share the "
    "market evenly, and 1 if one has it all."
)


def markets_page(
    path: str, run: Run, found: FoundMarkets, draw: Drawing, summary: Summary
) -> dict[str, Writer]:
    model, facts, graph = found.model, summary.facts, found.model.log.graph
    count, (n_advertisers, n_keywords) = model.n_markets, graph.shape
    inside = graph.blocks(model.labels, count).diagonal()[:-1].sum() / graph.n_pairs
    roles = [clipped(found.source.columns[role], 30) for role in ("advertiser", "keyword")]
    cards, guide = [_card(each) for each in facts["markets"][:MOST_CARDS]], _GUIDE
    lead = [_overview(facts, roles, inside)]
    figures = [(f"{count:,}", f"market{'s' * (count != 1)}")]
    figures += [(percent(inside), f"of {counted(graph.n_pairs, 'pair')} stay in a market")]
    figures += [(f"{facts['n_noise']:,}", "advertisers in no market")]

    def refit(kept: Indexes) -> Indexes:
        part = graph.among(kept, np.unique(graph.matrix[kept].indices))
        wanted = None if found.parameters["n_markets"] == "auto" else count
        return find_markets(part, wanted, np.random.default_rng(run.seed))[0]

    labels = model.advertiser_markets
    if count > 1 and (tested := rerun(refit, labels, run, graph.n_pairs // 3 + 1, "advertisers")):
        cards = [replace(card, verdict=tested.verdicts.get(at)) for at, card in enumerate(cards)]
        guide += tested.explanation
        lead.append(tested.in_brief)
        figures.append(tested.figure)
    text = (
        "Each dot is an advertiser and a keyword that it bids on, both sorted by market. Markets "
        "show as colored blocks, and gray dots are pairs outside them."
    )
    sections = [Section("Who bids on what", text, _picture(model, roles))]
    if count:
        text = "The darker the diagonal and the paler the rest, the more separate the markets."
        sections += [Section("The markets", guide, cards=cards)]
        sections += [chart(text, draw)] if count > 1 else []
    sections += _unplaced(model)
    both = f"{counted(n_advertisers, 'advertiser')} and {counted(n_keywords, 'keyword')}"
    finding = f"{both} form {counted(count, 'market')}"
    if count < 2:
        finding = f"No separate markets were found among {both}"
    return report_file(path, summary, finding, lead, figures, sections)


def _overview(facts: dict[str, Any], roles: list[str], inside: float) -> str:
    text = "A market is a set of advertisers and the keywords that they mostly bid on."
    if [role.lower() for role in roles] != ["advertiser", "keyword"]:
        text += f" Here {roles[0]} is the advertiser and {roles[1]} the keyword."
    if len(facts["markets"]) > 1:
        first = facts["markets"][0]
        text += (
            f" The largest has {counted(first['n_advertisers'], 'advertiser')}, and is led by "
            f"{joined(list(map(clipped, first['top_keywords'])))}."
        )
        if inside < 0.5:
            text += " Most pairs cross between markets, so these are leanings, not separate worlds."
    elif facts["parameters"]["n_markets"] == "auto":
        text += " In this log no such set stands apart from the rest. -k N divides it all the same."
    return text


def _card(market: dict[str, Any]) -> Card:
    figures = [
        (style(market[name]), heading)
        for name, (heading, style) in _FIGURES.items()
        if market[name] is not None
    ]
    return Card(
        f"Market {market['market']}",
        _color(market["market"]),
        ", ".join(map(clipped, market["top_keywords"])),
        counted(market["n_advertisers"], "advertiser"),
        lines=[f"Leading advertisers: {', '.join(map(clipped, market['top_advertisers']))}"],
        figures=figures,
    )


def _color(market: int) -> str:
    return PALETTE[market % len(PALETTE)]


def _picture(model: MarketModel, roles: list[str]) -> Picture:
    log, count = model.log, model.n_markets
    ends = [log.graph.ends(side).astype(np.intp) for side in SIDES]
    markets = [model.labels[side][ends[side]] for side in SIDES]
    amounts = {"bid": log.bids, "impressions": log.impressions, "clicks": log.clicks}

    def describe(shown: Indexes) -> Listing:
        columns = [
            list(map(clipped, log.names(side)[ends[side][shown]].tolist())) for side in SIDES
        ]
        columns += [
            [str(m) if m >= 0 else "none" for m in each[shown].tolist()] for each in markets
        ]
        names = [*roles, "advertiser's market", "keyword's market"]
        for name, values in amounts.items():
            if values is not None:
                names.append(name)
                columns.append(["" if x != x else f"{x:,.8g}" for x in values[shown].tolist()])
        return Listing(names, columns)

    keys = [Key(f"Market {market}", _color(market), market) for market in range(count)[:MOST_KEYS]]
    return matrix_picture(
        ends,
        model.labels,
        [np.arange(count)] * 2,
        [f"{role}, by market" for role in roles],
        np.where(markets[0] == markets[1], markets[0], -1),
        [*map(_color, range(count)), NOISE],
        [*keys, Key("Outside", NOISE, -1)],
        describe,
        "pair",
    )


def _unplaced(model: MarketModel) -> list[Section]:
    is_loner = (model.advertiser_markets < 0) & ~model.is_reseller
    kinds = {"Bidding across markets": model.is_reseller, "On no market's keywords": is_loner}
    cards = [
        Card(kind, NOISE, "", counted(len(names), "advertiser"), lines=[listed(names, 12)])
        for kind, flags in kinds.items()
        if (names := list(map(clipped, model.log.advertisers[flags].tolist())))
    ]
    return [Section("Advertisers in no market", cards=cards)] * bool(cards)
