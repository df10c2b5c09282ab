from pathlib import Path

import polars as pl
import pytest
from sklearn import metrics


def test_scores_are_scikit_learns_and_ignore_what_cluster_added(shoal):
    shoal("cluster blobs.csv --method hdbscan -o labeled.csv")
    run = "evaluate labeled.csv --labels cluster --truth kind -o out.csv --plot s.png --json"
    facts, table = shoal(run).json, pl.read_csv("labeled.csv")
    X, labels = table.select("x", "y").to_numpy(), table["cluster"].to_numpy()
    assert (facts["columns"], facts["n_clusters"], facts["n_noise"]) == (["x", "y"], 2, 1)
    assert facts["silhouette"] == pytest.approx(metrics.silhouette_score(X, labels))
    assert facts["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(X, labels))
    assert facts["adjusted_rand_index"] == facts["purity"] == 1
    written = pl.read_csv("out.csv")["silhouette"].to_numpy()
    assert written == pytest.approx(metrics.silhouette_samples(X, labels), abs=1e-6)


def test_rows_without_a_label_are_counted_and_a_numeric_label_is_no_feature(shoal):
    Path("few.csv").write_text("x,team\n0.5,7\n1.5,7\n10.5,30\n11.5,30\n99.5,\n")
    facts = shoal("evaluate few.csv --labels team --json").json
    assert (facts["columns"], facts["n_unassigned"]) == (["x"], 1)
    assert [group["cluster"] for group in facts["clusters"]] == ["7", "30"]
    assert facts["silhouette"] == pytest.approx((19 / 21 + 17 / 19) / 2)
