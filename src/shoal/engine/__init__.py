"""Compilation, vector instructions, threads and progress. Knows nothing of clustering."""
