"""Partial dependence: the mean prediction with some features overwritten."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, is_dask
from rangerpdp.data.grids import Axis, require_room, shape_of
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.bootstrap import BandOptions, Bootstrap
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.groups import group_means, groups_of, require_by
from rangerpdp.effects.importance import rank_features
from rangerpdp.effects.observed import observed_table
from rangerpdp.effects.options import Options, feature_names, refuse, stated, takes_options
from rangerpdp.effects.partitions import Partitions
from rangerpdp.effects.request import Request
from rangerpdp.effects.support import supports_of
from rangerpdp.effects.traversal import require_traversable, traversals
from rangerpdp.errors import InputError, ModelError, Option, one_of, whole_number
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Groups, features_of
from rangerpdp.io.progress import part, progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect
from rangerpdp.results.main_effects import MainEffects


@dataclass(frozen=True)
class CurveOptions:
    """The options of `partial_dependence` beside the common ones and those of a contrast."""

    by: str | None = None
    n_groups: int | None = None
    oob: bool = False
    support: bool = False
    refits: BandOptions = BandOptions()  # noqa: RUF009 (it is frozen)
    observed: bool | None = False
    estimator: str = "mean"
    #: Beside the observed means, give the model's for the same rows.
    modelled: bool = False

    def prepare(self, model: Model, options: Options) -> tuple[Request, Partitions | None]:
        """Refuse combinations that have no meaning, and pick the rows."""
        require_by(self.by, self.n_groups)
        refits = {Option("bootstrap"): bool(self.refits.count)}
        picking = {Option("oob", True): self.oob, **refits, **stated(options, "sample")}
        if one_of("estimator", self.estimator, ("mean", "traversal")) == "traversal":
            require_traversable(options, {Option("by"): self.by is not None, **picking})
        if self.oob:
            _refuse_beside(refits, Option("oob", True), "each refit has other bags")
        if not is_dask(options.get("data")):
            return Request.prepare(model, options, oob=self.oob), None
        given = {
            Option("support", True): self.support,
            Option("observed", True): bool(self.observed),
        }
        _refuse_beside(given | picking, "a Dask DataFrame", "it needs rows in memory")
        partitions = Partitions(model, options, self.by)
        return partitions.request, partitions

    def curves(
        self, request: Request, grids: list[list[Axis]], partitions: Partitions | None
    ) -> list[Means]:
        """The curve on each grid, by the estimator that was asked for."""
        if self.estimator == "mean":
            return mean_curves(request, grids, self, partitions)
        curves = traversals(request, grids)
        if not (self.support or self.observed):
            return curves
        beside = mean_curves(request, grids, self)  # these describe the rows, whatever the curve
        pairs = zip(curves, beside, strict=True)
        return [replace(c, support=rows.support, observed=rows.observed) for c, rows in pairs]


def _refuse_beside(given: dict[Option, bool], other: str | Option, reason: str) -> None:
    refuse(given, " does not go with ", other, f": {reason}. Leave one of them out.")


@takes_options()
def partial_dependence(
    model: Model,
    features: str | Sequence[str],
    *,
    reference: Any = None,
    contrast: str | None = None,
    by: str | None = None,
    n_groups: int | None = None,
    oob: bool = False,
    support: bool = False,
    bootstrap: int | str | None = None,
    level: float | None = None,
    band: str | None = None,
    cluster: str | None = None,
    observed: bool | None = None,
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
    reference : value, level, True or dict, optional
        Show the curve against its own value there. An automatic grid gains that point. True
        takes the heaviest level or the median. Of several features, a dict may name only some;
        there is then a contrast at each value of the others.
    contrast : {"difference", "ratio"}, optional
        How the two means are compared; by default as a difference. Each refit of `bootstrap`
        is compared with its own value at the reference.
    by : str, optional
        A column of the reference data; each of its groups gets its own mean.
    n_groups : int, optional
        How many quantile groups a numeric `by` is cut into; 4 by default.
    oob : bool
        For ranger: average each training row over the trees that did not see it.
    support : bool
        Add `support`, the share of rows for which the grid value is plausible.
    bootstrap : int or "fast", optional
        Refit this many times on resampled training rows, and add `lower` and `upper`. For ranger,
        "fast" takes the band from small forests, in the time of about ten fits. The band shows how
        much the model moves. For whether the effect is real, see `corrected`.
    level : float, optional
        The level of that band; 0.95 by default.
    band : {"pointwise", "simultaneous"}, optional
        By default the band is the central `level` of the refits at each point. A simultaneous
        band is wider, so as to hold the whole of a curve with probability `level`.
    cluster : str, optional
        A column whose rows with one value are not independent. Refits resample whole clusters.
    observed : bool, optional
        Add the observed response in bins of the feature, as `.observed` and in the plot. With
        `exposure` that is the default, where the rows have a response to compare. With a
        `reference`, the model's mean for the same rows is beside it, as `modelled`.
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
    refits = BandOptions(bootstrap, level, band, cluster)
    own = CurveOptions(
        by, n_groups, oob, support, refits, observed, estimator, reference is not None
    )
    request, partitions = own.prepare(model, options)
    compared = Contrast.of(request, axes_of(request, names), reference, contrast)
    (means,) = own.curves(request, [compared.evaluated], partitions)
    return Effect(compared.applied(means))


@takes_options()
def main_effects(
    model: Model,
    features: Sequence[str] | None = None,
    top: int | None = None,
    *,
    reference: Any = None,
    contrast: str | None = None,
    by: str | None = None,
    n_groups: int | None = None,
    oob: bool = False,
    support: bool = False,
    bootstrap: int | str | None = None,
    level: float | None = None,
    band: str | None = None,
    cluster: str | None = None,
    observed: bool | None = None,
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
    reference : True or dict, optional
        Show each curve against its own value at the heaviest level or the median, or at the
        value that the dict gives for its feature.
    contrast, by, n_groups, oob, support, bootstrap, level, band, cluster, observed, estimator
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
    refits = BandOptions(bootstrap, level, band, cluster)
    own = CurveOptions(
        by, n_groups, oob, support, refits, observed, estimator, reference is not None
    )
    request, partitions = own.prepare(model, options)
    names = model.features if features is None else feature_names(features)
    axes = axes_of(request, names, jointly=False)
    compared = Contrast.of(request, axes, reference, contrast, jointly=False)
    kept = list(range(len(names)))
    if top is not None:
        kept = rank_features(request, axes)[: whole_number("top", top)]
    every = own.curves(request, [[compared.evaluated[k]] for k in kept], partitions)
    return MainEffects({means.features[0].name: Effect(compared.applied(means)) for means in every})


def _observed(
    request: Request,
    axes: list[Axis],
    groups: Groups | None,
    own: CurveOptions,
    partitions: Partitions | None,
) -> pd.DataFrame | None:
    if not (own.observed or (own.observed is None and request.output.exposure and not partitions)):
        return None
    # If nobody asked, rows that have no response are no fault.
    with suppress(*(() if own.observed else (InputError, ModelError))):
        return observed_table(request, axes, groups, request.predictions if own.modelled else None)
    return None


def mean_curves(
    request: Request,
    grids: list[list[Axis]],
    own: CurveOptions,
    partitions: Partitions | None = None,
    groups: Groups | None = None,
) -> list[Means]:
    """The partial dependence on each grid, in the `groups` or else in those of `own.by`."""
    request.axes += [axis for axes in grids for axis in axes]
    groups = groups or (None if partitions else groups_of(request, own.by, own.n_groups))
    cells = sum(math.prod(shape_of(axes)) for axes in grids)
    cells *= len(request.output.labels) * len(groups or [0])
    require_room(cells)
    plan = Bootstrap.plan(request, own.refits, cells)
    observed = [_observed(request, axes, groups, own, partitions) for axes in grids]
    # Rough shares of the time, for the progress bar: the curves, their support, the refits.
    costs = np.array([1, 5 * own.support, 5 * (plan.count if plan else 0)])
    for_means, for_support, for_refits = costs / costs.sum()
    statistic = partial(
        group_means, weights=request.weights, codes=groups.codes if groups else None
    )
    with progress_bar("Partial dependence", request.options.get("progress")) as tick:
        supports: Sequence[Floats | None] = [None] * len(grids)
        if own.support:
            supports = supports_of(request, grids, groups, part(tick, for_support))
        if partitions:
            groups, estimates = partitions.means(grids, own.n_groups)
        elif groups is None:
            estimates = [mean[None] for mean in request.means(grids, part(tick, for_means))]
        else:
            estimates = statistic(request.engine, request.rows, grids, tick=part(tick, for_means))
        bands: Sequence[Refits | None] = [None] * len(grids)
        if plan:
            bands = plan.run(request, grids, statistic, part(tick, for_refits), estimates)

    provenance = request.provenance()
    if partitions:
        provenance = replace(provenance, n_rows=partitions.n_rows)
    return [
        Means(
            "dependence",
            provenance,
            features_of(axes, request.rows, request.weights),
            estimates[k],
            weights=request.weights,
            groups=groups,
            band=bands[k],
            support=supports[k],
            observed=observed[k],
        )
        for k, axes in enumerate(grids)
    ]
