"""OPTICS: an order of the points in which clusters of any density show as valleys.

Ankerst, Breunig, Kriegel and Sander (1999), "OPTICS: ordering points to identify the clustering
structure".
"""
