"""The backing for dense points: a kd-tree whose leaves are tiles, scanned in vectors."""
