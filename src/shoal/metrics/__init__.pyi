from .external import adjusted_rand_score as adjusted_rand_score
