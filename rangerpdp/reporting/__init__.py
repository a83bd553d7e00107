"""One HTML file on a model."""
