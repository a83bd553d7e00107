"""Values that lie among a model's training values: its thresholds, or the rows that it kept."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.errors import RangerPDPError
from rangerpdp.models.capabilities import HasTrees
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import choose_output
from rangerpdp.trees.maps import InUse


def landmarks_of(model: Model, rows: Rows) -> Sequence[Floats] | None:
    """For each feature, distinct and ascending. None if the model gives nothing away."""
    for layout in list(model.cache.values()):
        if not isinstance(layout, str):
            return [layout.thresholds_of(j) for j in range(layout.n_features)]
    return model.memory.once(("landmarks", len(rows.schema)), lambda: _read(model, rows))


def _read(model: Model, rows: Rows) -> Sequence[Floats] | None:
    """Without the tree engine, whose import alone takes longer than a small curve."""
    if isinstance(model, HasTrees):
        try:
            trees = model.ensemble(choose_output(model.target), InUse(rows.schema, rows.columns))
        except (RangerPDPError, ValueError, LookupError, TypeError, AttributeError):
            pass
        else:
            nodes, values = trees.tests_of(np.flatnonzero(trees.feature >= 0))
            order = np.argsort(features := trees.feature[nodes], kind="stable")
            ends = features[order].searchsorted(np.arange(1, trees.n_features))
            return [np.unique(part) for part in np.split(values[order], ends)]
    if (training := model.training_values()) is None:
        return None
    return [np.unique(values[np.isfinite(values)]) for values in training.columns]
