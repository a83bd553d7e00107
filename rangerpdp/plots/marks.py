"""The tables behind the marks of a curve figure: coordinates, stairs, ticks and strips."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.data.frames import Flags, Floats
from rangerpdp.plots.axes import cell_edges, coordinates
from rangerpdp.plots.dimensions import Dimension, has_few_values, totals
from rangerpdp.plots.splits import Split, panel_labels

#: The share of a panel's height that the support strip and the histogram take.
STRIP, HISTOGRAM = 0.05, 0.14
CURVE_KEYS = ["_panel", "_color"]
#: Curves and cells fade once support falls below this.
FULL_SUPPORT = 0.5
#: A bar that is more than this many times as high as any other is cut.
_DWARFS = 4


@dataclass(frozen=True)
class Curve:
    """Estimates along one feature, and what is drawn with them."""

    feature: Dimension
    #: Has `estimate`, and may have `lower`, `upper` and `support`.
    table: pd.DataFrame
    splits: tuple[Split, ...] = ()
    #: Thin lines, told apart by `row`. They may have a `_tint`, or be `_picked` and have a `_name`.
    lines: pd.DataFrame | None = None
    #: A point on each of those lines.
    dots: pd.DataFrame | None = None
    observed: pd.DataFrame | None = None
    #: The group of each reference row.
    groups: pd.Categorical | None = None
    #: The title of the column that colours the thin lines.
    tint: str | None = None
    #: The height of a contrast at its reference.
    baseline: float | None = None
    #: Sentences for the caption.
    notes: tuple[str, ...] = ()

    @property
    def has_ticks(self) -> bool:
        """Whether ticks show where the rows lie: nothing else does, and they have deciles."""
        shown = self.feature.discrete or self.observed is not None or self.dots is not None
        return (
            not shown
            and len(self.feature.axis) > 1
            and int(np.isfinite(self.feature.values).sum()) >= 10
        )

    @property
    def has_cut_bar(self) -> bool:
        """Whether one bar of the histogram is cut short, so that the others can be seen."""
        if self.observed is None:
            return False
        return _towers(_histogram(self.feature, np.isfinite(self.feature.values))[2])


def tables(
    curve: Curve, hue: Split | None, panels: Sequence[Split], title: str
) -> dict[str, pd.DataFrame]:
    """A table for each kind of mark that the curve has. `_x` is the coordinate.

    `hue` is the split whose curves are told apart by colour.
    """
    feature = curve.feature

    def placed(table: pd.DataFrame, hue: Split | None = hue) -> pd.DataFrame:
        series = hue.of(table) if hue else pd.Categorical([""] * len(table))
        x = coordinates(feature, table)
        if feature.discrete and (count := len(series.categories)) > 1:
            x = x + (series.codes - (count - 1) / 2) * _dodge(count)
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
    if len(feature.axis) == 1 and not hue and curve.lines is None:
        by_mark["values"] = mean.assign(_text=_in_figures(mean))
    if curve.baseline is not None:
        by_mark["baseline"] = mean[["_panel"]].drop_duplicates().assign(_height=curve.baseline)
    if curve.lines is not None:
        by_mark["lines"] = _stairs(placed(curve.lines), feature, "row")
    if curve.dots is not None:
        by_mark["dots"] = placed(curve.dots)
    if "lower" in mean and not feature.discrete and len(feature.axis) > 1:
        by_mark["band"] = _stairs(mean.dropna(subset="lower"), feature)
    for other in mean.columns.intersection(["uncorrected", "mean_curve"]):
        model = mean.dropna(subset=other).drop(columns=["lower", "upper"], errors="ignore")
        # Beside a level's own point, which would hide it.
        aside = feature.discrete * (0.4 * _dodge(len(hue.labels)) if hue else 0.2)
        by_mark[other] = _stairs(
            model.assign(estimate=model[other], _x=model["_x"] + aside), feature
        )
    if "is_own" in mean:
        by_mark["own"] = mean[mean["is_own"]]
    if "support" in mean:
        if "is_own" not in mean:  # for one case it is all or nothing, which the fading shows
            by_mark["strip"] = _strip(placed(curve.table.dropna(subset="support")), feature, hue)
        if not feature.discrete and len(feature.axis) > 1:
            by_mark["faded"] = _segments(_stairs(mean, feature))
    if curve.observed is not None:
        if "modelled" in curve.observed:
            modelled = placed(curve.observed.assign(estimate=curve.observed["modelled"]))
            modelled["_x"] -= feature.discrete * (0.3 * _dodge(len(hue.labels)) if hue else -0.16)
            by_mark["modelled"] = _within(modelled.dropna(subset="estimate"), feature)
        once = _once(curve.observed) if hue and hue.key == "model" else None
        crosses = placed(curve.observed) if once is None else placed(once, None)
        if feature.discrete:  # beside the level's points, which would hide them
            count = len(hue.labels) if hue else 1
            crosses["_x"] += _dodge(count) * (0.5 if hue and once is None else (count + 1) / 2)
        crosses = crosses.dropna(subset="estimate")
        by_mark["observed"] = _within(crosses.assign(_shared=once is not None), feature)
    if curve.observed is not None or curve.has_ticks:
        floor, below = 1.3 * STRIP if "strip" in by_mark else 0.0, []
        grouped = curve.groups is not None and any(split.key == "group" for split in panels)
        for name, panel in mean.groupby("_panel", observed=True):
            # A group's panel shows where that group's own rows lie.
            own = np.isfinite(feature.values)
            own &= curve.groups == panel["group"].iloc[0] if grouped else True
            if curve.observed is None:
                marks = _ticks(feature, own)
            else:
                marks = _bars(feature, own, floor, may_cut=curve.has_cut_bar)
            below.append(marks.assign(_panel=name))
        by_mark["ticks" if curve.observed is None else "histogram"] = pd.concat(below)
    return by_mark


def _in_figures(mean: pd.DataFrame) -> list[str]:
    """Each estimate, with its interval if it has one. Spaces set it off from its point."""
    rows = mean.filter(["estimate", "lower", "upper"]).to_numpy()
    known = ([show_number(value) for value in row if not np.isnan(value)] for row in rows)
    return [
        f"   {value}" + (f"\n   ({' to '.join(ends)})" if ends else "") for value, *ends in known
    ]


def _dodge(count: int) -> float:
    """The distance between the points of so many curves at one level."""
    return min(0.16, 0.7 / (count + 1))


def _once(observed: pd.DataFrame) -> pd.DataFrame | None:
    """The observed values of compared models, if they are the same for all."""
    first, *others = (
        table.drop(columns=["model", "modelled"], errors="ignore").reset_index(drop=True)
        for _, table in observed.groupby("model", observed=True)
    )
    numbers = first.select_dtypes("number").columns
    alike = (
        other.drop(columns=numbers).equals(first.drop(columns=numbers))
        and np.allclose(other[numbers], first[numbers], rtol=1e-9, atol=0, equal_nan=True)
        for other in others
    )
    return first if others and all(alike) else None


def _weights(feature: Dimension, own: Flags) -> Floats | None:
    return None if feature.weights is None else feature.weights[own]


def _ticks(feature: Dimension, own: Flags) -> pd.DataFrame:
    known, weights, shares = feature.values[own], _weights(feature, own), np.arange(1, 10) / 10
    if weights is None:
        deciles = np.quantile(known, shares) if len(known) else known
    elif weights.any():
        deciles = np.quantile(known, shares, weights=weights, method="inverted_cdf")
    else:
        deciles = known[:0]
    return _within(pd.DataFrame({"_x": np.unique(deciles)}), feature)


def _within(table: pd.DataFrame, feature: Dimension) -> pd.DataFrame:
    grid = feature.axis.values
    return table if feature.discrete else table[table["_x"].between(grid.min(), grid.max())]


def _stairs(table: pd.DataFrame, feature: Dimension, *keys: str) -> pd.DataFrame:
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


def _strip(mean: pd.DataFrame, feature: Dimension, hue: Split | None) -> pd.DataFrame:
    """A strip of support along the floor; one for each colour whose support differs."""
    if feature.discrete:
        half = 0.3 if hue is None else _dodge(len(hue.labels)) / 2
        return mean.assign(_from=mean["_x"] - half, _to=mean["_x"] + half, _low=0.0, _high=STRIP)
    shared = mean.groupby(["_panel", "_x"], observed=True)["support"].nunique().le(1).all()
    strip = mean
    if shared and hue:  # without the colour's column, it shows in each of a user's facets
        strip = mean.drop_duplicates(["_panel", "_x"]).drop(columns=hue.key)
    lanes = 1 if shared else len(mean["_color"].cat.categories)
    lane = 0 if shared else strip["_color"].cat.codes
    points = np.unique(strip["_x"])
    edges, cell = cell_edges(feature, points), points.searchsorted(strip["_x"])
    return strip.assign(
        _from=edges[cell],
        _to=edges[cell + 1],
        _low=STRIP * lane / lanes,
        _high=STRIP * (lane + 1) / lanes,
        _shared=bool(shared),
    )


def _bars(feature: Dimension, own: Flags, floor: float, *, may_cut: bool) -> pd.DataFrame:
    """The histogram as rectangles. A bar that is cut has a gap near its top."""
    starts, ends, counts = _histogram(feature, own)
    cut = may_cut and _towers(counts)
    highest = 1.6 * np.sort(counts)[-2] if cut else counts.max(initial=0) or 1
    bars = pd.DataFrame({"_from": starts, "_to": ends, "_low": 0.0, "_high": counts / highest})
    if cut:
        tip = bars.iloc[[int(counts.argmax())]].assign(_low=0.85, _high=1.0)
        bars = pd.concat([bars.assign(_high=bars["_high"].clip(upper=0.75)), tip])
    return bars.assign(**{key: floor + HISTOGRAM * bars[key] for key in ("_low", "_high")})


def _towers(counts: Floats) -> bool:
    """Whether one bar dwarfs many others. Up to ten bars keep their proportions."""
    return bool((counts > 0).sum() > 10 and counts.max() > _DWARFS * np.sort(counts)[-2])


def _histogram(feature: Dimension, own: Flags) -> tuple[Floats, Floats, Floats]:
    """Each bar's two ends and its rows, or their weight: by level, or in even stretches."""
    known, weights, grid = feature.values[own], _weights(feature, own), feature.axis.values
    if feature.discrete:
        counts, places = (
            totals(feature.axis.nearest(known), weights, len(grid)),
            np.arange(len(grid)),
        )
        starts, ends = places + 0.7, places + 1.3
    else:
        low, high = feature.spaced(np.array([grid.min(), grid.max()]))
        edges = feature.unspaced(np.linspace(low, max(high, low + 1e-9), 31))
        edges[0], edges[-1] = grid.min(), max(grid.max(), edges[-1])  # against rounding
        if not feature.log and np.all(known == np.round(known)):
            width = np.ceil(
                (high - low + 1) / 30
            )  # each bar has to hold equally many whole numbers
            edges = np.arange(np.ceil(low) - 0.5, high + width, width)
        counts = np.histogram(known, edges, weights=weights)[0].astype(float)
        starts, ends = edges[:-1], edges[1:]
    return starts.astype(float), ends.astype(float), counts
