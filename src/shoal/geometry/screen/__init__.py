"""Searches for rows that no index can prune: wide and structureless, or sparse.

Every pair gets a quick estimate, 64 rows at a time, and only the pairs that a proven band around
it leaves open are measured. Where too many stay open, a search gives up and returns None.
"""
