"""The scripts that a user would write in place of each command, in parts to be joined.

A script reads `table`, takes its features `X`, sets `labels` or other new columns, and writes.
"""

READ = {
    "csv": "import numpy as np, pandas as pd; table = pd.read_csv('in.csv')",
    "csv.gz": "import numpy as np, pandas as pd; table = pd.read_csv('in.csv.gz')",
    "parquet": "import numpy as np, pandas as pd; table = pd.read_parquet('in.parquet')",
    "xlsx": "import numpy as np, pandas as pd; table = pd.read_excel('in.xlsx')",
    "mtx": "import pandas as pd, scipy.io; X = scipy.io.mmread('in.mtx', spmatrix=False).tocsr()",
}
WRITE = {
    "csv": "table.to_csv('out.csv', index=False)",
    "csv.gz": "table.to_csv('out.csv.gz', index=False, compression={'method': 'gzip', "
    "'compresslevel': 3})",
    "parquet": "table.to_parquet('out.parquet')",
    "xlsx": "table.to_excel('out.xlsx', index=False)",
}
FEATURES = "X = np.ascontiguousarray(table.select_dtypes('number'), float)"

PACKAGE_DBSCAN = """
from dbscan import DBSCAN
table['cluster'] = labels = DBSCAN(X, {eps}, 10)[0]
"""
DBSCAN = """
from sklearn.cluster import DBSCAN
fit = DBSCAN({eps}, min_samples=10, n_jobs=-1).fit_predict
table['cluster'] = labels = fit(X)
"""
HDBSCAN = """
from sklearn.cluster import HDBSCAN
fit = HDBSCAN(len(X) // 50, min_samples=10, copy=False).fit_predict
table['cluster'] = labels = fit(X)
"""
KMEANS = """
from sklearn.cluster import KMeans
model = KMeans(8, random_state=0)
table['cluster'] = labels = model.fit_predict(X)
"""
MIXTURE = """
from sklearn.mixture import GaussianMixture
table['cluster'] = labels = GaussianMixture(8, random_state=0).fit_predict(X)
"""
WARD = """
from scipy.cluster.hierarchy import dendrogram, fcluster, linkage
Z = linkage(X, 'ward')
table['cluster'] = labels = fcluster(Z, 8, 'maxclust')
"""
K_DISTANCES = """
from sklearn.neighbors import NearestNeighbors
radii = np.sort(NearestNeighbors(n_jobs=-1).fit(X).kneighbors(X)[0][:, -1])
print(np.percentile(radii, [25, 50, 75, 90, 95, 99]))
"""
OUTLIERS = """
from sklearn.neighbors import LocalOutlierFactor
table['outlier_score'] = -LocalOutlierFactor(n_jobs=-1).fit(X).negative_outlier_factor_
labels = table['outlier_score'] > 1.5
"""
MEASURES = """
from sklearn import metrics
X, labels = X[:, :-1], table['group']
table['silhouette'] = metrics.silhouette_samples(X, labels)
print(metrics.calinski_harabasz_score(X, labels), metrics.davies_bouldin_score(X, labels))
"""
MDS = """
from sklearn.manifold import MDS
table[['mds_1', 'mds_2']] = MDS(init='classical_mds', n_init=1).fit_transform(X)
"""
COCLUSTER = """
from sklearn.cluster import SpectralCoclustering
labels = SpectralCoclustering(8, random_state=0).fit(X).row_labels_
table = pd.DataFrame(dict(cluster=labels))
"""
MARKETS = """
from scipy.sparse import csr_array
from sklearn.cluster import SpectralCoclustering
rows, columns = (pd.factorize(table[name])[0] for name in ('advertiser', 'keyword'))
X = csr_array((np.ones(len(rows)), (rows, columns))).sign()
count = min(50, len(rows) // 300)
table['market'] = SpectralCoclustering(count, random_state=0).fit(X).row_labels_[rows]
print(table.groupby('market')[['impressions', 'clicks']].sum())
"""
INSPECT = "print(table.describe(include='all'))"

_FIGURE = """
from matplotlib.figure import Figure
figure = Figure((10, 6), layout='constrained')
ax = figure.add_subplot()
{}
figure.savefig('plot.png', dpi=170)
"""
SCATTER = _FIGURE.format("""
if X.shape[1] > 2:
    from sklearn.decomposition import PCA
    X = PCA(2).fit_transform(X)
dots = ax.scatter(*X.T, c=labels, s=4, cmap='tab20', linewidths=0)
ax.legend(*dots.legend_elements(), loc='upper left', bbox_to_anchor=(1, 1))
""")
CURVE = _FIGURE.format("ax.plot(radii)")
DENDROGRAM = _FIGURE.format("dendrogram(Z, 60, 'lastp', ax=ax)")
# Less than a report: the reruns, a picture to zoom into and a chart, but no text about the groups.
PAGE = f"""
from bokeh.embed import file_html
from bokeh.plotting import figure
from bokeh.resources import INLINE
for seed in range(min(20, max(3, 100_000 // len(X)))):
    kept = np.random.default_rng(seed).permutation(len(X))[: len(X) * 4 // 5]
    pd.crosstab(labels[kept], fit(X[kept]))
picture = figure(tooltips=[(name, '@' + name) for name in table.columns[:12]])
picture.scatter(*table.columns[:2], source=table.iloc[:60_000, :12])
open('page.html', 'w').write(file_html(picture, INLINE) + table.groupby(labels).mean().to_html())
{_FIGURE.format("ax.plot(np.bincount(labels + 1))")}
"""
