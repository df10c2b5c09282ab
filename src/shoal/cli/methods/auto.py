"""The method without parameters in the command."""

from typing import TYPE_CHECKING, Any

from shoal.auto.fit import fit_auto
from shoal.auto.result import Rival
from shoal.cli.job import Job
from shoal.cli.methods.clustering import Clustering, require_rows
from shoal.cli.options import Settings, flag
from shoal.engine.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def auto(name: str, job: Job, settings: Settings) -> Clustering:
    require_rows(job, settings.k or 1, "-k", by_weight=False)

    def fit(points: Any, weights: Floats | None, is_rerun: bool = True) -> Any:
        options = {**job.measure, "sample_weight": weights, "random_state": job.run.seed}
        return fit_auto(points, settings.k, **options, rank_runners_up=not is_rerun)

    found = fit(job.data.points, job.data.weights, is_rerun=False)
    rivals: tuple[Rival, ...] = found.runners_up
    notes = [found.reason]
    if not found.has_groups and not settings.k:
        notes.append("To cut the rows into segments anyway, give their number, as in -k 4.")
    elif rivals:
        ranking = ", ".join(f"{rival.method} {rival.agreement:.2f}" for rival in rivals)
        notes.append(f"Runners-up, by agreement with this result (1 is full): {ranking}.")

    def draw(ax: "Axes") -> None:
        bars = ax.barh([_as_options(rival) for rival in rivals], [r.agreement for r in rivals])
        ax.bar_label(bars, fmt="%.2f", padding=3)
        ax.invert_yaxis()
        ax.set(xlim=(0, 1.1), xlabel="Agreement with the result (adjusted Rand index)")
        ax.set_title("How far single methods find the same groups")

    return Clustering(
        found,
        {"k": found.n_clusters},
        fit,
        draw,
        notes=tuple(notes),
        facts={
            "chosen": found.method,
            "reason": found.reason,
            "has_groups": found.has_groups,
            "runners_up": [rival._asdict() for rival in rivals],
        },
        repeats_by=None if settings.k else {},
    )


def _as_options(rival: Rival) -> str:
    return "\n".join([rival.method, *(f"{flag(k)} {value}" for k, value in rival.settings.items())])
