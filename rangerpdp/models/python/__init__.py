"""Models that live in Python."""
