"""Merges the closest pair of all, again and again."""
