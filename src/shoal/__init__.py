"""Exact, fast clustering in linear memory."""
