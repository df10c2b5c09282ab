from .centers import KMeansResult as KMeansResult
from .centers import kmeans as kmeans
from .connection import connect as connect
from .density import dbscan as dbscan
from .placement import assign as assign
