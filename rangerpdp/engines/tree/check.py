"""Comparing trees with the model's own predict, on rows chosen to expose a wrong reading."""

from __future__ import annotations

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.engines.tree.layout import Layout
from rangerpdp.engines.tree.walk import TreeEngine
from rangerpdp.errors import RangerPDPError
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import NoTreesError

#: Probe rows of each kind, for trees as their library stores them and for rewritten ones.
_ROWS, _ROWS_IF_MAPPED = 32, 128
_ROWS_PER_LEVEL, _MOST_ROWS = 4, 2_000


def reproduces(model: Model, output: Output, layout: Layout, rows: Rows, tolerance: float) -> bool:
    """Whether the layout gives the model's scores on every probe row."""
    probe = _probe(rows, layout)
    try:
        expected = model.scores(probe, output, None)
    except RangerPDPError as error:
        if layout.domain is None:
            raise
        raise NoTreesError(f"its predict refuses some of the values ({error})") from error
    if layout.domain and not np.isfinite(expected).all():
        raise NoTreesError("its predict has no answer for some of the values")
    sums = TreeEngine(layout, output, 1).sums(probe)
    scores = layout.then(sums) if layout.then else sums
    size = max(np.abs(part).max() for part in (sums, layout.values, layout.base))
    if layout.then:
        size = max(size, 1) * max(np.abs(scores).max(), 1)
    return scores.shape == expected.shape and np.abs(scores - expected).max() <= tolerance * size


def _probe(rows: Rows, layout: Layout) -> Rows:
    """Four kinds of row: as they are; with every feature beside a threshold, or running through
    its levels; with some features far out in a tail; and with some values missing."""
    random, domain = np.random.default_rng(0), layout.domain
    levels = max(len(column.levels) for column in rows.schema)
    count = (
        _ROWS if domain is None else min(max(_ROWS_IF_MAPPED, _ROWS_PER_LEVEL * levels), _MOST_ROWS)
    )
    probe = rows.take(random.integers(len(rows), size=4 * count))
    for j, (column, values) in enumerate(zip(probe.schema, probe.columns, strict=True)):
        if column.discrete:
            values[count:] = random.permutation(np.arange(3 * count) % len(column.level_values))
        elif len(edges := _beside_thresholds(layout, j, column)):
            values[count:] = random.choice(edges, 3 * count)
        if not column.discrete and len(known := rows.columns[j][np.isfinite(rows.columns[j])]):
            tails = np.r_[known.min(), known.max(), edges[:2], edges[-2:]]
            far = np.flatnonzero(random.random(count) < 0.3)
            values[2 * count + far] = random.choice(tails, len(far))
        if not column.no_missing and (domain is None or domain.takes_missing[j]):
            values[3 * count :][random.random(count) < 0.3] = np.nan
    return Rows(probe.schema, probe.columns)


def _beside_thresholds(layout: Layout, feature: int, column: Column) -> Floats:
    """For some of a feature's thresholds, with the outermost, the last value that goes left and
    the first that goes right."""
    thresholds = layout.thresholds_of(feature)
    thresholds = thresholds[np.abs(thresholds) < 1e300]
    if len(thresholds) > _MOST_ROWS:
        thresholds = thresholds[np.linspace(0, len(thresholds) - 1, _MOST_ROWS).astype(np.intp)]
    if column.whole:
        values = np.column_stack([np.floor(thresholds), np.floor(thresholds) + 1]).ravel()
    else:
        values = np.column_stack([thresholds, np.nextafter(thresholds, np.inf)]).ravel()
    if (domain := layout.domain) is not None:
        values = values[(values >= domain.low[feature]) & (values <= domain.high[feature])]
    return values
