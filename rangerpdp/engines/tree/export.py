"""Exporting a model's trees once, and checking them against R before they are used."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

import numpy as np

from rangerpdp.data.rows import Rows
from rangerpdp.errors import warn
from rangerpdp.models.capabilities import HasTrees
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import NoTreesError

if TYPE_CHECKING:
    from rangerpdp.engines.tree.layout import Layout
    from rangerpdp.engines.tree.walk import TreeEngine

_PROBE_ROWS = 32
#: Layouts kept with a model; each tree count or set of times needs its own.
_KEPT = 4
_LOCK = threading.RLock()


class _MismatchError(NoTreesError):
    """The exported trees do not predict what R predicts."""


def tree_engine(
    model: Model, output: Output, rows: Rows, threads: int | None, *, required: bool
) -> TreeEngine:
    """A tree engine for the model. Trees that fail the check warn, unless `required`."""
    key = (output.n_trees, output.kind == "quantile", output.kind == "time" and output.labels)
    with _LOCK:
        if key not in model.cache:
            try:
                model.cache[key] = _export(model, output, rows)
            except _MismatchError as reason:
                model.cache[key] = str(reason)
                if not required:
                    warn(f"Substituting instead of walking the trees: {reason}.")
            if len(model.cache) > _KEPT:
                del model.cache[next(iter(model.cache))]
        layout = model.cache[key]
    if isinstance(layout, str):
        raise NoTreesError(layout)
    from rangerpdp.engines.tree.walk import TreeEngine

    return TreeEngine(layout, output, threads)


def _export(model: Model, output: Output, rows: Rows) -> Layout:
    mismatch = _MismatchError(
        "the exported trees do not reproduce R's predictions, as can happen with a newer "
        "version of the R package"
    )
    if not isinstance(model, HasTrees):
        raise NoTreesError(f"a {model.description} is predicted through its own predict")
    try:
        ensemble = model.ensemble(output)
        from rangerpdp.engines.tree.layout import lay_out

        layout = lay_out(ensemble)
    except NoTreesError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise mismatch from error
    from rangerpdp.engines.tree.walk import TreeEngine

    probe = _probe(rows, layout)
    expected = model.scores(probe, output, None)
    found = TreeEngine(layout, output, 1).scores(probe)
    tolerance = 1e-10 * max(np.abs(expected).max(), np.abs(layout.values).max())
    if found.shape != expected.shape or not np.abs(found - expected).max() <= tolerance:
        raise mismatch
    return layout


def _probe(rows: Rows, layout: Layout) -> Rows:
    """Some of the rows as they are, again on thresholds, and again with values missing."""
    random = np.random.default_rng(0)
    probe = rows.take(random.integers(len(rows), size=3 * _PROBE_ROWS))
    for j, (column, values) in enumerate(zip(probe.schema, probe.columns, strict=True)):
        if not column.discrete and len(thresholds := layout.thresholds_of(j)):
            values[_PROBE_ROWS:] = random.choice(thresholds, 2 * _PROBE_ROWS)
        elif column.discrete:
            values[_PROBE_ROWS:] = random.integers(len(column.level_values), size=2 * _PROBE_ROWS)
        if not column.no_missing:
            values[-_PROBE_ROWS:][random.random(_PROBE_ROWS) < 0.3] = np.nan
    return Rows(probe.schema, probe.columns)
