"""Scores of how far each row stands from the rest, and the columns that make it so."""
