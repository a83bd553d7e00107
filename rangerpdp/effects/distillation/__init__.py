"""Choosing bands and pairs, and fitting their tables to a model's predictions."""
