"""The R session, and the conversion of values to and from it. It knows nothing of models."""
