"""The models of a report on their common rows, and the sampling that keeps each part quick."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import axes_of, grid_choices, ranged_among, takes_size, translated
from rangerpdp.effects.bootstrap import BandOptions
from rangerpdp.effects.dependence import CurveOptions, mean_curves
from rangerpdp.effects.options import Options
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, ModelError, unknown
from rangerpdp.estimates.means import Means
from rangerpdp.models.model import Model

#: Rows for the curves of a model that has to be asked for every prediction.
CURVE_ROWS = 1_000
_FEW_REFITS = 12


@dataclass(frozen=True)
class Subject:
    """One model, on all the report's rows."""

    request: Request
    #: Whether the trees of all the report's models are walked. If not, all their curves sample.
    all_walk: bool = True
    _curves: dict[object, Floats] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.request.model

    @property
    def walks(self) -> bool:
        return self.request.engine.name == "trees"

    def for_curves(self, names: Sequence[str]) -> Request:
        """A request on the rows of the ranking and the curves, which computes each curve once."""
        most = None if self.all_walk else self.request.options.get("sample") or CURVE_ROWS
        return replace(self.part(most, names), computed=self._curves)

    @property
    def mean_prediction(self) -> Floats:
        return np.asarray(
            np.average(self.request.predictions, axis=0, weights=self.request.weights)
        )

    def options(
        self, most: int | None, names: Sequence[str], size: int | None = None, **changes: Any
    ) -> Options:
        """The options for one part: at most so many rows, and what applies to `names`."""
        request, options = self.request, self.request.options
        choices, ranged = grid_choices(request, self.model.features), ranged_among(request, names)
        own = {name: choices[name] for name in names}
        # A method that was named for all features leaves the factors their levels.
        own = {n: None if isinstance(c, str) and n not in ranged else c for n, c in own.items()}
        size = (options.get("grid_size") or size) if takes_size(request, own) else None
        sample = min(filter(None, (most, options.get("sample"))), default=None)
        part = {"sample": sample, "progress": False, "grid": own or None, "grid_size": size}
        return cast(Options, {**options, **part, **changes})

    def part(self, most: int | None, names: Sequence[str], **changes: Any) -> Request:
        """A request with those options."""
        return Request.prepare(self.model, self.options(most, names, **changes))

    @property
    def focus(self) -> int:
        """The label that the page tells of: the class that varies most, or the middle one."""
        output = self.request.output
        if output.kind == "class":
            return int(self.request.predictions.var(axis=0).round(12).argmax())
        return len(output.labels) // 2

    def position(self, label: Any) -> int:
        """That of another model's label among this one's."""
        return list(map(label_of, self.request.output.labels)).index(label_of(label))

    @property
    def in_logs(self) -> Callable[[Floats], Floats]:
        """A transform on whose scale constant ratios are constant differences."""
        own, least = self.request.output.transform, 1e-6 * np.abs(self.mean_prediction).min()
        return lambda values: np.log(np.maximum(own(values) if own else values, least))


def subjects_of(models: Mapping[str, Model], options: Options) -> dict[str, Subject]:
    """Each model, with those of the grids that are for its features."""
    grid, subjects = options.get("grid"), {}
    if isinstance(grid, Mapping):
        require_known(grid, "grid", [f for model in models.values() for f in model.features])
    for name, model in models.items():
        own = options.copy()
        if isinstance(grid, Mapping):
            own["grid"] = {key: value for key, value in grid.items() if key in model.features}
        subjects[name] = Subject(Request.prepare(model, own))
    walk = all(subject.walks for subject in subjects.values())
    return {name: replace(subject, all_walk=walk) for name, subject in subjects.items()}


def require_known(given: Mapping[str, Any], option: str, features: Sequence[str]) -> None:
    """Refuse a name that is a feature of none of the models."""
    for name in given:
        if name not in features:
            raise InputError(unknown(f"feature in {option}:", name, dict.fromkeys(features)))


def first_with(subjects: Mapping[str, Subject], feature: str) -> str:
    """The name of the first model that uses a feature."""
    return next(name for name, subject in subjects.items() if feature in subject.model.features)


def common_axes(subjects: Mapping[str, Subject]) -> dict[str, Axis]:
    """The grid of every feature, from the first model that uses it."""
    axes: dict[str, Axis] = {}
    for subject in subjects.values():
        if names := [name for name in subject.model.features if name not in axes]:
            own = axes_of(subject.part(None, names), names, jointly=False)
            axes |= dict(zip(names, own, strict=True))
    return axes


def curves_of(
    subjects: Mapping[str, Subject],
    axes: Mapping[str, Axis],
    options: CurveOptions,
    *,
    may_refit: bool = False,
) -> dict[str, dict[str, Means]]:
    """By feature and then by model, the partial dependence.

    With `may_refit`, each model that can be refitted gives its curves a band.
    """
    by_model: dict[str, dict[str, Means]] = {}
    for model, subject in subjects.items():
        names = [name for name in axes if name in subject.model.features]
        by_model[model] = {}
        if names:
            request = subject.for_curves(names)
            grids = _grids(subjects, model, request, [axes[name] for name in names])
            by_model[model] = dict(
                zip(names, _mean_curves(request, grids, options, may_refit), strict=True)
            )

    def curve(feature: str, model: str) -> Means:
        if feature in by_model[model]:
            return by_model[model][feature]
        # The dependence on a feature that a model does not use is flat.
        other, subject = by_model[first_with(subjects, feature)][feature], subjects[model]
        request = subject.for_curves([])
        mean = np.average(request.predictions, axis=0, weights=request.weights)
        level, provenance = np.broadcast_to(mean, other.estimate.shape), request.provenance()
        return replace(other, provenance=provenance, estimate=level, band=None, support=None)

    return {feature: {model: curve(feature, model) for model in subjects} for feature in axes}


def _mean_curves(
    request: Request, grids: list[list[Axis]], options: CurveOptions, may_refit: bool
) -> list[Means]:
    for count in ("fast", _FEW_REFITS) if may_refit else ():
        with suppress(InputError, ModelError):
            return mean_curves(request, grids, replace(options, refits=BandOptions(count)))
    return mean_curves(request, grids, options)


def _grids(
    subjects: Mapping[str, Subject], model: str, request: Request, axes: list[Axis]
) -> list[list[Axis]]:
    """One model's grids: the common ones, except for levels and steps, which are its own."""
    grids = []
    own_axes = axes_of(request, [axis.column.name for axis in axes], jointly=False)
    for common, own in zip(axes, own_axes, strict=True):
        if first_with(subjects, own.column.name) == model:
            grids.append([common])
        elif own.column.discrete or own.step or own.column.kind != common.column.kind:
            grids.append([own])
        else:
            grids.append([translated(common, request.rows)])
    return grids
