"""Saved models: one file of JSON and arrays, from which no code is ever run."""
