"""The numbers behind results: arrays, where they came from, and their tables and wording."""
