"""Data files as people save them, for the command line."""
