"""The estimate of `plot.gbm`, which weights each branch by the training rows that took it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rangerpdp.data.frames import is_dask
from rangerpdp.data.grids import Axis
from rangerpdp.effects.options import Options, refuse, stated
from rangerpdp.effects.request import Request
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import ModelError, Option
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.provenance import RowsUsed
from rangerpdp.estimates.table import features_of
from rangerpdp.trees.ensemble import NoTreesError

_OPTION = Option("estimator", "traversal")


def require_traversable(options: Options, more: Mapping[Option, bool]) -> None:
    """Refuse the common options that need rows, and those among `more` that are given."""
    given = {**more, **stated(options, "exposure", "transform", "weights", "sample")}
    given[Option("engine", "substitute")] = options.get("engine") == "substitute"
    given[Option("scale", "label")] = options.get("scale") == "label"
    reason = ": it reads the trees and averages over no rows. Leave one of them out."
    refuse(given, " does not go with ", _OPTION, reason)
    reason = " does not go with a Dask DataFrame: it needs rows in memory. Leave one of them out."
    refuse({_OPTION: is_dask(options.get("data"))}, reason)


def traversals(request: Request, grids: Sequence[Sequence[Axis]]) -> list[Means]:
    """The estimate on each grid."""
    try:
        engine = tree_engine(request.model, request.output, request.rows, None, required=True)
    except NoTreesError as reason:
        problem = f" needs the trees of a gbm, but {reason}. Use the default."
        raise ModelError(_OPTION, problem) from None
    estimates = [engine.traversal(request.rows, axes)[None] for axes in grids]
    provenance = request.provenance()
    notes = provenance.notes + ("Transformed after averaging.",) * (not request.output.linear)
    provenance = replace(provenance, rows=(RowsUsed("nodes"),), n_rows=0, notes=notes)
    return [
        Means("traversal", provenance, features_of(axes, request.rows), estimate)
        for axes, estimate in zip(grids, estimates, strict=True)
    ]
