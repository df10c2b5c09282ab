"""Figures against the plain Matplotlib or SciPy that draws the same. Both sides render theirs."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import shoal
from benchmarks import inputs
from benchmarks.row import Row

K = 12


def rendered(draw):
    def side(*arguments):
        canvas = FigureCanvasAgg(Figure((10, 6), layout="constrained"))
        draw(canvas.figure.add_subplot(), *arguments)
        canvas.draw()
        return np.mean(np.asarray(canvas.buffer_rgba()) < 255)

    return side


def both_drew(*inked_shares):
    return min(inked_shares) > 0.005


def labels_of(X):
    return shoal.fit_kmeans(X, K, refine=False, random_state=0).labels


def with_labels(X):
    return X, labels_of(X)


def clusters(ax, X, labels):
    shoal.plot.clusters(X, labels, ax=ax)


def scatter(ax, X, labels):
    if X.shape[1] > 2:
        from sklearn.decomposition import PCA

        X = PCA(2).fit_transform(X)
    size = np.clip(230 / np.sqrt(len(X)), 0.7, 7) ** 2
    dots = ax.scatter(*X.T, c=labels, s=size, cmap="tab20", linewidths=0)
    ax.legend(*dots.legend_elements(num=None), loc="upper left", bbox_to_anchor=(1, 1))
    for label in range(K):
        ax.annotate(str(label), np.median(X[labels == label], axis=0), bbox={"fc": "white"})
    ax.set(xlabel="x", ylabel="y", title="Clusters")


def as_tree(X):
    return (shoal.linkage(X, "ward"),)


def dendrogram(ax, Z):
    shoal.plot.dendrogram(Z, n_clusters=K, ax=ax)


def scipy_dendrogram(ax, Z):
    hierarchy.dendrogram(Z, 60, "lastp", color_threshold=Z[1 - K, 2], ax=ax)
    ax.set(ylabel="height", title="Merges")


def whole_dendrogram(ax, Z):
    shoal.plot.dendrogram(Z, n_clusters=K, max_leaves=None, ax=ax)


def whole_scipy_dendrogram(ax, Z):
    hierarchy.dendrogram(Z, color_threshold=Z[1 - K, 2], no_labels=True, ax=ax)
    ax.set(ylabel="height", title="Merges")


def with_both_labels(X):
    return X, labels_of(X[:, :20]), labels_of(X[:20].T)


def blocks(ax, X, rows, columns):
    shoal.plot.blocks(X, rows, columns, ax=ax)


def imshow(ax, X, rows, columns):
    image = ax.imshow(X[rows.argsort()][:, columns.argsort()], aspect="auto")
    ax.figure.colorbar(image, label="value")
    for labels, axis, draw in (rows, ax.yaxis, ax.axhline), (columns, ax.xaxis, ax.axvline):
        sizes = np.bincount(labels)
        axis.set_ticks(sizes.cumsum() - sizes / 2, [f"{i} ({n})" for i, n in enumerate(sizes)])
        for edge in sizes.cumsum()[:-1]:
            draw(edge - 0.5)
    ax.set(xlabel="columns", ylabel="rows", title="Blocks")


def row(job, ours, peer, prepare, data, n, d):
    peers = {"SciPy" if prepare is as_tree else "Matplotlib": rendered(peer)}
    kind = "small" if n <= 1000 else "unlike"
    return Row(f"plot.{job}", data, n, d, None, rendered(ours), peers, both_drew, prepare, kind)


SCATTER = "clusters", clusters, scatter, with_labels
TOP = "dendrogram", dendrogram, scipy_dendrogram, as_tree
WHOLE = "dendrogram of every leaf", whole_dendrogram, whole_scipy_dendrogram, as_tree
HEAT = "blocks", blocks, imshow, with_both_labels
ROWS = [
    *(row(*SCATTER, inputs.blobs, n, 2) for n in (1000, 100_000)),
    row(*SCATTER, inputs.heavy_tails, 100_000, 40),
    row(*SCATTER, inputs.embeddings, 3000, 768),
    *(row(*TOP, inputs.blobs, n, 2) for n in (1000, 100_000)),
    *(row(*WHOLE, inputs.blobs, n, 2) for n in (1000, 10_000)),
    *(row(*HEAT, inputs.embeddings, n, d) for n, d in ((1000, 100), (8000, 2000))),
]
