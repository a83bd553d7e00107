"""The public computations. Each prepares a `Study` and returns a result."""
