"""The estimate of `plot.gbm`, which weights each branch by the training rows that took it."""

from __future__ import annotations

from dataclasses import replace

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.request import Request
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import ModelError, Option
from rangerpdp.estimates.provenance import Provenance, RowsUsed
from rangerpdp.trees.ensemble import NoTreesError


def traversal(request: Request, axes: list[Axis]) -> Floats:
    """One group by cells by labels."""
    try:
        engine = tree_engine(request.model, request.output, request.rows, None, required=True)
    except NoTreesError as reason:
        problem = f" needs the trees of a gbm, but {reason}. Use the default."
        raise ModelError(Option("estimator", "traversal"), problem) from None
    return engine.traversal(request.rows, axes)[None]


def without_rows(provenance: Provenance) -> Provenance:
    """The record of a traversal, which averages over no rows."""
    after = () if provenance.output.linear else ("Transformed after averaging.",)
    notes = (*provenance.notes, *after)
    return replace(provenance, rows=(RowsUsed("nodes"),), n_rows=0, notes=notes)
