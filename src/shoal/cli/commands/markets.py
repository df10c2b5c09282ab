"""`shoal markets`: which advertisers and keywords form a market?"""

import shlex
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from shoal.cli.input_options import Dialect, text_option
from shoal.cli.options import Report, Run, TableOutput, given, spelled_out
from shoal.cli.terminal import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from shoal.cli.markets.fit import FoundMarkets
    from shoal.engine.files import Writer


@dataclass(frozen=True)
class LogColumns:
    """Each is found by its usual names if it is not given."""

    advertiser: Annotated[str | None, text_option("COLUMN", "Who bids.", "--advertiser")] = None
    keyword: Annotated[str | None, text_option("COLUMN", "What they bid on.", "--keyword")] = None
    bid: Annotated[str | None, text_option("COLUMN", "The price of a click.", "--bid")] = None
    impressions: Annotated[str | None, text_option("COLUMN", "Times shown.", "--impressions")] = (
        None
    )
    clicks: Annotated[str | None, text_option("COLUMN", "Times clicked.", "--clicks")] = None


def markets(
    *,
    log: Annotated[
        str, Argument(metavar="LOG", help="A table with an advertiser and a keyword in each row.")
    ],
    k: Annotated[
        int | None, Option("-k", min=1, metavar="N", help="How many markets.  [default: auto]")
    ] = None,
    columns: LogColumns,
    save: Annotated[
        str | None, text_option("MODEL", "Keep the model, for shoal suggest and shoal expand.")
    ] = None,
    out: TableOutput,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Find the advertisers and keywords in LOG that form markets."""
    from shoal.cli.labeling import Labeling, open_input
    from shoal.cli.summary import describe_table
    from shoal.tables.search_log import read_search_log

    sheet = open_input(log, dialect, run, out, save, report)
    source = read_search_log(sheet.table(), asdict(columns))
    labeling = Labeling(run, out, sheet, source).checked()

    from shoal.cli.markets.fit import find
    from shoal.cli.markets.summary import describe_markets

    with progress_bar(run.quiet):
        found = find(source, k, run.seed, run.threads)

    summary = describe_table(log, source.table)
    describe_markets(summary, found, [*sheet.notes, *source.table.notes, *source.notes])
    options = {**source.columns, **given(dialect), "k": k, "seed": run.seed or None}
    command = spelled_out("markets", log, options)
    summary.add("Repeat", command, command=command)
    if save is not None:
        example = found.model.log.advertisers[found.model.advertiser_markets.argmax()]
        summary.add("Saved", save, model=save)
        summary.add("Next", shlex.join(["shoal", "suggest", save, str(example)]))
    new_columns = found.row_markets() if out.output else None
    draw = partial(_draw, found)
    files: dict[str, Writer] = {save: found.save} if save else {}
    if report:
        from shoal.cli.pages.markets import markets_page

        files |= markets_page(report, run, found, draw, summary)
    labeling.finish(summary, draw, new_columns, files)


def _draw(found: "FoundMarkets", ax: "Axes") -> None:
    from shoal.plot.market_flows import market_flows

    model = found.model
    names = [top[0] for top in model.figures["top_keywords"]]
    market_flows(model.log.graph.blocks(model.labels, model.n_markets), names, ax)
