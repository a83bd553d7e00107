"""Corrected curves: what the data say of a feature's effect, with the model as a helper."""
