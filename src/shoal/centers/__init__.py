"""Methods that stand for each cluster by a center: k-means and its relatives."""
