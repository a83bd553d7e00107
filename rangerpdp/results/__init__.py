"""Frozen results: a tidy table, how it was computed, and a plot."""
