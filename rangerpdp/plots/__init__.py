"""Figures from tidy tables and labels. Nothing here knows about models."""
