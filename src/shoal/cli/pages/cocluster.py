"""The page of `shoal cocluster`."""

from dataclasses import replace
from typing import Any

import numpy as np

from shoal.cli.cocluster.fit import FoundBlocks
from shoal.cli.cocluster.options import BlockSettings
from shoal.cli.options import Run
from shoal.cli.pages.heat import heat_map
from shoal.cli.pages.parts import MOST_CARDS, chart, report_file
from shoal.cli.pages.stability import rerun
from shoal.cli.summary import Summary
from shoal.cocluster.fit import fit_coclustering
from shoal.cocluster.lines import Partition
from shoal.cocluster.matrix import as_matrix
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.files import Writer
from shoal.plot.heat_map import pooled_means
from shoal.plot.style import PALETTE
from shoal.report.content import Card, Listing, Section, Spread, Trait
from shoal.report.words import clipped, in_a_sentence, joined, number, percent
from shoal.tables.wording import counted

_N_TRAITS = 4
_LEAST_STRENGTH = 0.05  # As a share of the strongest trait's
_MOST_PROFILE_CELLS = 10**7


def cocluster_page(
    path: str, found: FoundBlocks, settings: BlockSettings, run: Run, summary: Summary
) -> dict[str, Writer]:
    cross, result, values = found.source.cross, found.result, found.source.values
    nouns = ("row", "column")
    if cross.layout == "long":
        nouns = clipped(cross.columns[0]), clipped(cross.columns[1])
    (n_rows, n_columns), (k, l) = values.shape, result.block_values.shape  # noqa: E741
    gain = 1 - result.cost / found.cost_of_one_block if found.cost_of_one_block else 0
    what = "information" if result.loss == "information" else "variation"
    cards = _row_cards(found, nouns[0])
    largest = next(iter(cards.values()))
    lead = [f"The blocks capture {percent(max(gain, 0))} of the {what} in the matrix."]
    if cross.layout == "long":
        lead[0] = f"Each row is one {nouns[0]}, and each column one {nouns[1]}. {lead[0]}"
    if largest.heading:
        lead[0] += f" The largest row cluster is {in_a_sentence(largest.heading)}."
    figures = [(f"{k:,}", "row clusters"), (f"{l:,}", "column clusters")]
    figures += [(percent(max(gain, 0)), f"of the {what} captured")]
    guide = "Largest first. The bars compare a cluster with all other rows, which are gray."

    def refit(kept: Indexes) -> Any:
        options: dict[str, Any] = {"loss": result.loss, "init": settings.init}
        options |= {"refine": settings.refine, "n_init": settings.starts, "random_state": run.seed}
        return fit_coclustering(values[kept], k, l, **options).row_labels

    if k > 1 and (tested := rerun(refit, result.row_labels, run, values.size // 10 + 1)):
        cards = {c: replace(card, verdict=tested.verdicts[c]) for c, card in cards.items()}
        guide += tested.explanation
        lead.append(tested.in_brief)
        figures.append(tested.figure)
    sections = [
        heat_map(found, nouns),
        Section("The row clusters", guide, cards=list(cards.values())),
        Section("The column clusters", "Largest first.", listing=_column_clusters(found)),
        chart(
            "The whole matrix, smoothed. A good result shows blocks that are even inside and "
            "unlike their neighbors.",
            found.draw,
        ),
    ]
    shape = f"{counted(n_rows, 'row')} and {counted(n_columns, 'column')}"
    finding = f"The {counted(n_rows, 'row')} fall into {counted(k, 'cluster')}"
    finding += f", and the {counted(n_columns, 'column')} into {l:,}"
    if k * l == 1:
        finding = f"No blocks were found in the {shape}"
    return report_file(path, summary, finding, lead, figures, sections)


def _largest(partition: Partition, most: int) -> list[int]:
    sizes = partition.sizes()
    return [c for c in np.argsort(-sizes, kind="stable")[:most].tolist() if sizes[c]]


def _row_cards(found: FoundBlocks, noun: str) -> dict[int, Card]:
    source, partition = found.source, found.result.partition(0)
    sizes, width = partition.sizes(), source.values.shape[1]
    clusters = _largest(partition, min(MOST_CARDS, max(1, _MOST_PROFILE_CELLS // width)))
    matrices = [as_matrix(source.values)]
    matrices.append(matrices[0] if source.scale == "none" else as_matrix(source.cross.values))
    columns, cards = Partition(np.arange(width), width), {}
    for at, cluster in enumerate(clusters):
        sides = Partition((partition.labels != cluster).astype(np.intp), 2)
        scaled, typed = (pooled_means(matrix, [sides, columns]) for matrix in matrices)
        traits = _traits(found, scaled, typed) if len(np.flatnonzero(sizes)) > 1 else []
        leading = [each.column for each in traits if each.phrase == traits[0].phrase][:3]
        names = ", ".join(map(clipped, found.leaders[0][cluster]))
        cards[cluster] = Card(
            f"Row cluster {cluster}",
            PALETTE[at % len(PALETTE)],
            f"{traits[0].phrase.capitalize()} in {joined(leading)}" if traits else "",
            f"{counted(sizes[cluster], 'row')} · {percent(sizes[cluster] / sizes.sum())}",
            lines=[f"Largest members ({noun}): {names}"],
            traits=traits,
        )
    return cards


def _traits(found: FoundBlocks, scaled: Floats, typed: Floats) -> list[Trait]:
    """From each column's mean inside a cluster and outside it, as clustered and as typed."""
    is_share = found.result.loss == "information"
    if is_share:
        typed = scaled / scaled.sum(axis=1, keepdims=True)
        # Each column's part in the divergence of the cluster from the average of the two sides
        strengths = typed[0] * np.log((typed[0] + 1e-12) / (typed.mean(axis=0) + 1e-12))
    else:
        strengths = np.nan_to_num(abs(scaled[0] - scaled[1]))
    traits = []
    for column in np.argsort(-strengths, kind="stable")[:_N_TRAITS].tolist():
        if strengths[column] > _LEAST_STRENGTH * strengths.max(initial=0):
            pair = typed[:, column]
            low, span = min(0, pair.min()), np.ptp([*pair, 0])
            own, others = (
                number(100 * x, unit="%", digits=2) if is_share else number(x, np.ptp(pair))
                for x in pair
            )
            own_bar, other_bar = (
                Spread(*((np.array([min(x, 0), x, max(x, 0)]) - low) / span)) for x in pair
            )
            name = clipped(found.source.cross.column_names[column])
            name = f"column {name}" if found.source.cross.layout == "sparse" else name
            word = "high" if pair[0] > pair[1] else "low"
            own = f"{own} of its total" if is_share else f"mean {own}"
            traits.append(Trait(name, word, own, others, own_bar, other_bar, True))
    return traits


def _column_clusters(found: FoundBlocks) -> Listing:
    partition = found.result.partition(1)
    clusters, sizes = _largest(partition, MOST_CARDS), partition.sizes()
    return Listing(
        ["cluster", "columns", "largest members"],
        [
            list(map(str, clusters)),
            [f"{sizes[c]:,}" for c in clusters],
            [", ".join(clipped(name, 30) for name in found.leaders[1][c]) for c in clusters],
        ],
    )
