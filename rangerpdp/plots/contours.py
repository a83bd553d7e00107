"""The contour lines of a surface, and where their labels go."""

from __future__ import annotations

from collections.abc import Sequence

import contourpy
import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.plots.dimensions import Dimension
from rangerpdp.plots.text import number_labels

#: A line shorter than this share of the panel is a speck.
_SPECK = 0.07
#: The slide inches of a label's character and of its height, with their margins.
_CHARACTER, _HEIGHT = 0.085, 0.24


def heights(panel: pd.DataFrame, key: str = "estimate") -> tuple[Floats, Floats, Floats]:
    """The x and y coordinates, and a column as y by x."""
    wide = panel.pivot_table(index="_y", columns="_x", values=key)
    return wide.columns.to_numpy(float), wide.index.to_numpy(float), wide.to_numpy(float)


def contours(panel: pd.DataFrame, x: Dimension, y: Dimension, levels: Floats) -> pd.DataFrame:
    """The points of each `_path`, also as shares `_u` and `_v` of the panel, and if `_far` out."""
    xs, ys, zs = heights(panel)
    if min(zs.shape) < 2 or np.ptp(zs) <= 1e-9 * np.abs(zs).max():
        return pd.DataFrame()
    xs, ys, far = x.spaced(xs), y.spaced(ys), heights(panel, "_far")[2]
    generator = contourpy.contour_generator(xs, ys, zs, line_type="Separate")
    paths: list[pd.DataFrame] = []
    for level, text in zip(levels, number_labels(levels), strict=True):
        for across, up in (np.asarray(line).T for line in generator.lines(level)):
            u, v = (across - xs[0]) / np.ptp(xs), (up - ys[0]) / np.ptp(ys)
            if (length := np.hypot(np.diff(u), np.diff(v)).sum()) < _SPECK:
                continue
            points = {"_x": x.unspaced(across), "_y": y.unspaced(up), "_u": u, "_v": v}
            paths.append(
                pd.DataFrame(points).assign(
                    _far=far[_nearest(ys, up), _nearest(xs, across)] > 0.5,
                    _level=level,
                    _text=text,
                    _length=length,
                    _path=len(paths),
                    _panel=panel["_panel"].iloc[0],
                )
            )
    return pd.concat(paths, ignore_index=True) if paths else pd.DataFrame()


def _nearest(grid: Floats, values: Floats) -> Ints:
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, values)


def label_places(lines: pd.DataFrame, inches: Sequence[float]) -> pd.DataFrame:
    """Points of one panel's lines at which labels touch neither each other nor the frame.

    Each level gets one where there is room, and then other long lines do.
    """
    box = np.array([_CHARACTER * (lines["_text"].str.len().max() + 1.5), _HEIGHT])
    # In these units a label is a square of side 1.
    size = np.array(inches) / box
    at = lines[["_u", "_v"]].to_numpy() * size
    level = lines["_level"].to_numpy()
    free = ((at > 0.6) & (at < size - 0.6)).all(axis=1) & ~lines["_far"].to_numpy()
    paths = lines.drop_duplicates("_path").sort_values("_length", ascending=False, kind="stable")
    placed: list[int] = []
    for again in (False, True):
        for path, own, length in paths[["_path", "_level", "_length"]].to_numpy():
            labelled = lines["_path"].iloc[placed].eq(path).any()
            if labelled or (length < 0.6 if again else own in level[placed] or length < 0.15):
                continue
            options = np.flatnonzero(free & (lines["_path"].to_numpy() == path))
            if not len(options := options[:: 1 + len(options) // 60]):
                continue
            # A label belongs plainly to its line where other lines and labels are furthest.
            apart = _gaps(at[options], at[placed])
            score = np.minimum(_gaps(at[options], at[level != own]), 1) + np.minimum(apart, 3) / 3
            score -= 0.3 * np.abs(at[options] / size - 0.5).max(axis=1)
            if (clear := apart > (2.5 if again else 1.1)).any():
                placed.append(int(options[clear][score[clear].argmax()]))
    return lines.iloc[placed]


def _gaps(points: Floats, others: Floats) -> Floats:
    """For each point, the larger of the two distances to the nearest of the others."""
    return np.asarray(np.abs(points[:, None] - others).max(axis=2).min(axis=1, initial=np.inf))
