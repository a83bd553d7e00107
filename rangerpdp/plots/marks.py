"""The tables behind the marks of a curve figure: coordinates, stairs, ticks and strips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.axes import cell_edges, coordinates, has_few_values
from rangerpdp.plots.splits import Split, panel_labels

#: The share of a panel's height that the support strip and the histogram take.
STRIP, HISTOGRAM = 0.05, 0.14
CURVE_KEYS = ["_panel", "_color"]
#: Curves and cells fade once support falls below this.
FULL_SUPPORT = 0.5


@dataclass(frozen=True)
class Curve:
    """Estimates along one feature, and what is drawn with them."""

    feature: Feature
    #: Has `estimate`, and may have `lower`, `upper` and `support`.
    table: pd.DataFrame
    splits: tuple[Split, ...] = ()
    #: Thin lines, told apart by `row`, and coloured by `_tint` if that column is there.
    lines: pd.DataFrame | None = None
    observed: pd.DataFrame | None = None
    #: The group of each reference row.
    groups: pd.Categorical | None = None
    #: The name of the column that colours the thin lines.
    tint: str | None = None
    #: Sentences for the caption.
    notes: tuple[str, ...] = ()


def tables(
    curve: Curve, color: Split | None, panels: Sequence[Split], title: str
) -> dict[str, pd.DataFrame]:
    """A table for each kind of mark that the curve has. `_x` is the coordinate."""
    feature = curve.feature

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        series = color.of(table) if color else pd.Categorical([""] * len(table))
        x = coordinates(feature, table)
        if feature.discrete and (count := len(series.categories)) > 1:
            x = x + (series.codes - (count - 1) / 2) * min(0.16, 0.7 / count)
        shape = "points" if feature.discrete or len(feature.axis) == 1 else feature.axis.step
        return table.assign(
            _x=x, _color=series, _panel=panel_labels(table, panels, title), _shape=shape or "line"
        ).sort_values("_x", kind="stable")

    mean = placed(curve.table).assign(
        _ordered=feature.axis.column.ordered and len(feature.axis) > 1, _few=has_few_values(feature)
    )
    if "support" in mean:
        mean["support"] = mean["support"].fillna(1)  # a compared result that has none
        least = 0.15 if curve.lines is None else 0.4  # it has to stand out from thin lines
        mean["_fade"] = least + (1 - least) * np.minimum(mean["support"] / FULL_SUPPORT, 1)
    by_mark = {"mean": mean}
    if curve.lines is not None:
        by_mark["lines"] = _stairs(placed(curve.lines), feature, "row")
    if "lower" in mean and not feature.discrete:
        by_mark["band"] = _stairs(mean.dropna(subset="lower"), feature)
    if "support" in mean:
        by_mark["strip"] = _strip(placed(curve.table.dropna(subset="support")), feature, color)
        if not feature.discrete and len(feature.axis) > 1:
            by_mark["faded"] = _segments(_stairs(mean, feature))
    if curve.observed is not None:
        by_mark["observed"] = _within(placed(curve.observed), feature)
    if not feature.discrete and np.isfinite(feature.values).any():
        floor, below = STRIP if "support" in mean else 0.0, []
        grouped = curve.groups is not None and any(split.key == "group" for split in panels)
        for name, panel in mean.groupby("_panel", observed=True):
            # A group's panel shows where that group's own rows lie.
            own = (
                feature.values[curve.groups == panel["group"].iloc[0]]
                if grouped
                else feature.values
            )
            known = own[np.isfinite(own)]
            marks = (
                _ticks(feature, known) if curve.observed is None else _bars(feature, known, floor)
            )
            below.append(marks.assign(_panel=name))
        by_mark["ticks" if curve.observed is None else "histogram"] = pd.concat(below)
    return by_mark


def _ticks(feature: Feature, known: Floats) -> pd.DataFrame:
    deciles = np.quantile(known, np.arange(1, 10) / 10) if len(known) else known
    return _within(pd.DataFrame({"_x": np.unique(deciles)}), feature)


def _within(table: pd.DataFrame, feature: Feature) -> pd.DataFrame:
    grid = feature.axis.values
    return table if feature.discrete else table[table["_x"].between(grid.min(), grid.max())]


def _stairs(table: pd.DataFrame, feature: Feature, *keys: str) -> pd.DataFrame:
    """For a step function, add the corner between each two points."""
    if feature.axis.step is None:
        return table
    shift = 1 if feature.axis.step == "left" else -1
    corners = table.assign(_x=table.groupby([*CURVE_KEYS, *keys], observed=True)["_x"].shift(shift))
    both = pd.concat([table, corners.dropna(subset="_x")][::shift], ignore_index=True)
    return both.sort_values("_x", kind="stable")


def _segments(path: pd.DataFrame) -> pd.DataFrame:
    ahead = path.groupby(CURVE_KEYS, observed=True)[["_x", "estimate", "_fade"]].shift(-1)
    return path.assign(
        _to=ahead["_x"], _next=ahead["estimate"], _fade=(path["_fade"] + ahead["_fade"]) / 2
    ).dropna(subset="_to")


def _strip(mean: pd.DataFrame, feature: Feature, color: Split | None) -> pd.DataFrame:
    """A strip of support along the floor; one for each colour whose support differs."""
    if feature.discrete:
        half = 0.3 if color is None else min(0.08, 0.35 / len(color.labels))
        return mean.assign(_from=mean["_x"] - half, _to=mean["_x"] + half, _low=0.0, _high=STRIP)
    shared = mean.groupby(["_panel", "_x"], observed=True)["support"].nunique().le(1).all()
    strip = mean.drop_duplicates(["_panel", "_x"]) if shared else mean
    lanes = 1 if shared else len(mean["_color"].cat.categories)
    lane = 0 if shared else strip["_color"].cat.codes
    points = np.unique(strip["_x"])
    edges, cell = cell_edges(points), points.searchsorted(strip["_x"])
    return strip.assign(
        _from=edges[cell],
        _to=edges[cell + 1],
        _low=STRIP * lane / lanes,
        _high=STRIP * (lane + 1) / lanes,
        _shared=bool(shared),
    )


def _bars(feature: Feature, known: Floats, floor: float) -> pd.DataFrame:
    low, high = feature.axis.values.min(), feature.axis.values.max()
    edges = np.linspace(low, max(high, low + 1e-9), 31)
    if np.all(known == np.round(known)):  # each bar has to hold equally many whole numbers
        width = np.ceil((high - low + 1) / 30)
        edges = np.arange(np.ceil(low) - 0.5, high + width, width)
    counts = np.histogram(known, edges)[0]
    top = floor + HISTOGRAM * counts / max(int(counts.max(initial=0)), 1)
    return pd.DataFrame({"_from": edges[:-1], "_to": edges[1:], "_low": floor, "_high": top})
