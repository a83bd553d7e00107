"""Which rows' curves are drawn: a sample of thin lines, those picked out, and their own values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats, Ints, column_of, standardize
from rangerpdp.errors import InputError, Option, listing
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.plots.look import Names
from rangerpdp.plots.marks import Curve
from rangerpdp.plots.splits import sliced

MAX_LINES = 200
#: More rows than this, when picked out, share one colour.
_NAMED = 6
#: Among so few lines, the mean could be taken for one of them.
_FEW = 12


def over(curve: Curve, lines: pd.DataFrame, note: str) -> Curve:
    """The curve over thin lines."""
    return replace(curve, lines=sliced(lines, curve.splits), notes=(*curve.notes, note))


def over_rows(
    curve: Curve,
    ice: RowCurves,
    names: Names,
    *,
    most: int = MAX_LINES,
    tint_by: str | None = None,
    highlight: int | Iterable[int] | None = None,
    points: bool = False,
) -> Curve:
    """The curve over at most so many rows' own curves, and over those that are picked out."""
    picked = _picked(ice, highlight)
    rows = np.arange(len(ice.values)) if ice.weights is None else np.flatnonzero(ice.weights > 0)
    note = "Thin lines: one for each row." if len(rows) > 1 else ""
    if len(rows) > most:
        note = f"Thin lines: {most:,} of the rows, at random." if most else ""
        random = np.random.default_rng(ice.provenance.seed or 0)
        rows = random.choice(rows, most, replace=False)
    if not len(rows := np.union1d(rows, picked)):
        for option in filter({"color": tint_by, "points": points}.get, ("color", "points")):
            problem = f" has no lines to {'colour' if tint_by else 'mark'} with "
            raise InputError(Option(option), problem, Option("max_lines", 0), ".")
        return curve
    lines, notes = ice.table_of(rows), [note]
    if tint_by is not None:
        tint = _tint(column_of(ice.frame, tint_by, "color").iloc[rows], names)
        lines["_tint"] = tint.array.repeat(len(lines) // len(rows))
        curve = replace(curve, tint=names.of(tint_by))
    if len(picked):
        positions = ice.positions[picked].tolist()
        lines["_picked"] = lines["row"].isin(positions)
        if tint_by is None and len(picked) <= _NAMED:
            texts = names.levels("row", positions, (f"Row {row}" for row in positions))
            named = lines["row"].map(dict(zip(positions, texts, strict=True)))
            lines["_name"] = pd.Categorical(named, texts)
        else:
            kind = "Stronger" if tint_by is None else "Outlined"
            notes.append(f"{kind} lines: row{'s' * (len(picked) > 1)} {listing(positions)}.")
        notes[0] = note if len(rows) > len(picked) else ""
    if 1 < len(rows) == len(ice.values) <= _FEW and "_name" not in lines:
        notes.append("Thick line: their mean.")
    if points:
        curve, beyond = _with_own_values(curve, ice, rows, lines)
        notes.append(
            f"Dots: each row at its own value{f' ({beyond:,} off the axis)' * (beyond > 0)}."
        )
    return over(curve, lines, " ".join(filter(None, notes)))


def _picked(ice: RowCurves, highlight: int | Iterable[int] | None) -> Ints:
    """Where the rows at these positions of the reference data are among the curves."""
    if highlight is None:
        return np.empty(0, dtype=np.intp)
    asked = np.atleast_1d(list(highlight) if isinstance(highlight, Iterable) else highlight)
    if (asked.size and asked.dtype.kind not in "iu") or asked.ndim != 1:
        example = Option("highlight", [0, 5])
        raise InputError(Option("highlight"), " takes positions of rows, as in ", example, ".")
    asked = pd.unique(asked)
    places = pd.Index(ice.positions).get_indexer(pd.Index(asked))
    if (places < 0).any():
        raise InputError(
            Option("highlight"),
            f" names rows that have no curve here: {listing(asked[places < 0].tolist())}. "
            f"Choose from the column 'row': {listing(ice.positions.tolist(), 6)}.",
        )
    return places


def _with_own_values(
    curve: Curve, ice: RowCurves, rows: Ints, lines: pd.DataFrame
) -> tuple[Curve, int]:
    """A dot on each line at the row's own value, and how many rows have theirs off the axis."""
    feature = curve.feature
    own, order = ice.feature.values[rows], np.argsort(feature.axis.values)
    grid = feature.axis.values[order]
    inside = np.isin(own, grid) if feature.discrete else (own >= grid[0]) & (own <= grid[-1])
    # The long table has a run of the grid for each row and label.
    runs = lines["estimate"].to_numpy().reshape(-1, len(grid))[:, order]
    each = len(runs) // len(rows)
    kept = inside.repeat(each)
    own, runs = own.repeat(each)[kept], runs[kept]
    heights: Floats
    if feature.axis.step:
        side = feature.axis.step
        heights = runs[np.arange(len(own)), grid.searchsorted(own, side) - (side == "right")]
    else:
        along, at = feature.spaced(grid), feature.spaced(own)
        heights = np.array([np.interp(x, along, run) for x, run in zip(at, runs, strict=True)])
    dots = lines.iloc[:: len(grid)][kept].assign(estimate=heights)
    dots[feature.key] = feature.axis.column.decode(own)
    return replace(curve, dots=dots), int((~inside).sum())


def _tint(series: pd.Series, names: Names) -> pd.Series:
    """A column as numbers for a colour bar, or as categories for a legend."""
    series = standardize(series)
    if series.dtype.kind == "M":
        return pd.Series(series.dt.year + (series.dt.dayofyear - 1) / 366)
    if series.dtype.kind == "f" and series.nunique() > 5:
        return series
    levels = series.astype("category").cat.remove_unused_categories()
    if (count := len(values := levels.cat.categories)) > 30 or count == 0:
        raise InputError(
            Option("color", series.name), f" has {count} levels; it needs from 1 to 30."
        )
    texts = names.levels(str(series.name), values, map(label_of, values))
    return levels.cat.rename_categories(texts)
