"""Figures in two steps: estimates become a description, which `render` draws with plotnine."""
