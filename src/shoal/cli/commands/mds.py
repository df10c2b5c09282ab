"""`shoal mds`: what map fits these distances?"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from shoal.cli.input_options import Dialect, Input
from shoal.cli.mds.options import MapSettings
from shoal.cli.options import Report, Run, TableOutput
from shoal.cli.terminal import progress_bar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def mds(
    *,
    settings: MapSettings,
    source: Input,
    out: TableOutput,
    shepard: Annotated[
        bool, Option("--shepard", help="Have --plot draw distances against the map's instead.")
    ] = False,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Place the rows of a table or a distance matrix on a map that keeps their distances."""
    if shepard and run.plot is None:
        raise ValueError("--shepard changes what --plot draws. Add --plot FILE.png.")
    from shoal.cli.mds.fit import fit_map
    from shoal.cli.mds.input import read_map_input
    from shoal.cli.mds.summary import describe_map, draw_map

    with progress_bar(run.quiet):
        given = read_map_input(source, dialect, run, out, settings, [report])
        found = fit_map(given, settings)

    def draw(ax: "Axes") -> None:
        from shoal.plot.shepard_diagram import shepard as draw_shepard

        if shepard:
            draw_shepard(found.result, ax=ax)
        else:
            draw_map(given, found, ax)

    summary = describe_map(given, settings, found)
    files = {}
    if report:
        from shoal.cli.pages.mds import mds_page

        files = mds_page(report, given, found, summary)
    given.job.finish(summary, draw, found.columns, files)
