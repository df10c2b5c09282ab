"""One search of every scale, for the real values or for a shuffle of them."""

from dataclasses import dataclass

import numpy as np

from shoal.engine.arrays import Floats, Indexes
from shoal.regions.cells import Ladder
from shoal.regions.clever import climb
from shoal.regions.groups import CUSTOM, Groups, sum_cells
from shoal.regions.mosaic import merge_groups
from shoal.regions.scoring import Scoring, grouped


@dataclass(frozen=True)
class Search:
    ladder: Ladder
    scorings: list[Scoring]  # By scale
    distances: list[Floats] | None  # Between each scale's cells, for CLEVER

    @property
    def is_custom(self) -> bool:
        return self.scorings[0].interest.code == CUSTOM

    def run(self, order: Indexes, generator: np.random.Generator) -> list[Groups]:
        """The groups at each scale, when row i holds the value of row `order[i]`."""
        atoms = self.ladder.atom_of_row
        atom_sums = self.scorings[0].sums(order, atoms)
        found = []
        for rung, (scale, scoring) in enumerate(
            zip(self.ladder.scales, self.scorings, strict=True)
        ):
            sums = np.zeros((len(scale.representatives), atom_sums.shape[1]))
            sum_cells(atom_sums, scale.cell_of_atom, sums)
            # Only a user's function needs to know each cell's rows.
            with scoring.rule(
                order, scale.cell_of_atom[atoms] if self.is_custom else atoms
            ) as rule:
                heads = None
                if self.distances is not None:
                    heads = climb(rule, scale.graph, self.distances[rung], sums, generator)
                found.append(grouped(rule, sums, heads))
                merge_groups(rule, scale.graph, found[-1])
        return found
