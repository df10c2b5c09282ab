from .icicles import condensed_tree as condensed_tree
from .k_distance import k_distance_curve as k_distance_curve
from .k_distance import k_distances as k_distances
from .scatter import clusters as clusters
from .valleys import reachability as reachability
