"""`shoal regions`: where is this value high, low or pure?"""

from dataclasses import replace
from typing import Annotated

from shoal.cli.input_options import Dialect, Input, text_option
from shoal.cli.options import Report, Run, TableOutput
from shoal.cli.regions.options import RegionSettings
from shoal.cli.terminal import progress_bar


def regions(
    *,
    settings: RegionSettings,
    source: Input,
    out: TableOutput,
    geojson: Annotated[str | None, text_option("FILE", "Write the regions' outlines.")] = None,
    report: Report = None,
    run: Run,
    dialect: Dialect,
) -> None:
    """Find the areas in which a column of FILE is unusual. --plot draws the map."""
    settings.check(source)
    if geojson is None and out.output and out.output.lower().endswith(".geojson"):
        geojson, out = out.output, replace(out, output=None)
    from shoal.cli.regions.fit import find_regions
    from shoal.cli.regions.input import start_regions
    from shoal.cli.regions.summary import describe_regions, draw_regions, geojson_writer

    job, values = start_regions(source, dialect, run, out, settings, geojson, report)
    with progress_bar(run.quiet):
        found = find_regions(job, values, settings)
    summary = describe_regions(job, found)
    files = {geojson: geojson_writer(job, found, summary, geojson)} if geojson else {}
    if report:
        from shoal.cli.pages.regions import regions_page

        files |= regions_page(report, job, found, summary)
    job.finish(summary, lambda ax: draw_regions(job, found, ax), found.columns, files)
