"""Reading a model's trees once, and keeping them with the model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.errors import RangerPDPError, warn
from rangerpdp.models.capabilities import HasTrees
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import NoTreesError
from rangerpdp.trees.maps import InUse

if TYPE_CHECKING:
    from rangerpdp.engines.tree.layout import Layout
    from rangerpdp.engines.tree.walk import TreeEngine

#: Layouts kept with a model; each tree count or set of times needs its own.
_KEPT = 4
_MISMATCH = (
    "the trees that were read do not reproduce the model's predictions, as can happen with a "
    "newer version of its library"
)


def tree_engine(
    model: Model,
    output: Output,
    rows: Rows,
    threads: int | None,
    *,
    required: bool,
    axes: Sequence[Axis] = (),
) -> TreeEngine:
    """A tree engine that is right for `rows` and `axes`.

    Trees that fail the check give a warning, unless they are `required`.
    """
    if not isinstance(model, HasTrees):
        raise NoTreesError(f"a {model.description} is predicted through its own predict")
    if output.rule.asks != "scores":
        raise NoTreesError("only its own predict gives this scale")
    key = (output.n_trees, output.kind == "quantile", output.score_times)
    with model.lock:
        layout = model.cache.get(key)
        if layout is None or (not isinstance(layout, str) and _uncovered(layout, rows, axes)):
            layout = model.cache[key] = _read(model, output, rows, axes) or _MISMATCH
            if isinstance(layout, str) and not required:
                warn(f"Substituting instead of walking the trees: {layout}.")
            if len(model.cache) > _KEPT:
                del model.cache[next(iter(model.cache))]
            if not isinstance(layout, str) and (name := _uncovered(layout, rows, axes)):
                raise NoTreesError(f"{name!r} has values that only its own predict can judge")
    if isinstance(layout, str):
        raise NoTreesError(layout)
    from rangerpdp.engines.tree.walk import TreeEngine

    return TreeEngine(layout, output, threads)


def _uncovered(layout: Layout, rows: Rows, axes: Sequence[Axis]) -> str | None:
    """A feature with values for which the trees were not read."""
    if layout.domain is None:
        return None
    for j, values in (*enumerate(rows.columns), *((axis.index, axis.values) for axis in axes)):
        column, codes = rows.schema[j], layout.codes.get(j, {})
        if not layout.domain.holds(j, values) or not codes.keys() >= set(column.levels):
            return column.name
    return None


def _read(model: Model, output: Output, rows: Rows, axes: Sequence[Axis]) -> Layout | None:
    """None if the trees are not the model."""
    assert isinstance(model, HasTrees)
    values = [[column] for column in rows.columns]
    for axis in axes:
        values[axis.index].append(axis.values)
    if model.has_rows and (own := model.table_and_rows(None)[1]) is not rows:
        for j, column in enumerate(own.schema):
            values[j] += [own.columns[j]] if column == rows.schema[j] else []
    in_use = InUse(rows.schema, tuple(np.concatenate(parts) for parts in values))
    try:
        ensemble = model.ensemble(output, in_use)
        # numba is imported only for a model that turns out to have trees.
        from rangerpdp.engines.tree.check import reproduces
        from rangerpdp.engines.tree.layout import lay_out

        layout = lay_out(ensemble)
    except RangerPDPError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    return layout if reproduces(model, output, layout, rows, ensemble.tolerance) else None
