"""The public computations. Each prepares a `Request` and returns a result."""
