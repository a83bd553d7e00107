"""What engines need of a model, and the adapters that provide it."""
