"""The backings without an index: they read a strip of the distance matrix at a time."""
