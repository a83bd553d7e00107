"""Two geoms and a position that plotnine lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import plotnine as p9
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from plotnine.positions.position import position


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
