"""Corrected curves: a feature's effect as the data bear it out, with a confidence interval."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.bootstrap import BandOptions
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.correction import curves
from rangerpdp.effects.correction.curves import Correction, NoEffectKnownError, Stratum
from rangerpdp.effects.correction.held_out import HeldOut, held_out
from rangerpdp.effects.correction.study import Study
from rangerpdp.effects.groups import group_means, groups_of
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, Option, listing, warn
from rangerpdp.estimates.bands import Interval
from rangerpdp.estimates.contrast import against, cut_to
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import Groups, features_of, output_column
from rangerpdp.io.progress import part, progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect
from rangerpdp.results.main_effects import MainEffects


@takes_options("times", "quantiles", "scale", "transform")
def corrected(
    model: Model,
    features: str | Sequence[str] | None = None,
    *,
    reference: Any = True,
    contrast: str | None = None,
    by: str | None = None,
    n_groups: int | None = None,
    cluster: str | None = None,
    level: float | None = None,
    band: str | None = None,
    unseen: bool = False,
    **options: Unpack[Options],
) -> Effect | MainEffects:
    """Each feature's curve, corrected by the model's errors on rows that it has not seen.

    A forest flattens real effects, and lends a strong feature's effect to its neighbours. The
    corrected curve estimates how the response itself goes with the feature, and has a confidence
    interval. It is an association, adjusted for the model's other features and for nothing else.

    Parameters
    ----------
    model : Model
        Of a numeric response, classes, or with `exposure` a rate.
    features : str or list of str, optional
        One name gives an `Effect`, and a list gives `MainEffects`. By default all features are
        taken, but for those whose effect these rows cannot tell, of which a warning says why.
    reference : value, level, True, dict or None
        What each curve is taken against; by default the heaviest level or the median. None gives
        the adjusted means themselves.
    contrast, by, n_groups
        As for `partial_dependence`.
    cluster : str, optional
        A column whose rows with one value are not independent, such as a patient or a school.
    level : float, optional
        The confidence level; 0.95 by default.
    band : {"pointwise", "simultaneous"}, optional
        Whether that level holds at each point, as by default, or for a whole curve at once.
    unseen : bool
        States that the model was trained on none of the rows. It is needed only where its training
        rows cannot be established.
    **options
        The common options, but for those that choose another quantity than the response's mean.

    Returns
    -------
    Effect or MainEffects
        `data` has `estimate`, `lower`, `upper`, and the model's own curve as `uncorrected`. The
        estimate is smoothed and the interval is not, so it need not lie in the middle.
        `tests` has p-values: `p_flat` for no effect, `p_model` for the model's curve being right,
        and with `by` `p_groups` for equal effects in all groups.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("medv", rp.r_data("Boston", "MASS"), seed=1)
    >>> tests = rp.corrected(forest, ["rm", "zn"]).tests
    >>> (tests["p_flat"] < 0.01).tolist()
    [True, False]
    """
    request = Request.prepare(model, options)
    names = model.features if features is None else feature_names(features)
    names = [name for name in names if features is not None or name != by]
    if by in names:
        raise InputError(Option("by", by), " is the feature itself. Group by another column.")
    alone = isinstance(features, str)
    axes = axes_of(request, names, jointly=False)
    jointly = alone and reference is not True
    compared = Contrast.of(request, axes, reference, contrast, jointly=jointly)
    width, groups = BandOptions(None, level, band, cluster), groups_of(request, by, n_groups)
    found, refused = corrected_curves(request, compared, groups, width, unseen, features is None)[
        :2
    ]
    if refused and not found:
        raise next(iter(refused.values()))
    if refused:
        warn(f"Left out {listing(refused)}. {' '.join(map(str, refused.values()))}")
    effects = {name: Effect(means) for name, means in found.items()}
    return effects[names[0]] if alone else MainEffects(effects)


def corrected_curves(
    request: Request,
    compared: Contrast,
    groups: Groups | None,
    width: BandOptions,
    unseen: bool,
    may_skip: bool,
) -> tuple[dict[str, Means], dict[str, NoEffectKnownError], HeldOut]:
    """By feature its curves, or if it `may_skip` one, why it has none; and the errors' source."""
    width.width()
    study, pairs = Study.of(request, width.cluster), []
    refused: dict[str, NoEffectKnownError] = {}

    @contextmanager
    def skipping() -> Iterator[None]:
        try:
            yield
        except NoEffectKnownError as error:
            if not may_skip:
                raise
            refused[str(error.column)] = error

    for axis in compared.evaluated:
        with skipping():
            curves.require_room(axis, typical := curves.typical_axis(request, axis))
            pairs.append((axis, typical))
    study.require_enough(np.flatnonzero(study.weights > 0), "")
    request.axes += [typical for _, typical in pairs]
    found = {}
    with progress_bar("Correcting", request.options.get("progress")) as tick:
        few = [replace(typical, values=typical.values[: curves.BASELINE]) for _, typical in pairs]
        errors = held_out(request, few, width.cluster, unseen, part(tick, 0.3))
        strata = Stratum.every(request, study, errors.own, groups)
        request.notes.append(f"Corrected by the model's errors {errors.source}.")
        if unused := len(request.rows) - sum(len(stratum.rows) for stratum in strata):
            request.notes.append(f"Rows with no response, weight or such error: {unused:,}.")
        for (axis, typical), predicted in zip(pairs, errors.curves, strict=True):
            point = compared.points.get(axis.column.name)
            base = None if point is None else int(np.flatnonzero(axis.values == point)[0])
            one = Correction(
                request, axis, base, compared.ratio, *width.width(), typical, predicted
            )
            with skipping():
                for stratum in strata:
                    one.add(stratum)
                found[axis.column.name] = _means(one, compared, groups, width.cluster)
            tick(0.7 / len(pairs))
    return found, refused, errors


def _means(
    one: Correction, compared: Contrast, groups: Groups | None, cluster: str | None
) -> Means:
    request, name = one.request, one.axis.column.name
    provenance, output = request.provenance(), request.output
    features = features_of([one.axis], request.rows, request.weights)
    grids, codes = [[one.axis], [one.typical]], groups.codes if groups else None
    shown, typical = group_means(request.engine, request.rows, grids, request.weights, codes)
    own = Means("corrected", provenance, features, shown, request.weights, groups)
    if compared.points:
        own = against(own, compared.points, ratio=compared.ratio)
    estimate, lower, upper = (
        cut_to(replace(own, estimate=values), [compared.shown[name]]).estimate
        for values in np.swapaxes(one.found, 0, 1)
    )
    own = cut_to(own, [compared.shown[name]])
    if np.isnan(estimate).all():
        problem = f" lies wholly beyond the rows' values of {name!r}, where the data say nothing."
        raise InputError(Option("grid"), problem)
    if gaps := bool(np.isnan(estimate).any()):
        note = "Values that the rows do not reach are left out."
        provenance = replace(provenance, notes=(*provenance.notes, note))
    labels = {"output": output_column(output)} if output.kind == "class" else {}
    return replace(
        own,
        provenance=provenance,
        estimate=estimate,
        band=Interval(one.level, one.simultaneous, cluster, np.array([lower, upper])),
        has_gaps=gaps,
        uncorrected=own.estimate,
        tests=pd.DataFrame({"feature": name, **labels, **one.tests(typical, groups is not None)}),
    )
