"""Models that live in R."""
