"""HDBSCAN: the most lasting clusters among DBSCAN's at every radius.

Campello, Moulavi, Zimek and Sander (2015), "Hierarchical density estimates for data clustering,
visualization, and outlier detection".
"""
