"""How much of a model its tables keep, on rows that did not choose their bands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from rangerpdp.data.frames import Floats
from rangerpdp.effects.distillation.joint import Joint, Key, Sample
from rangerpdp.effects.distillation.search import Search, Wishes

#: A fifth of the rows is held out; and so is each other fifth, until that makes so many rows.
_FOLDS, _ENOUGH = 5, 500
#: A last pair that adds less than this on those rows is not worth its table.
_LEAST_ADDED = 1e-4
_MOST_KNOTS, _CURVE_ROWS, _CURVE_TERMS = 24, 20_000, 1_500


def held_out_shares(
    sample: Sample,
    new: Sample,
    wishes: Wishes,
    pairs: int | Sequence[Key],
    random: np.random.Generator,
) -> tuple[list[float], list[Key]]:
    """The shares explained by the curves, by the single tables, and with each pair; and the pairs.

    `new` are the same rows, with the predictions that the model would give had it not seen them.
    """
    count, chosen = len(sample), [] if isinstance(pairs, int) else list(pairs)
    folds, losses, wholes = random.permutation(count) % _FOLDS, [], []
    for fold in range(min(math.ceil(_ENOUGH * _FOLDS / count), _FOLDS)):
        search = Search(sample.take(np.flatnonzero(folds != fold)), wishes)
        test, weight = new.take(np.flatnonzero(folds == fold)), sample.weights[folds == fold].sum()
        search.singles()
        tried = search.joint.on(test)
        own = [test.deviance(_curves(search.joint, tried)), test.deviance(tried.linear)]
        for k in range(pairs if isinstance(pairs, int) and fold == 0 else len(chosen)):
            if k == len(chosen):
                if (best := search.best_pair()) is None:
                    break
                chosen.append(best)
            search.add_pair(chosen[k])
            own.append(test.deviance(search.joint.on(test).linear))
        losses.append(weight * np.array(own))
        wholes.append(weight * test.deviance(test.flat))
    shares = 1 - np.sum(losses, axis=0) / (sum(wholes) or 1)
    while isinstance(pairs, int) and chosen and shares[-1] < shares[-2] + _LEAST_ADDED:
        shares, chosen = shares[:-1], chosen[:-1]
    # The tables are curves too.
    return [max(shares[:2]), *shares[1:]], chosen


def _curves(fitted: Joint, tried: Joint) -> Floats:
    """The linear predictor of the `tried` rows, where each table may also bend within its bands."""
    rows = slice(None, None, 1 + len(fitted.sample) // _CURVE_ROWS)
    sample = fitted.sample.take(np.arange(len(fitted.sample))[rows])
    designs = [fitted.design(rows)], [tried.design(slice(None))]
    numeric = [j for (j,), term in fitted.terms.items() if not term.bandings[0].column.discrete]
    count = int(
        np.clip(min(len(sample) / 12, _CURVE_TERMS) // max(len(numeric), 1), 2, _MOST_KNOTS)
    )
    for j in numeric:
        known = sample.columns[j][np.isfinite(sample.columns[j])]
        knots = np.unique(np.quantile(known, np.linspace(0, 1, count))) if len(known) else known
        for design, each in zip(designs, (sample, tried.sample), strict=True):
            design += [_hats(each.columns[j], knots)] if len(knots) > 1 else []
    own, other = (sparse.hstack(design, format="csr") for design in designs)
    linear, change = fitted.linear[rows], np.zeros(own.shape[1])
    for _ in range(1 if sample.family.name == "identity" else 2):
        errors, weights = sample.working(linear + own @ change)
        gram = (own.T @ own.multiply(weights[:, None]).tocsr()).toarray()
        ridge = 1e-2 * weights.mean()
        change += np.linalg.solve(gram + ridge * np.eye(len(gram)), errors @ own - ridge * change)
    return np.asarray(tried.linear + other @ change)


def _hats(values: Floats, knots: Floats) -> Any:
    """A basis for straight lines between the knots. It is 0 for a missing value."""
    inside = np.clip(np.nan_to_num(values, nan=knots[0]), knots[0], knots[-1])
    hats = BSpline.design_matrix(inside, np.r_[knots[0], knots, knots[-1]], 1)
    return hats.multiply(~np.isnan(values)[:, None])
