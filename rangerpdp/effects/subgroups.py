"""For whom a feature's effect differs: a small tree on the rows' centred ICE curves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.bootstrap import BandOptions
from rangerpdp.effects.conditions import Condition, rule_of
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.dependence import CurveOptions, mean_curves
from rangerpdp.effects.ice import row_curves
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.effects.splitting import best_split
from rangerpdp.errors import InputError, Option, whole_number
from rangerpdp.estimates.contrast import cut_to
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.table import Groups
from rangerpdp.models.model import Model
from rangerpdp.results.subgroups import Subgroups

DEPTH, MIN_SHARE = 2, 0.1
#: Splits are sought among this many principal components of the curves, found on this many rows.
_COMPONENTS, _BASIS_ROWS = 6, 2_000
#: No split is made that removes less than this share of the variance of the predictions.
_LEAST = 0.001


@takes_options()
def subgroups(
    model: Model,
    feature: str,
    *,
    reference: Any = None,
    contrast: str | None = None,
    depth: int = DEPTH,
    min_share: float = MIN_SHARE,
    bootstrap: int | str | None = None,
    level: float | None = None,
    band: str | None = None,
    cluster: str | None = None,
    **options: Unpack[Options],
) -> Subgroups:
    """Divide the rows, by their other features, into groups in which a feature acts alike.

    Each row's ICE curve is centred on its own mean. Each split is the threshold, or the set of
    levels, that most reduces the weighted sum of squares of those curves about their group's
    mean (Herbinger, Bischl and Casalicchio, 2022). Trees give even an additive effect some
    spread, so a split is made only if it is both clear and large. The groups describe the model;
    they are no test of an interaction in the world.

    Parameters
    ----------
    model : Model
    feature : str
    reference, contrast
        As for `partial_dependence`, for each group's mean. They do not change the groups, unless
        the grid is one value: the rows are then divided by that contrast.
    depth : int
        The most splits in one rule.
    min_share : float
        The least share of the rows' weight in a group.
    bootstrap, level, band, cluster
        As for `partial_dependence`: a band for each group's curve or contrast. The groups stay
        as they were found, so it does not allow for their having been chosen.
    **options
        The common options. One set of groups serves all classes, times or quantiles. A link is
        itself an interaction on the response scale; `scale="link"` leaves it out.

    Examples
    --------
    >>> import pandas as pd, rangerpdp as rp
    >>> rows = pd.DataFrame({"dose": [0.0, 1, 2] * 4, "age": range(20, 80, 5)})
    >>> model = rp.from_function(lambda d: d.dose * (d.age > 50), rows)
    >>> rp.subgroups(model, "dose").rules.rule.tolist()
    ['age ≤ 50', 'age > 50']
    """
    names, depth = feature_names(feature, most=1), whole_number("depth", depth)
    if not isinstance(min_share, int | float) or not 0 < min_share <= 0.5:
        problem = f" must be above 0 and at most 0.5, not {min_share!r}."
        raise InputError(Option("min_share"), problem)
    request = Request.prepare(model, options)
    if len(model.features) < 2:
        raise InputError("Subgroups need a model with at least two features.")
    (axis,) = axes_of(request, names)
    compared = Contrast.of(request, [axis], reference, contrast)
    curves = row_curves(request, compared.evaluated[0])
    # One grid value has no shape, but its contrast with the reference has.
    found = divide(request, cut_to(curves, [axis]) if len(axis) > 1 else curves, depth, min_share)
    refits, groups = BandOptions(bootstrap, level, band, cluster), found.estimates.groups
    if refits != BandOptions():
        own = CurveOptions(refits=refits)
        (means,) = mean_curves(request, [compared.evaluated], own, groups=groups)
        means = replace(means, provenance=replace(means.provenance, notes=found.provenance.notes))
    elif compared.points:
        means = replace(curves, groups=groups, provenance=found.provenance).mean()
    else:
        return found
    return replace(found, estimates=compared.applied(means))


def divide(request: Request, curves: RowCurves, depth: int, min_share: float) -> Subgroups:
    """The subgroups of a request's rows, whose uncentred ICE curves these are."""
    model, rows = request.model, request.rows
    n_fitted = len(model.table_and_rows(None)[1] if model.has_rows else request.all_rows)
    search = _Search.of(rows, curves, min_share, n_fitted)
    parts = search.grow(np.arange(len(rows)), (), depth)
    codes = np.empty(len(rows), dtype=np.intp)
    for code, (members, _) in enumerate(parts):
        codes[members] = code
    labels = pd.CategoricalDtype(pd.RangeIndex(1, len(parts) + 1))
    groups = Groups("subgroup", labels, codes, tuple(rule_of(path) for _, path in parts))
    explained, note = 0.0, "No split of the rows is both clear and large."
    if len(parts) > 1:
        explained = 1 - sum(search.spread(members) for members, _ in parts) / search.whole
        note = f"The groups explain {explained:.0%} of the spread among centred ICE curves."
        if not request.output.linear:
            note += " On this scale even an additive model has such spread."
    provenance = replace(curves.provenance, notes=(*curves.provenance.notes, note))
    means = replace(curves, groups=groups, provenance=provenance).mean()
    return Subgroups(means, explained, curves.frame.index, curves.positions)


@dataclass(frozen=True)
class _Search:
    """The rows, and their curves in a form that is quick to split.

    Sums over all rows avoid `@`: on a busy machine, BLAS's threads cost more than the work.
    """

    rows: Rows
    feature: int
    #: Adding up to 1, so that sums of squares are variances.
    weights: Floats
    min_share: float
    #: Our best guess at the number of rows that the model was fitted on.
    n_fitted: int
    #: Rows by grid values and labels: the centred curves, less their mean over the rows.
    deviations: Floats
    #: Each row's sum of their squares; and components by rows, their leading part.
    squares: Floats
    components: Floats
    #: The spread of all the curves, and the variance of the predictions in them.
    whole: float
    variance: float

    @classmethod
    def of(cls, rows: Rows, curves: RowCurves, min_share: float, n_fitted: int) -> _Search:
        weights = np.ones(len(rows)) if curves.weights is None else curves.weights
        weights, size = weights / weights.sum(), curves.values.shape[1]
        heights = curves.values.mean(axis=1)
        deviations = (curves.values - heights[:, None]).reshape(len(rows), -1)
        mean = np.einsum("r,rc->c", weights, deviations)
        deviations -= mean
        squares = np.einsum("rc,rc->r", deviations, deviations)
        whole, effect = float((weights * squares).sum()), float(mean @ mean)
        level = np.einsum("r,rk->k", weights, heights)
        variance = whole + effect + size * float((weights[:, None] * (heights - level) ** 2).sum())
        components = _leading(deviations, weights)
        # Curves that differ by rounding alone must not look large beside an effect of nothing.
        variance += 1e-12 * size * float(level @ level)
        parts = deviations, squares, components, whole, variance
        return cls(rows, curves.feature.axis.index, weights, min_share, n_fitted, *parts)

    def spread(self, members: Ints) -> float:
        """The weighted sum of squares of some rows' curves about their own mean."""
        weights = np.zeros_like(self.weights)
        weights[members] = self.weights[members]
        total = np.einsum("r,rc->c", weights, self.deviations)
        return max(float((weights * self.squares).sum() - total @ total / weights.sum()), 0.0)

    def grow(
        self, members: Ints, path: tuple[Condition, ...], depth: int
    ) -> list[tuple[Ints, tuple[Condition, ...]]]:
        """The groups within `members`: the rows of each, and the conditions that lead to it."""
        spread = self.spread(members) if depth else 0
        if spread <= _LEAST * self.variance:
            return [(members, path)]
        weights, own = self.weights[members], self.components.take(members, axis=1)
        sums = np.vstack(
            [weights, (own - np.average(own, axis=1, weights=weights)[:, None]) * weights]
        )
        splits = {
            j: split
            for j, (column, values) in enumerate(
                zip(self.rows.schema, self.rows.columns, strict=True)
            )
            if j != self.feature
            and (split := best_split(column, values[members], sums, self.min_share))
        }
        if not splits:
            return [(members, path)]
        j = max(splits, key=lambda j: splits[j].gain)
        split = splits[j]
        if not self._is_real(split.gain, spread, weights.sum()):
            return [(members, path)]
        left = split.left.holds(self.rows.columns[j][members])
        return [
            *self.grow(members[left], (*path, split.left), depth - 1),
            *self.grow(members[~left], (*path, split.right), depth - 1),
        ]

    def _is_real(self, gain: float, spread: float, share: float) -> bool:
        """Whether a split stands out from those that forests make of an additive truth.

        A test of significance would not do: with enough rows, it finds the forest's own noise.
        That noise is greater in a model of few rows. The clearer a split, the smaller it may be.
        """
        n, size = self.n_fitted * share, gain / self.variance
        return bool(
            (gain >= 0.6 * spread and size > _LEAST)
            # What a first split leaves is mostly noise, so a share of that alone says little.
            or (gain >= (0.2 + 3 / n**0.5) * max(spread, self.whole / 3) and size > 0.004)
            or (gain >= 0.1 * spread and size > 0.015 + 5 / n)
        )


def _leading(deviations: Floats, weights: Floats) -> Floats:
    """The principal components that hold most of the curves' spread, by rows."""
    if deviations.shape[1] <= _COMPONENTS:
        return np.ascontiguousarray(deviations.T)
    random, some = np.random.default_rng(0), deviations
    basis = random.normal(size=(deviations.shape[1], _COMPONENTS))
    if len(some) > _BASIS_ROWS:
        some, weights = some[random.choice(len(some), _BASIS_ROWS, p=weights)], np.ones(_BASIS_ROWS)
    # Subspace iteration: many classes or times would make the covariance matrix itself too large.
    for _ in range(3):
        scores = np.einsum("rc,ck->kr", some, basis) * weights
        basis = np.linalg.qr(np.einsum("kr,rc->ck", scores, some))[0]
    return np.array([np.einsum("rc,c->r", deviations, vector) for vector in basis.T.copy()])
