"""What plotnine has no public way to do. `pyproject.toml` bounds its version for these."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import plotnine as p9


def share_of_page(plot: p9.ggplot) -> tuple[float, float]:
    """The share of the width and the height that a composition has given to a plot."""
    if not hasattr(plot, "_gridspec") or hasattr(plot, "axs"):  # alone, or drawn already
        return 1, 1
    box = plot._gridspec.bbox_relative
    return round(box.width, 6), round(box.height, 6)


def forget_drawing(plot: p9.ggplot) -> None:
    """Make a plot that has been drawn take a new matplotlib figure the next time."""
    for name in ("figure", "axs", "_gridspec"):
        vars(plot).pop(name, None)


def use_settings(theme: p9.theme, settings: Mapping[str, Any]) -> None:
    """Give a theme settings of matplotlib, which hold only while plotnine draws or saves."""
    theme._rcParams.update(settings)
    theme._rcParams.pop("backend", None)  # theme_matplotlib's does not survive a copy
