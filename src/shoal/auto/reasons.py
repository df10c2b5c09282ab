"""Names the method that decided, and says why in plain words."""

from shoal.auto.search import Finding


def explain(finding: Finding, count: int | None) -> tuple[str, str]:
    """The method and the reason. `count` is the number of clusters that was asked for."""
    found, peaks = int(finding.labels.max()) + 1, finding.n_peaks
    if found == 1:
        method = "one group"
        reason = (
            "No gap or dip in the density parts the rows by more than chance, so they form "
            "one group."
        )
    elif found == peaks:
        method = "density peaks"
        reason = f"Gaps or sparse ground part the rows into {found:,} groups."
    elif peaks == 1:
        method = "mixture valleys"
        reason = (
            f"No clear gap parts the rows, but they thin out between {found:,} groups that touch, "
            "or those groups cross."
        )
    else:
        method = "density peaks and mixture valleys"
        reason = (
            f"Gaps or sparse ground part the rows into {peaks:,} regions. Some of them hold groups "
            f"that touch or cross, which makes {found:,} groups."
        )
    if found > 1 and finding.n_gaussians == found:
        reason += " Each is one round or oval cloud."
    if (finding.labels < 0).any():
        reason += " Rows that lie far off, or in an even scatter around the rest, are noise."
    if count is not None and count > found:
        method = "k-means" if found == 1 else f"{method}, cut by k-means"
        reason += f" To give the {count:,} asked for, k-means cut where there is no natural border."
    elif count is not None and count < found:
        method = f"{method}, merged by Ward's rule"
        reason += f" To give the {count:,} asked for, the closest were merged."
    return method, reason
