"""A model as tables: a base value, and banded effects that add up or multiply."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.distillation.explained import held_out_shares
from rangerpdp.effects.distillation.joint import Joint, Key, Sample, Term
from rangerpdp.effects.distillation.search import Search, Wishes
from rangerpdp.effects.distillation.wishes import BANDS, pairs_of, wishes_of
from rangerpdp.effects.family import Family
from rangerpdp.effects.membership import bags_of
from rangerpdp.effects.observed import row_responses
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.errors import ArgumentError, InputError, ModelError, Option, unknown
from rangerpdp.estimates.tariff import Table, Tariff
from rangerpdp.io.progress import progress_bar
from rangerpdp.models.model import Model
from rangerpdp.results.distilled import Distilled

FEWEST_ROWS = 20
#: Bands are chosen on at most so many rows. Their values are fitted on all.
_SEARCH_ROWS = 100_000
#: With fewer trees, out-of-bag predictions are much noisier than those of new rows.
_ENOUGH_TREES = 100
#: A histogram has so many even bins, unless the feature has few values.
_BINS, _FEW_VALUES = 120, 500


@takes_options("grid", "grid_size")
def distill(
    model: Model,
    features: Sequence[str] | None = None,
    *,
    bands: int | Mapping[str, int] = BANDS,
    pairs: int | Sequence[Sequence[str]] = 0,
    breaks: Mapping[str, Sequence[Any]] | None = None,
    min_share: float | None = None,
    monotone: Mapping[str, str | int] | None = None,
    reference: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> Distilled:
    """The model as a base value and a table for each feature, and how much of it those keep.

    The tables are fitted together to the model's predictions. They multiply for rates, for other
    models with a log link and for odds, and otherwise add up. For rates, their total over the rows
    is the model's.

    Parameters
    ----------
    model : Model
        With one output, or one of its `classes`, `times` or `quantiles`.
    features : list of str, optional
        Those that may have a table; by default all. One that adds nothing is left out.
    bands : int or dict
        The most bands of a feature, that of missing values included. Levels may share a band.
    pairs : int or list
        Add two-way tables: up to so many that add most, or those of the named pairs.
    breaks : dict, optional
        By feature, the values at which its bands start, in place of chosen ones.
    min_share : float, optional
        The least share of the rows' weight in a chosen band.
    monotone : dict, optional
        By feature, "increasing" or "decreasing". Such a feature is in no pair.
    reference : dict, optional
        By feature, a value whose band is the table's base; by default the heaviest band is.
    **options
        The common options, but for the grid.

    Examples
    --------
    >>> import pandas as pd, rangerpdp as rp
    >>> rows = pd.DataFrame({"age": range(18, 78), "km": [5, 10, 20] * 20})
    >>> tables = rp.distill(rp.from_function(lambda d: 100 + 50 * (d.age < 25), rows))
    >>> round(tables.base), tables.data["band"].tolist(), tables.data["estimate"].round().tolist()
    (100, ['< 25', '≥ 25'], [50.0, 0.0])
    """
    request = Request.prepare(model, options)
    names = model.features if features is None else feature_names(features)
    wishes = wishes_of(request.rows, names, bands, breaks, monotone, min_share)
    wanted, points = pairs_of(request.rows, wishes, pairs), _points(request, wishes, reference)
    with progress_bar("Distilling", options.get("progress")) as tick:
        sample = sample_of(request)
        tick(0.2)
        searched, explained, keys = measured(request, sample, wishes, wanted)
        tick(0.35)
        search = Search(searched, wishes)
        search.singles()
        for key in keys:
            search.add_pair(key)
        tick(0.25)
        joint = search.joint.on(sample)
        joint.solve(30, search.unexplained)
    return Distilled(_tariff(request, wishes, joint, keys, points, explained))


def sample_of(request: Request) -> Sample:
    """The request's rows with the model's predictions, and the link on which tables add up."""
    output, count = request.output, len(request.rows)
    if len(output.labels) > 1:
        problem = f"Tables are of one output, and these are {len(output.labels)}. Choose one with "
        raise InputError(problem, Option(str(output.keyword)), ".")
    weights = np.ones(count) if request.weights is None else request.weights
    if (weights > 0).sum() < FEWEST_ROWS:
        raise InputError(
            f"Tables need at least {FEWEST_ROWS} rows. Pass more as ", Option("data"), "."
        )
    predicted = request.predictions[:, 0]
    family = Family("identity", centre := float(np.average(predicted, weights=weights)))
    if output.rule.unit == "probability" and not output.transform and 0 < centre < 1:
        family = replace(family, name="logit")
    elif output.kind in ("value", "quantile") and output.bounds[0] == 0 and centre > 0:
        family = replace(family, name="log")
    return Sample(request.rows.columns, predicted, weights / weights.sum(), family)


def measured(
    request: Request, sample: Sample, wishes: Wishes, pairs: int | Sequence[Key]
) -> tuple[Sample, list[float], list[Key]]:
    """The rows on which to choose bands, the shares that each stage explains, and the pairs."""
    random, rows = request.random(Stream.TABLES), np.flatnonzero(sample.weights > 0)
    if len(rows) > _SEARCH_ROWS:
        rows = np.sort(random.choice(rows, _SEARCH_ROWS, replace=False))
    new = searched = sample.take(rows)
    # A forest's prediction of its own row holds that row's noise, which a new row's does not.
    if request.output.kind != "quantile" and (oob := bags_of(request)) is not None:
        oob = oob[rows]
        if oob.shape[1] >= _ENOUGH_TREES and oob.any(axis=1).all() and not oob.all():
            unseen = request.engine.predict(replace(request.rows.take(rows), oob=oob))
            new = replace(searched, predicted=unseen[:, 0])
    return searched, *held_out_shares(searched, new, wishes, pairs, random)


def _points(request: Request, wishes: Wishes, reference: Any) -> dict[int, Floats]:
    """By feature, the encoded value whose band is to be the base."""
    if reference is None or reference is True:
        return {}
    rows = request.rows
    names = [rows.schema[j].name for j in wishes.whole]
    if not isinstance(reference, Mapping):
        example = Option("reference", {names[0]: ...})
        raise ArgumentError("Say which feature the reference is for: ", example, ".")
    for name in reference.keys() - set(names):
        raise InputError(unknown("feature in reference:", name, names))
    positions = {rows.index(name): value for name, value in reference.items()}
    points = {j: rows.schema[j].encode_values([value]) for j, value in positions.items()}
    for j, point in points.items():
        if wishes.whole[j].codes(point)[0] < 0:
            problem = f" names a level of {rows.schema[j].name!r} that no row has."
            raise InputError(Option("reference"), problem)
    return points


def _tariff(
    request: Request,
    wishes: Wishes,
    joint: Joint,
    pairs: list[Key],
    points: dict[int, Floats],
    explained: list[float],
) -> Tariff:
    sample, intercept, tables, response = joint.sample, joint.intercept, [], None
    with suppress(InputError, ModelError):  # the tables need no response
        response = row_responses(request)[0][:, 0] if not request.output.transform else None
    for key in [*sorted(key for key in joint.terms if not key[1:]), *pairs]:
        term = joint.terms[key]
        shares = np.asarray(np.bincount(term.cells, sample.weights, len(term.values)), np.float64)
        base = _base(term, shares, [points.get(j) for j in key])
        intercept += term.values[base]
        # A level has its own means, also where it shares a band.
        whole = wishes.whole[key[0]]
        lines = whole.codes(sample.columns[key[0]]) if whole.column.discrete else term.cells
        count = len(whole if whole.column.discrete else term.values) * (len(key) == 1)
        observed, modelled = (
            _means(lines, count, values, sample.weights) for values in (response, sample.predicted)
        )
        tally = np.empty((2, 0)) if key[1:] else _tally(request, key[0])
        values = term.values - term.values[base]
        tables.append(Table(term.bandings, values, base, shares, observed, modelled, tally))
    stages = tuple(map(float, explained))
    return Tariff(request.provenance(), sample.family.name, float(intercept), tuple(tables), stages)


def _base(term: Term, shares: Floats, points: list[Floats | None]) -> int:
    """The heaviest of the cells that hold the references."""
    places = np.unravel_index(np.arange(len(shares)), [len(banding) for banding in term.bandings])
    allowed = np.ones(len(shares), dtype=bool)
    for banding, bands, point in zip(term.bandings, places, points, strict=True):
        allowed &= point is None or bands == banding.codes(point)[0]
    return int(np.where(allowed, shares, -1).argmax())


def _means(codes: Ints, count: int, values: Floats | None, weights: Floats) -> Floats:
    if values is None or count == 0:
        return np.full(count, np.nan)
    weights = np.where(np.isnan(values), 0, weights)
    totals, sizes = (
        np.bincount(codes, a, count) for a in (np.nan_to_num(values) * weights, weights)
    )
    return np.asarray(np.divide(totals, sizes, out=np.full(count, np.nan), where=sizes > 0))


def _tally(request: Request, j: int) -> Floats:
    """Values and their weight: each level with the missing ones last, or a fine histogram."""
    values, weights = request.rows.columns[j], request.weights
    if not request.rows.schema[j].discrete:
        known = np.isfinite(values)
        values, weights = values[known], None if weights is None else weights[known]
        if len(np.unique(values[:: 1 + len(values) // 20_000])) > _FEW_VALUES:
            ends = np.quantile(values, [0.005, 0.995])
            counts, edges = np.histogram(values, _BINS, (ends[0], ends[1]), weights=weights)
            return np.array([(edges[1:] + edges[:-1]) / 2, counts], dtype=np.float64)
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([distinct, np.bincount(places, weights)], dtype=np.float64)
