"""Where a feature's values lie along an axis, and how the axis is labelled."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.table import VALUES, Feature
from rangerpdp.plots.description import Scale
from rangerpdp.plots.dimensions import Dimension, has_few_values, is_number, total_texts
from rangerpdp.plots.page import CHARACTERS, LINE
from rangerpdp.plots.text import number_labels, wrapped


@dataclass(frozen=True)
class Room:
    """The slide inches that an axis has."""

    along: float
    #: For labels that stand at a right angle to it.
    deep: float

    @property
    def characters(self) -> int:
        return int(self.along * CHARACTERS)

    @property
    def lines(self) -> int:
        return max(int(self.along / LINE), 1)


def coordinates(feature: Feature, table: pd.DataFrame) -> Floats:
    """Where each row of a table lies: levels stand at 1, 2, ... in the grid's order."""
    return coordinates_of(feature, feature.axis.column.encode(table[feature.key]))


def coordinates_of(feature: Feature, values: Floats) -> Floats:
    """Where encoded values lie."""
    if not feature.discrete:
        return values
    positions = feature.axis.nearest(values)
    return np.where(positions < 0, np.nan, positions + 1.0)


def _level_totals(feature: Dimension) -> list[str]:
    """Each level's total. Compared sets of rows may overlap, so theirs are listed and not added."""
    places, weights, texts = feature.axis.nearest(feature.values), feature.weights, []
    for rows in np.split(np.arange(len(places)), feature.starts):
        own = None if weights is None else weights[rows]
        texts.append(total_texts(places[rows], own, len(feature.axis), counted=feature.counted))
    return [
        "; ".join([first, *(text.partition("=")[2] for text in others)])
        for first, *others in zip(*texts, strict=True)
    ]


def is_crowded(feature: Dimension, room: Room, *, counts: bool = True) -> bool:
    """Whether a factor's labels fail to fit side by side."""
    if not feature.discrete or not feature.names:
        return False
    each = room.characters // len(feature.axis) - 1
    words = [word for name in feature.names for word in name.split()]
    # A "w" takes the room of two letters.
    words += [total.replace("w", "ww") for total in _level_totals(feature)] if counts else []
    return max(map(len, words), default=0) > each or max(map(len, feature.names)) > 2 * each


def _level_labels(feature: Dimension, room: Room, *, listed: bool, counts: bool) -> list[str]:
    """Levels with their totals: on one line if `listed`, else the total beneath."""
    names, sums = feature.names or [], _level_totals(feature)
    if not listed:
        each = room.characters // len(names) - 1
        pairs = zip(names, sums, strict=True)
        return [wrapped(name, each) + f"\n{total}" * counts for name, total in pairs]
    lines = 2 if room.lines > 2.5 * len(names) else 1
    if counts and (beside := _width_beside_totals(feature, room)):
        pairs = zip(names, sums, strict=True)
        return [f"{wrapped(name, beside, lines)} ({total})" for name, total in pairs]
    return [wrapped(name, _listed_width(room), lines) for name in names]


def _listed_width(room: Room) -> int:
    return max(int(room.deep * CHARACTERS), 6)


def _width_beside_totals(feature: Dimension, room: Room) -> int:
    """The characters that totals leave a listed name; or 0 if too few, as names matter more."""
    beside = _listed_width(room) - max(map(len, _level_totals(feature))) - 3
    return beside if beside >= min(max(map(len, feature.names or [])), 20) else 0


def label_depth(scale: Scale) -> float:
    """The slide inches that the longest line of a scale's labels takes."""
    lines = [line for label in scale.labels or [] for line in label.splitlines()]
    return max(map(len, lines), default=4) / CHARACTERS


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Round values for a log axis: as many of 1, 2, 5, 10, ... as there is room for."""
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        if len(ticks := [tick for tick in ticks if low / 1.02 <= tick <= high * 1.02]) <= most:
            break
    if len(ticks) < 3 and high < 10 * low:
        even = MaxNLocator(most - 1, steps=[1, 2, 5, 10]).tick_values(low, high)
        return [float(tick) for tick in even if low <= tick <= high] or [low]
    return ticks[:: -(-len(ticks) // most)]


def tick_count(room: Room, *, side: bool = False) -> int:
    """The most steps between round numbers that an axis has room for."""
    return int(np.clip(room.along / (0.28 if side else 0.42), 2, 6 if side else 7))


def on_log_axis(scale: Scale, tables: Iterable[pd.DataFrame], most: int) -> Scale:
    """The scale of the estimates, made logarithmic. Ends at 0 or infinity are cut, in place."""
    tables = [table for table in tables if "estimate" in table]
    if min(table["estimate"].min() for table in tables) <= 0:
        raise InputError(
            Option("log_y"),
            " needs values above 0, as ratios are, and some of these are not. Leave it out.",
        )
    columns = [*VALUES[:-1], "_next"]
    values = np.concatenate([table.filter(columns).to_numpy(float).ravel() for table in tables])
    values = values[(values > 0) & np.isfinite(values)]
    low, high = values.min(), values.max()
    for table in tables:
        for key in table.columns.intersection(columns):
            table[key] = table[key].clip(low, high)
    ticks = log_ticks(float(low), float(high), most + 1)
    return replace(scale, log=True, breaks=ticks, labels=[number_labels([t])[0] for t in ticks])


def feature_scale(
    feature: Dimension, aesthetic: str, room: Room, *, side: bool = False, counts: bool = True
) -> Scale:
    """A continuous scale that labels a feature's coordinates, at the bottom or up the `side`."""
    scale, grid = Scale(aesthetic, "continuous", log=feature.log), feature.axis.values
    if feature.discrete:
        listed = side or is_crowded(feature, room, counts=counts)
        flat = counts and listed and not side and not is_crowded(feature, room, counts=False)
        # Names are not turned for the sake of totals that have little room there, or none.
        if flat and (room.deep < 2.5 or not _width_beside_totals(feature, room)):
            listed = counts = False
        labels = _level_labels(feature, room, listed=listed, counts=counts)
        count, every = len(labels), -(-len(labels) // room.lines) if listed else 1
        breaks, limits = list(range(1, count + 1, every)), [0.5, count + 0.5]
        turned = listed and not side
        return replace(scale, breaks=breaks, labels=labels[::every], limits=limits, turned=turned)
    if not is_number(feature):
        ticks, labels = date_ticks(feature, max(2, room.characters // 6))
        return replace(scale, breaks=ticks.tolist(), labels=labels)
    if feature.names:
        each = max(room.characters // len(grid), 4)
        labels = [wrapped(name, each) for name in feature.names]
        return replace(scale, breaks=grid.tolist(), labels=labels, expand=(0.25, 0, 0.25, 0))
    if feature.log:
        most = int(np.clip(room.along / (0.35 if side else 0.5), 3, 9))
        few = has_few_values(feature)
        round_ones = grid.tolist() if few else log_ticks(float(grid.min()), float(grid.max()), most)
        labels = [number_labels([tick])[0] for tick in round_ones]
        return replace(scale, breaks=round_ones, labels=labels)
    if has_few_values(feature):
        return replace(scale, breaks=sorted(grid.tolist()))
    long = not side and np.abs(grid).max() >= 1e4
    return replace(scale, breaks=tick_count(Room(room.along / (1 + long), 0), side=side))


def cell_edges(feature: Dimension, points: Floats, step: str | None = None) -> Floats:
    """Boundaries that give each of some ascending coordinates a cell, with no gaps."""
    at = feature.spaced(points)
    if len(at) == 1 or feature.discrete:
        return feature.unspaced(np.r_[at - 0.5, at[-1] + 0.5])
    middles = feature.unspaced((at[1:] + at[:-1]) / 2)
    inner = {None: middles, "left": points[:-1], "right": points[1:]}[step]
    return np.concatenate([points[:1], inner, points[-1:]])


def date_ticks(feature: Feature, most: int) -> tuple[Floats, list[str]]:
    """Round dates within the grid, encoded, and their labels."""
    column, values = feature.axis.column, feature.axis.values
    low, high = column.decode(np.array([values.min(), values.max()]))
    if low == high:
        return values[:1], [column.show(values[0])]
    locator = dates.AutoDateLocator(low.tz, minticks=2, maxticks=max(most, 6))
    stamps: Any = pd.Series(dates.num2date(locator.tick_values(low, high), low.tz))
    stamps = stamps if low.tz else stamps.dt.tz_localize(None)
    stamps = stamps[stamps.between(low, high)]
    # Asked for fewer than six, the locator finds no interval for some ranges.
    stamps = stamps.iloc[:: max(-(-len(stamps) // most), 1)]
    pattern = "%b %d\n%H:%M"
    if stamps.eq(stamps.dt.normalize()).all():
        monthly = "%Y" if stamps.dt.month.eq(1).all() else "%b\n%Y"
        pattern = monthly if stamps.dt.day.eq(1).all() else "%b %d\n%Y"
    return column.encode(stamps), stamps.dt.strftime(pattern).tolist()
