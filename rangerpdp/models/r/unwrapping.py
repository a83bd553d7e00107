"""The trees inside an R model, as splits on the features that the user sees."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import get_type_hints

import numpy as np

from rangerpdp.bridge.session import call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.data.frames import Floats
from rangerpdp.data.rows import Rows
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance, by_feature, gain_importance
from rangerpdp.models.objectives import Objective, objective_of
from rangerpdp.models.r.base import RMeasure
from rangerpdp.trees.ensemble import Ensemble, NoTreesError
from rangerpdp.trees.maps import FeatureMap, InUse


@dataclass(frozen=True)
class _Booster:
    objective: str | None = None
    alpha: float | None = None


@dataclass(frozen=True)
class _Opened:
    layers: RObject | None = None
    refusal: str | None = None
    #: The module of `trees.readers` that reads them.
    reader: str = ""
    #: The labels of the trees' scores, in their order.
    classes: tuple[str, ...] = ()
    about: _Booster = field(default_factory=_Booster)


@dataclass(frozen=True)
class _Columns:
    values: Floats
    sparse: bool


class InnerTrees:
    """The innermost model of `fit`. `opened` is R's handle to a model asked through its predict."""

    def __init__(
        self, fit: RObject, opened: RObject | None, to_r: Callable[[Rows], RObject], in_use: InUse
    ) -> None:
        discrete = [column.name for column in in_use.schema if column.discrete]
        self._inner = call_as(_Opened, "open_trees", fit, discrete)
        if self._inner.refusal:
            raise NoTreesError(self._inner.refusal)
        self._opened, self._to_r, self._sparse = opened, to_r, False
        self._features = [column.name for column in in_use.schema]
        self._map = FeatureMap(self._preprocess, in_use)

    def _preprocess(self, rows: Rows) -> Floats:
        columns = call_as(
            _Columns, "tree_columns", self._inner.layers, self._to_r(rows), self._opened
        )
        if len(columns.values) != len(rows):
            raise NoTreesError("its preprocessing drops rows")
        self._sparse = columns.sparse
        return columns.values

    def _read(self, n_trees: int | None) -> Ensemble:
        read = import_module(f"rangerpdp.trees.readers.{self._inner.reader}").read
        stored = next(iter(get_type_hints(read).values()))
        wanted = {"trees": n_trees, "sparse": self._sparse, "missing": self._map.can_be_missing}
        ensemble: Ensemble = read(call_as(stored, "tree_nodes", self._inner.layers, wanted))
        return ensemble

    def sums(self, n_trees: int | None) -> Ensemble:
        """The trees, with the scores of the innermost model."""
        return self._map.rewrite(self._read(n_trees))

    def responses(self, classes: tuple[str, ...]) -> Ensemble:
        """The trees, with numbers or the probabilities of `classes` as their scores."""
        ensemble, own, about = self.sums(None), self._inner.classes, self._inner.about
        objective = (
            objective_of(self._inner.reader, about.objective) if about.objective else Objective()
        )
        if not set(own) <= set(classes):
            raise NoTreesError("the model inside has other classes")
        order = np.array([[label == other for other in classes] for label in own], dtype=float)
        if objective.link is not links.IDENTITY and objective.link is not links.UNKNOWN:
            steps = [objective.link.scales["response"].finish]
            return replace(
                ensemble, then=links.chain(*steps, *[partial(_reordered, order)] * bool(own))
            )
        if not own:
            return ensemble
        return replace(ensemble, values=ensemble.values @ order, base=ensemble.base @ order)

    def importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        """The measures that add up over a feature's columns, or all if it has only one."""
        measures = call_as(dict[str, RMeasure], "tree_importance", self._inner.layers)
        stored = {name: measure.stored() for name, measure in measures.items()}
        stored = stored or gain_importance(self._read(n_trees))
        return by_feature(stored, self._map.sources, self._features)


def _reordered(order: Floats, scores: Floats) -> Floats:
    return scores @ order
