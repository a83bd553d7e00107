"""Partial dependence: the mean prediction with some features overwritten."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from rangerpdp.data.frames import Floats, is_dask
from rangerpdp.data.grids import Axis, require_room, shape_of
from rangerpdp.effects.bootstrap import Bootstrap, refit_curves
from rangerpdp.effects.groups import group_means, groups_of
from rangerpdp.effects.importance import rank_features
from rangerpdp.effects.observed import observed_table
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.partitions import Partitions
from rangerpdp.effects.request import Request
from rangerpdp.effects.support import support_of
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import InputError, ModelError, one_of, whole_number
from rangerpdp.estimates.table import features_of, tidy
from rangerpdp.io.progress import part, progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect, central
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.trees.ensemble import NoTreesError


@dataclass(frozen=True)
class _Extras:
    """The options of `partial_dependence` beside the common ones."""

    by: str | None
    n_groups: int
    oob: bool
    support: bool
    bootstrap: int | None
    level: float
    observed: bool
    estimator: str

    def prepare(self, model: Model, options: Options) -> tuple[Request, Partitions | None]:
        """Refuse combinations that have no meaning, and pick the rows."""
        on_rows = {"oob": self.oob, "support": self.support, "observed": self.observed}
        on_rows |= {"bootstrap": bool(self.bootstrap), "sample": options.get("sample") is not None}
        traversal = one_of("estimator", self.estimator, ("mean", "traversal")) == "traversal"
        if traversal:
            given = {"by": self.by is not None, "weights": options.get("weights") is not None}
            given |= {name: on_rows[name] for name in ("oob", "bootstrap", "sample")}
            given["engine='substitute'"] = options.get("engine") == "substitute"
            given["scale='label'"] = options.get("scale") == "label"
            _refuse(given, "estimator='traversal'", "it reads the trees and averages over no rows")
        if self.oob:
            _refuse({"bootstrap": bool(self.bootstrap)}, "oob=True", "each refit has other bags")
        if not is_dask(options.get("data")):
            return Request.prepare(model, options, oob=self.oob), None
        _refuse({**on_rows, "traversal": traversal}, "a Dask DataFrame", "it needs rows in memory")
        partitions = Partitions(model, options, self.by)
        return partitions.request, partitions


def _refuse(given: dict[str, bool], other: str, reason: str) -> None:
    for name, is_given in given.items():
        if is_given:
            raise InputError(f"{name} does not go with {other}: {reason}. Leave one of them out.")


@takes_options()
def partial_dependence(
    model: Model,
    features: str | Sequence[str],
    *,
    by: str | None = None,
    n_groups: int = 4,
    oob: bool = False,
    support: bool = False,
    bootstrap: int | None = None,
    level: float = 0.95,
    observed: bool = False,
    estimator: str = "mean",
    **options: Unpack[Options],
) -> Effect:
    """The mean prediction over the reference rows, with `features` set to each grid value.

    PD(v) = Σ w_i f(v, x_i) / Σ w_i, where x_i is the rest of row i (Friedman, 2001). Where
    features are correlated it averages over rows that could not exist: see `support`.

    Parameters
    ----------
    model : Model
    features : str or list of str
        One to three features, taken jointly.
    by : str, optional
        A column of the reference data; each of its groups gets its own mean.
    n_groups : int
        How many quantile groups a numeric `by` is cut into.
    oob : bool
        For ranger: average each training row over the trees that did not see it.
    support : bool
        Add `support`, the share of rows for which the grid value is plausible.
    bootstrap : int, optional
        Refit this many times on resampled training rows, and add `lower` and `upper`.
    level : float
        The central share of the refitted curves that lies between `lower` and `upper`.
    observed : bool
        Add the observed response in bins of the feature, as `.observed` and in the plot.
    estimator : {"mean", "traversal"}
        "traversal" gives the numbers of gbm's `plot.gbm`, which are not a mean over rows.
    **options
        The common options. `data` may also be a Dask DataFrame.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("mpg ~ .", rp.r_data("mtcars"), seed=1)
    >>> rp.partial_dependence(forest, "cyl").data["cyl"].tolist()
    [4.0, 6.0, 8.0]
    """
    names = feature_names(features, most=3)
    extras = _Extras(by, n_groups, oob, support, bootstrap, level, observed, estimator)
    request, partitions = extras.prepare(model, options)
    return _compute(request, partitions, [request.axes(names)], extras)[0]


@takes_options()
def main_effects(
    model: Model,
    features: Sequence[str] | None = None,
    top: int | None = None,
    *,
    by: str | None = None,
    n_groups: int = 4,
    oob: bool = False,
    support: bool = False,
    bootstrap: int | None = None,
    level: float = 0.95,
    observed: bool = False,
    estimator: str = "mean",
    **options: Unpack[Options],
) -> MainEffects:
    """The partial dependence on each of several features, one at a time.

    Parameters
    ----------
    model : Model
    features : list of str, optional
        By default all of the model's.
    top : int, optional
        Keep the most important so many, in order, by the default measure of `importance`.
    by, n_groups, oob, support, bootstrap, level, observed, estimator
        As for `partial_dependence`. One set of refits serves all features.
    **options
        The common options. `data` may also be a Dask DataFrame.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("Species", rp.r_data("iris"), seed=1)
    >>> sorted(rp.main_effects(forest, top=2))
    ['Petal.Length', 'Petal.Width']
    """
    extras = _Extras(by, n_groups, oob, support, bootstrap, level, observed, estimator)
    request, partitions = extras.prepare(model, options)
    names = model.features if features is None else feature_names(features)
    axes = dict(zip(names, request.axes(names, jointly=False), strict=True))
    if top is not None:
        names = rank_features(request, list(axes.values()))[: whole_number("top", top)]
    effects = _compute(request, partitions, [[axes[name]] for name in names], extras)
    return MainEffects(dict(zip(names, effects, strict=True)))


def _compute(
    request: Request, partitions: Partitions | None, grids: list[list[Axis]], extras: _Extras
) -> list[Effect]:
    """One result for each grid."""
    groups = None if partitions else groups_of(request, extras.by, extras.n_groups)
    cells = max(math.prod(shape_of(axes)) for axes in grids) * len(request.output.labels)
    require_room(cells * len(groups or [0]))
    plan = Bootstrap.plan(request, extras.bootstrap, extras.level, cells * len(groups or [0]))
    observed = [
        observed_table(request, axes, groups) if extras.observed else None for axes in grids
    ]
    # Rough shares of the time, for the progress bar: the curves, their support, the refits.
    costs = np.array([1, 5 * extras.support, 5 * (plan.count if plan else 0)])
    shares = costs / costs.sum()
    with progress_bar("Partial dependence", request.options.get("progress")) as tick:
        each = part(tick, shares[1] / len(grids))
        supports = [
            support_of(request, axes, groups, each) if extras.support else None for axes in grids
        ]
        if partitions:
            groups, means = partitions.means(grids, extras.n_groups)
        elif extras.estimator == "traversal":
            means = [_traversal(request, axes) for axes in grids]
        else:
            codes, share = groups.codes if groups else None, part(tick, shares[0])
            means = group_means(request.engine, request.rows, grids, request.weights, codes, share)
        refits = plan and refit_curves(plan, request, grids, groups, part(tick, shares[2]))

    effects = []
    for k, axes in enumerate(grids):
        features = features_of(axes, request.rows)
        blocks: dict[str, Any] = {"group": groups.column()} if groups else {}
        values = {"estimate": means[k]}
        if plan and refits:
            values["lower"], values["upper"] = central(refits.curves[k], plan.level)
        if (shares_plausible := supports[k]) is not None:
            values["support"] = np.broadcast_to(shares_plausible[..., None], means[k].shape)
        effect = Effect(
            tidy(features, request.output, blocks, **values),
            request.provenance()
            if not partitions
            else replace(request.provenance(), n_rows=partitions.n_rows),
            features,
            "Partial dependence",
            request.output.mean_quantity(),
            weights=request.weights,
            groups=groups,
            observed=observed[k],
        )
        if plan and refits:
            effect = refits.attach(effect, plan, k)
        effects.append(_as_traversal(effect) if extras.estimator == "traversal" else effect)
    return effects


def _traversal(request: Request, axes: list[Axis]) -> Floats:
    try:
        engine = tree_engine(request.model, request.output, request.rows, None, required=True)
    except NoTreesError as reason:
        raise ModelError(
            f"estimator='traversal' needs the trees of a gbm, but {reason}. Use the default."
        ) from None
    return engine.traversal(axes)[None]


def _as_traversal(effect: Effect) -> Effect:
    quantity = effect.provenance.output.quantity()
    after = () if effect.provenance.output.linear else ("Transformed after averaging.",)
    return replace(
        effect,
        provenance=replace(
            effect.provenance, rows="the trees' node weights", n_rows=0, notes=after
        ),
        method="Traversal estimate (plot.gbm)",
        label=f"{quantity[0].upper()}{quantity[1:]} (traversal estimate)",
        basis="Traversal estimate, as in plot.gbm, from",
    )
