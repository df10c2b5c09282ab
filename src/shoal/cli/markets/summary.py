"""What `shoal markets` says about the markets it found."""

import math
from typing import Any

import numpy as np

from shoal.cli.markets.fit import FoundMarkets
from shoal.cli.summary import Summary, aligned
from shoal.cli.terminal import printable
from shoal.markets.model import MarketModel
from shoal.tables.wording import counted, listed

_MOST_MARKETS_SHOWN = 15
_FIGURES = {
    "market": ("market", "d"),
    "n_advertisers": ("advertisers", ",d"),
    "n_keywords": ("keywords", ",d"),
    "clicks": ("clicks", ",.0f"),
    "click_rate": ("rate", ".1%"),
    "revenue": ("revenue", ",.0f"),
    "isolation": ("isolation", ".0%"),
}


def describe_markets(summary: Summary, found: FoundMarkets, notes: list[str]) -> None:
    source, model, log = found.source, found.model, found.model.log
    roles = (role if role == name else f"{name} as {role}" for role, name in source.columns.items())
    summary.add(
        "Used",
        ", ".join(roles),
        f"{counted(len(log.advertisers), 'advertiser')} and "
        f"{counted(len(log.keywords), 'keyword')} in {counted(log.graph.n_pairs, 'pair')}",
        columns=source.columns,
        n_used=len(source.rows),
        n_unassigned=len(source.table) - len(source.rows),
        n_advertisers=len(log.advertisers),
        n_keywords=len(log.keywords),
        n_pairs=log.graph.n_pairs,
        method="markets",
        parameters=dict(found.parameters),
    )
    if model.n_markets < 2 and found.parameters["n_markets"] == "auto":
        notes = [*notes, "The log shows no separate markets. -k N divides it all the same."]
    summary.add("Notes", *notes, notes=notes)
    markets = [
        {name: _as_fact(column[market]) for name, column in model.figures.items()}
        for market in range(model.n_markets)
    ]
    summary.add(
        "Found",
        counted(model.n_markets, "market"),
        *_market_table(markets),
        n_clusters=model.n_markets,
        n_markets=model.n_markets,
        markets=markets,
    )
    _describe_unplaced(summary, model)
    _describe_trial(summary, model)


def _as_fact(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _market_table(markets: list[dict[str, Any]]) -> list[str]:
    if not markets:
        return []
    shown = markets[:_MOST_MARKETS_SHOWN]
    columns = [
        [heading, *("" if each[name] is None else format(each[name], style) for each in shown)]
        for name, (heading, style) in _FIGURES.items()
        if any(each[name] is not None for each in shown)
    ]
    tops = [
        ", ".join(printable(str(name))[:40] for name in each["top_keywords"][:2]) for each in shown
    ]
    lines = [f"{a}  {b}" for a, b in zip(aligned(columns), ["top keywords", *tops], strict=True)]
    if rest := len(markets) - len(shown):
        lines.append(f"and {rest:,} more. --json lists them all.")
    return lines


def _describe_unplaced(summary: Summary, model: MarketModel) -> None:
    unplaced, names = model.advertiser_markets < 0, model.log.advertisers
    groups = {"reseller": names[model.is_reseller], "loner": names[unplaced & ~model.is_reseller]}
    lines = [
        f"{counted(len(group), noun)}: {listed(group.tolist(), 3)}"
        for noun, group in groups.items()
        if len(group)
    ]
    if n_keywords := int(np.count_nonzero(model.keyword_markets < 0)):
        lines.append(counted(n_keywords, "keyword"))
    summary.add(
        "No market",
        *lines,
        n_noise=int(unplaced.sum()),
        n_resellers=len(groups["reseller"]),
        n_loners=len(groups["loner"]),
        n_unplaced_keywords=n_keywords,
    )


def _describe_trial(summary: Summary, model: MarketModel) -> None:
    blends = {"suggest": model.suggest_blend, "expand": model.expand_blend}
    lines = [
        f"{task} finds {blend.recall['blend']:.1%} of hidden pairs in its top ten, and "
        f"popularity alone {blend.recall['popularity']:.1%}"
        for task, blend in blends.items()
        if blend.recall
    ]
    summary.add("Trial", *lines, scorers={task: each._asdict() for task, each in blends.items()})
