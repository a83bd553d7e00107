"""The compiled tree walk, and its check against the model's own predict."""
