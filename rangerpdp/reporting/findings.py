"""The computations behind a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.effects.axes import with_point
from rangerpdp.effects.bootstrap import BandOptions, Bootstrap
from rangerpdp.effects.contrasts import is_ratio, reference_points
from rangerpdp.effects.dependence import CurveOptions
from rangerpdp.effects.ice import row_curves
from rangerpdp.effects.importance import by_spread, importance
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
from rangerpdp.reporting.evidence import Evidence, evidence_of
from rangerpdp.reporting.sizes import Span, size_rows, span_in, span_of
from rangerpdp.reporting.story import Story, story_of
from rangerpdp.reporting.subjects import (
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

Subjects = Mapping[str, Subject]


@dataclass(frozen=True)
class Contents:
    """What a report is asked to hold."""

    features: Sequence[str] | None
    top: int
    pairs: int
    refits: BandOptions
    reference: Any
    contrast: str | None
    by: str | None
    n_groups: int | None
    unseen: bool
    loss: str | None


@dataclass(frozen=True)
class InModel:
    """One feature in one model that uses it."""

    curve: Means
    span: Span
    ice: RowCurves
    subgroups: Subgroups | None


@dataclass(frozen=True)
class OnFeature:
    """What is found on one feature."""

    #: By model. That of a model which does not use it is flat.
    curves: dict[str, Means]
    details: dict[str, InModel]
    #: Lines of the summary, one for each model.
    sizes: list[dict[str, Any]]
    #: Mean predictions by bin, with the observed response, if the rows have one to compare.
    fit: Effect | None
    #: By model, the curves in the groups of `by`.
    grouped: dict[str, Means] | None

    @property
    def lead(self) -> InModel:
        """In the first model that uses it."""
        return next(iter(self.details.values()))


@dataclass(frozen=True)
class Findings:
    """Everything that a report shows."""

    subjects: Subjects
    ratio: bool
    ranking: Ranking
    #: The leading effects, centred or against their references.
    effects: MainEffects
    features: dict[str, OnFeature]
    #: For every feature, the largest first. Empty for one model.
    changes: list[Change]
    #: By model.
    evidence: dict[str, Evidence]
    stories: dict[str, Story]

    @property
    def first(self) -> Subject:
        return next(iter(self.subjects.values()))


def gather(subjects: Subjects, contents: Contents, tick: Tick) -> Findings:
    """Compute a report's results."""
    first, axes = next(iter(subjects.values())), common_axes(subjects)
    require_known(dict.fromkeys(contents.features or ()), "features", list(axes))
    for subject in subjects.values():  # refused now, and not after the other models' refits
        Bootstrap.plan(subject.request, contents.refits, cells=1)
    points = _references(subjects, axes, contents.reference)
    ratio = is_ratio(first.request, contents.contrast, points)
    changes = _changes(subjects, axes, ratio) if len(subjects) > 1 else []
    ranking = _ranking(subjects, contents.loss)
    totals = ranking.data.groupby("feature", sort=False)["estimate"].sum()
    order = [c.feature for c in changes] or totals.sort_values(ascending=False, kind="stable").index
    names = list(contents.features or map(str, order[: contents.top]))
    tick(0.15)

    shown = {}
    for name in names:
        request = subjects[first_with(subjects, name)].request
        shown[name] = with_point(request, axes[name], points.get(name))[1]
    options = CurveOptions(support=_can_judge_support(subjects, names), refits=contents.refits)
    curves, grouped = curves_of(subjects, shown, options), {}
    if contents.by is not None:
        grouped = curves_of(subjects, shown, CurveOptions(contents.by, contents.n_groups))
    tick(0.3)
    features = {
        name: _on_feature(subjects, curves[name], grouped.get(name), points.get(name), ratio)
        for name in names
    }
    if not (changes or contents.features):
        features = dict(sorted(features.items(), key=lambda item: -_size(item[1], ratio)))
    effects = {name: _effect(found, bool(points), ratio) for name, found in features.items()}
    tick(0.1)
    evidence, stories, label = {}, {}, focus_of(subjects)
    for model, subject in subjects.items():
        own = {
            name: found.details[model] for name, found in features.items() if model in found.details
        }
        spans = {name: (d.curve.features[0].axis, d.span) for name, d in own.items()}
        evidence[model] = evidence_of(subject, spans, label, contents.contrast, contents.unseen)
        stories[model] = story_of(
            subject, {n: d.curve for n, d in own.items()}, label, contents.pairs, ratio
        )
        tick(0.4 / len(subjects))
    return Findings(
        subjects, ratio, ranking, MainEffects(effects), features, changes, evidence, stories
    )


def focus_of(subjects: Subjects) -> Any:
    """The class, time or quantile of which the page tells. The tables have all of them."""
    first = next(iter(subjects.values()))
    return first.request.output.labels[first.focus]


def together(curves: Mapping[str, Means]) -> Effect:
    """One model's curve, or the comparison of several."""
    effects = {name: Effect(means) for name, means in curves.items()}
    return compare(effects) if len(effects) > 1 else next(iter(effects.values()))


def _size(found: OnFeature, ratio: bool) -> float:
    size = found.sizes[0]["estimate"]
    return float(abs(np.log(max(size, 1e-300)) if ratio else size))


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


def _effect(found: OnFeature, contrasted: bool, ratio: bool) -> Effect:
    """All models' curves, centred or else against the start of the span."""
    parts, lead = {}, found.lead
    for model, means in (found.grouped or found.curves).items():
        means, (feature,) = replace(means, support=None), means.features
        if not contrasted:
            parts[model] = means.centered()
            continue
        # Each model may encode the value in its own way.
        axis = lead.curve.features[0].axis
        value = pd.Series(axis.column.decode(axis.values[[lead.span.start]]))
        point = feature.axis.column.encode(value)[0]
        parts[model] = against(means, {feature.name: point}, ratio=ratio)
    return together(parts)


def _changes(subjects: Subjects, axes: Mapping[str, Axis], ratio: bool) -> list[Change]:
    def values_of(feature: str, model: str) -> Floats:
        uses = feature in subjects[model].model.features
        rows = subjects[model if uses else first_with(subjects, feature)].request.rows
        return rows.columns[rows.index(feature)]

    for curves in curves_of(subjects, axes, CurveOptions()).values():
        together(curves)  # refuses models that do not predict the same quantity
    changes, first = [], next(iter(subjects.values()))
    for feature, curves in curves_of(subjects, axes, CurveOptions(), may_refit=True).items():
        values = {model: values_of(feature, model) for model in subjects}
        unused = [name for name, each in subjects.items() if feature not in each.model.features]
        changes.append(change_of(curves, first, values, unused, ratio=ratio))
    return sorted(changes, key=lambda change: (not change.size > change.by_refitting, -change.size))


def _ranking(subjects: Subjects, loss: str | None) -> Ranking:
    """By a loss; or what one model recorded; or the spread, which has the same unit in all."""
    rankings = {}
    for name, subject in subjects.items():
        model, n_trees = subject.model, subject.request.output.n_trees
        stored = next(iter(stored_importance(model, n_trees).values()), None)
        if loss is not None:
            rankings[name] = importance(model, loss=loss, **subject.options(None, []))
        elif len(subjects) == 1 and stored and set(stored.values.index) == set(model.features):
            return importance(model, n_trees=n_trees)
        else:
            rankings[name] = by_spread(subject.for_curves(model.features))
    return compare(rankings) if len(rankings) > 1 else next(iter(rankings.values()))


def _can_judge_support(subjects: Subjects, names: list[str]) -> bool:
    for subject in subjects.values():
        rows, weights = subject.request.rows, subject.request.weights
        own = [rows.columns[rows.index(name)] for name in names if name in subject.model.features]
        counted = True if weights is None else weights > 0
        if any((np.isfinite(values) & counted).sum() < MIN_ROWS for values in own):
            return False
    return True


def _on_feature(
    subjects: Subjects,
    curves: dict[str, Means],
    grouped: dict[str, Means] | None,
    point: float | None,
    ratio: bool,
) -> OnFeature:
    name = next(iter(curves.values())).features[0].name
    leader = first_with(subjects, name)
    lead, details = curves[leader], {}
    label = focus_of(subjects)
    span = span_of(lead, subjects[leader].position(label), point, ratio=ratio)
    for model, subject in subjects.items():
        if name in subject.model.features:
            own = span_in(curves[model], lead, span)
            own = own or span_of(curves[model], subject.position(label), ratio=ratio)
            details[model] = _in_model(subject, curves[model], own, ratio)
    fit: Effect | None
    try:
        # Every model's predictions go into the same bins, whether or not it uses the feature.
        axis = lead.features[0].axis
        fit = together({m: _binned(subjects[leader], axis, each) for m, each in subjects.items()})
    except (InputError, ModelError):
        fit = None
    return OnFeature(curves, details, size_rows(curves, lead, span, ratio=ratio), fit, grouped)


def _in_model(subject: Subject, curve: Means, span: Span, ratio: bool) -> InModel:
    request = subject.part(_ICE_ROWS, [curve.features[0].name])
    ice = row_curves(request, curve.features[0].axis)
    if not ratio:
        groups = divide(request, ice, DEPTH, MIN_SHARE)
    else:  # a row that is predicted nothing would have no ratio
        ice = replace(ice, values=np.maximum(ice.values, 1e-6 * ice.values.mean()))
        groups = divide(request, replace(ice, values=np.log(ice.values)), DEPTH, MIN_SHARE)
        groups = replace(groups, estimates=replace(ice, groups=groups.estimates.groups).mean())
    return InModel(curve, span, ice, groups if groups.explained else None)


def _binned(lead: Subject, axis: Axis, subject: Subject) -> Means:
    order = list(map(subject.position, lead.request.output.labels))
    return modelled_beside_observed(lead.request, axis, subject.request.predictions[:, order])
