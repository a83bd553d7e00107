"""Two geoms, a position and a facet that plotnine lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from plotnine.positions.position import position

from rangerpdp.errors import InputError
from rangerpdp.plots.description import Scale


class geom_floor(p9.geom_rect):  # noqa: N801
    """Rectangles whose `low` and `high` are shares of the panel's height, not data."""

    REQUIRED_AES = {"xmin", "xmax", "low", "high"}  # noqa: RUF012

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        bottom, top = coord.backtransform_range(panel_params).y
        data = data.assign(
            ymin=bottom + data["low"] * (top - bottom), ymax=bottom + data["high"] * (top - bottom)
        )
        super().draw_panel(data, panel_params, coord, ax)


class geom_strands(p9.geom_line):  # noqa: N801
    """Many thin lines of one colour each, drawn in one go: geom_line takes a second for 200."""

    def handle_na(self, data: pd.DataFrame) -> pd.DataFrame:
        return data

    def draw_panel(self, data: pd.DataFrame, panel_params: Any, coord: Any, ax: Any) -> None:
        data = coord.transform(data, panel_params).sort_values("group", kind="stable")
        starts = np.unique(data["group"], return_index=True)[1]
        first = data.iloc[starts]
        lines = LineCollection(
            np.split(data[["x", "y"]].to_numpy(dtype=float), starts[1:]),
            colors=to_rgba_array(list(first["color"]), first["alpha"].to_numpy()),
            linewidths=first["size"].to_numpy() * np.sqrt(np.pi),  # plotnine's unit of size
            zorder=self.params["zorder"],
        )
        ax.add_collection(lines)


class position_offset(position):  # noqa: N801
    """Moves each mark along x by its own `x_by`, `xmin_by` and `xmax_by`."""

    def __init__(self) -> None:
        self.params = {}

    @classmethod
    def compute_layer(cls, data: pd.DataFrame, params: Any, layout: Any) -> pd.DataFrame:
        keys = data.columns.intersection(["x", "xmin", "xmax"])
        return data.assign(**{key: data[key] + data[f"{key}_by"] for key in keys})


class facet_features(p9.facet_wrap):  # noqa: N801
    """Panels that each have their own feature on the x axis.

    plotnine clones one x scale for all panels, which cannot mix numbers, dates and levels.
    """

    def __init__(
        self, scales: dict[str, Scale], build: Callable[[Scale], Any], facet: p9.facet_wrap
    ) -> None:
        """`facet` with the `scales` of the panels, or of the features, that it divides by."""
        vars(self).update(vars(facet))
        self.described, self.build = scales, build
        self.key = "_panel" if "_panel" in facet.vars else "feature"
        self.free = {**facet.free, "x": True}

    def init_scales(self, layout: pd.DataFrame, x_scale: Any = None, y_scale: Any = None) -> Any:
        scales = super().init_scales(layout, x_scale, y_scale)
        self.by_panel = [self.described[label] for label in layout[self.key]]
        if x_scale is None:
            return scales
        transformed = x_scale.trans not in (None, "identity")
        added = transformed or x_scale.limits is not None or x_scale.breaks is not True
        for number, own in zip(layout["SCALE_X"], self.by_panel, strict=True):
            numeric = own.labels is None
            if transformed and not numeric:
                raise InputError(
                    f"The added x scale transforms every panel, and {own.title!r} is not "
                    "numeric or has an axis of its own. Plot the numeric features apart."
                )
            if not (added and numeric):  # a scale that the user added serves the numeric panels
                scales.x[number - 1] = self.build(own)
        return scales

    def set_limits_breaks_and_labels(self, panel_params: Any, ax: Any) -> None:
        super().set_limits_breaks_and_labels(panel_params, ax)
        if self.by_panel[self.axs.index(ax)].turned:
            ax.tick_params(axis="x", labelrotation=90)
