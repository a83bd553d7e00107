"""The computations behind a report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import with_point
from rangerpdp.effects.bootstrap import BandOptions, Bootstrap
from rangerpdp.effects.contrasts import is_ratio, reference_points, typical_value
from rangerpdp.effects.dependence import CurveOptions, partial_dependence
from rangerpdp.effects.ice import row_curves
from rangerpdp.effects.importance import by_spread, importance
from rangerpdp.effects.interaction import interactions
from rangerpdp.effects.observed import modelled_beside_observed
from rangerpdp.effects.subgroups import DEPTH, MIN_SHARE, divide
from rangerpdp.effects.support import MIN_ROWS
from rangerpdp.errors import InputError, ModelError
from rangerpdp.estimates.contrast import against
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.io.progress import Tick
from rangerpdp.models.capabilities import stored_importance
from rangerpdp.reporting.changes import Change, change_of
from rangerpdp.reporting.sizes import size_rows, span_of
from rangerpdp.reporting.subjects import (
    CURVE_ROWS,
    Subject,
    common_axes,
    curves_of,
    first_with,
    require_known,
)
from rangerpdp.results.compare import compare
from rangerpdp.results.effect import Effect
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.ranking import Ranking
from rangerpdp.results.subgroups import Subgroups

_ICE_ROWS = 1_000
#: Rows for H², where the trees shorten it and where it takes rows² predictions.
_H_ROWS, _H_ROWS_SQUARED = 1_000, 100
#: Rows and grid size for the surfaces of a model that has to be asked for every prediction.
_SURFACE_ROWS, _SURFACE_SIZE = 200, 25
#: A pair gets a surface from this H² on.
WEAK = 0.001

Subjects = Mapping[str, Subject]


@dataclass(frozen=True)
class Contents:
    """What a report is asked to hold."""

    top: int
    pairs: int
    refits: BandOptions
    reference: Any
    contrast: str | None


@dataclass(frozen=True)
class OnFeature:
    """What is found on one feature."""

    #: By model.
    curves: dict[str, Means]
    #: The first model that uses it, whose ICE curves and subgroups these are.
    model: str
    ice: RowCurves
    #: The encoded grid value at which those curves are centred.
    anchor: float
    subgroups: Subgroups | None
    #: Mean predictions by bin, with the observed response, if the rows have one to compare.
    fit: Effect | None

    @property
    def lead(self) -> Means:
        return self.curves[self.model]


@dataclass(frozen=True)
class Findings:
    """Everything that a report shows."""

    subjects: Subjects
    ranking: Ranking
    #: The leading effects, centred or against their references, and a table of their sizes.
    effects: MainEffects
    sizes: pd.DataFrame
    ratio: bool
    #: For every feature, the largest first. Empty for one model.
    changes: list[Change]
    features: dict[str, OnFeature]
    #: Of the first model. Each surface comes with its H².
    strengths: Ranking | None
    surfaces: list[tuple[Effect, float]]

    @property
    def first(self) -> Subject:
        return next(iter(self.subjects.values()))


def gather(subjects: Subjects, contents: Contents, tick: Tick) -> Findings:
    """Compute a report's results."""
    first, axes = next(iter(subjects.values())), common_axes(subjects)
    for subject in subjects.values():  # refused now, and not after the other models' refits
        Bootstrap.plan(subject.request, contents.refits, cells=1)
    points = _references(subjects, axes, contents.reference)
    ratio = is_ratio(first.request, contents.contrast, points)
    changes = _changes(subjects, axes) if len(subjects) > 1 else []
    ranking = _ranking(subjects)
    totals = ranking.data.groupby("feature", sort=False)["estimate"].sum()
    order = [c.feature for c in changes] or totals.sort_values(ascending=False, kind="stable").index
    names = [str(name) for name in order[: contents.top]]
    tick(0.1)

    shown = {}
    for name in names:
        request = subjects[first_with(subjects, name)].request
        shown[name] = with_point(request, axes[name], points.get(name))[1]
    options = CurveOptions(support=_can_judge_support(first, names), refits=contents.refits)
    curves = curves_of(subjects, shown, options)
    tick(0.3)
    features = {name: _on_feature(subjects, curves[name], points.get(name)) for name in names}
    effects, sizes = {}, []
    for name, finding in features.items():
        point = finding.anchor if points else None
        parts = {
            m: _contrasted(c, finding, ratio) if points else c.centered()
            for m, c in finding.curves.items()
        }
        effects[name] = together({m: replace(part, support=None) for m, part in parts.items()})
        sizes += size_rows(finding.curves, finding.lead, span_of(finding.lead, point), ratio=ratio)
    tick(0.1)
    own = [name for name in names if name in first.model.features]
    strengths, surfaces = _pairs(first, own, contents.pairs)
    tick(0.1)
    glance = MainEffects(effects), pd.DataFrame(sizes), ratio
    return Findings(subjects, ranking, *glance, changes, features, strengths, surfaces)


def together(curves: Mapping[str, Means]) -> Effect:
    """One model's curve, or the comparison of several."""
    effects = {name: Effect(means) for name, means in curves.items()}
    return compare(effects) if len(effects) > 1 else next(iter(effects.values()))


def _references(subjects: Subjects, axes: Mapping[str, Axis], reference: Any) -> dict[str, float]:
    """Each feature's reference, encoded as in the first model that uses it."""
    if isinstance(reference, Mapping):
        require_known(reference, "reference", list(axes))
    points: dict[str, float] = {}
    for model, subject in subjects.items():
        own = {name: axis for name, axis in axes.items() if first_with(subjects, name) == model}
        given = reference
        if isinstance(reference, Mapping):
            given = {name: value for name, value in reference.items() if name in own} or True
        if own:
            points |= reference_points(subject.request, list(own.values()), given, jointly=False)
    return points


def _contrasted(means: Means, finding: OnFeature, ratio: bool) -> Means:
    """Any model's curve against the anchor, which that model may encode otherwise."""
    column = finding.lead.features[0].axis.column
    value = pd.Series(column.decode(np.array([finding.anchor])))
    return against(
        means, {column.name: means.features[0].axis.column.encode(value)[0]}, ratio=ratio
    )


def _changes(subjects: Subjects, axes: Mapping[str, Axis]) -> list[Change]:
    def values_of(feature: str, model: str) -> Floats:
        uses = feature in subjects[model].model.features
        rows = subjects[model if uses else first_with(subjects, feature)].request.rows
        return rows.columns[rows.index(feature)]

    changes = []
    for feature, curves in curves_of(subjects, axes, CurveOptions()).items():
        together(curves)  # refuses models that do not predict the same quantity
        values = {model: values_of(feature, model) for model in subjects}
        changes.append(change_of(curves, next(iter(subjects.values())), values))
    return sorted(changes, key=lambda change: -change.size)


def _ranking(subjects: Subjects) -> Ranking:
    """What one model recorded; otherwise the spread, which has the same unit in all."""
    rankings = {}
    for name, subject in subjects.items():
        model, n_trees = subject.model, subject.request.output.n_trees
        stored = next(iter(stored_importance(model, n_trees).values()), None)
        if len(subjects) == 1 and stored and set(stored.values.index) == set(model.features):
            return importance(model, n_trees=n_trees)
        rankings[name] = by_spread(subject.for_curves(model.features))
    return compare(rankings) if len(rankings) > 1 else next(iter(rankings.values()))


def _can_judge_support(subject: Subject, names: list[str]) -> bool:
    rows, weights = subject.request.rows, subject.request.weights
    own = [rows.columns[rows.index(name)] for name in names if name in subject.model.features]
    counted = True if weights is None else weights > 0
    return all((np.isfinite(values) & counted).sum() >= MIN_ROWS for values in own)


def _on_feature(subjects: Subjects, curves: dict[str, Means], point: float | None) -> OnFeature:
    name = next(iter(curves.values())).features[0].name
    model = first_with(subjects, name)
    subject, axis = subjects[model], curves[model].features[0].axis
    request = subject.part(_ICE_ROWS, [name])
    ice = row_curves(request, axis)
    if point is None:
        point = float(axis.values[axis.nearest(np.array([typical_value(request, axis)]))[0]])
    groups = divide(request, ice, DEPTH, MIN_SHARE)
    fit: Effect | None
    try:
        # Every model's predictions go into the same bins, whether or not it uses the feature.
        fit = together({m: _binned(subject, axis, other) for m, other in subjects.items()})
    except (InputError, ModelError):
        fit = None
    return OnFeature(curves, model, ice, point, groups if groups.explained else None, fit)


def _binned(lead: Subject, axis: Axis, subject: Subject) -> Means:
    labels = [label_of(label) for label in subject.request.output.labels]
    order = [labels.index(label_of(label)) for label in lead.request.output.labels]
    return modelled_beside_observed(lead.request, axis, subject.predicted[:, order])


def _pairs(
    subject: Subject, names: list[str], pairs: int
) -> tuple[Ranking | None, list[tuple[Effect, float]]]:
    if len(names) < 2 or pairs == 0:
        return None, []
    model, request, walks = subject.model, subject.request, subject.walks
    h_rows = _H_ROWS if request.engine.linear_time else _H_ROWS_SQUARED
    strengths = interactions(model, names[:8], **subject.options(h_rows, []))
    # The raw size ranks the pairs: H² can be large where there is hardly any effect to share.
    table = strengths.data.dropna(subset="feature2").sort_values("unnormalized", ascending=False)
    table = table[table["estimate"] >= WEAK].drop_duplicates(["feature", "feature2"]).head(pairs)
    keyword, size = request.output.keyword, None if walks else _SURFACE_SIZE
    most = None if request.engine.linear_time else CURVE_ROWS if walks else _SURFACE_ROWS
    surfaces = []
    for row in table.to_dict("records"):
        pair = [row["feature"], row["feature2"]]
        changes: dict[str, Any] = {keyword: [row["output"]]} if keyword else {}
        options = subject.options(most, pair, size, **changes)
        surfaces.append((partial_dependence(model, pair, **options), row["estimate"]))
    return strengths, surfaces
