"""Which of some rows a model was trained on, and which cluster each row belongs to."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Flags, Floats, Ints, column_of
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, ModelError, Option
from rangerpdp.models.capabilities import HasBags
from rangerpdp.models.model import Model

#: With fewer clusters, their spread says too little.
FEWEST_CLUSTERS = 10
#: New rows lie that near by chance, in up to a quarter of cases.
_MANY = 0.4


def positions_in(training: pd.DataFrame, frame: pd.DataFrame, model: Model) -> Ints:
    """Each row's position among the training rows, or -1 for one that is not among them.

    The response counts too, where both have it.
    """
    if frame is training:
        return np.arange(len(frame))
    both = [list(model.encode(table).columns) for table in (training, frame)]
    with suppress(InputError, ModelError):
        responses = [model.observed(table).reshape(len(table), -1) for table in (training, frame)]
        both = [[*columns, *y.T] for columns, y in zip(both, responses, strict=True)]
    return matches(*both)


def matches(training: Sequence[Floats], columns: Sequence[Floats]) -> Ints:
    """The same for encoded columns. A row is also found after it was rounded, or after one column
    was changed, provided that the other columns tell the training rows apart."""
    theirs, ours = (
        [pd.util.hash_array(_plain(v)) * np.uint64(2 * j + 1) for j, v in enumerate(table)]
        for table in (training, columns)
    )
    known, sought = np.sum(theirs, axis=0), np.sum(ours, axis=0)
    if np.array_equal(known, sought):
        return np.arange(len(known))
    found, distinct = _first(known, sought), len(pd.unique(known))
    for their, our in zip(theirs, ours, strict=True):
        if (found < 0).any() and len(pd.unique(known - their)) >= 0.99 * distinct:
            found = np.where(found < 0, _first(known - their, sought - our), found)
    if len(left := np.flatnonzero(found < 0)):
        found[left] = _rounded_from(training, [values[left] for values in columns])
    return found


def _plain(values: Floats) -> Any:
    """In single precision, which forgives a trip through a text file."""
    return np.clip(np.nan_to_num(values, nan=-1e38), -3e38, 3e38).astype(np.float32) + 0


def _first(known: Any, sought: Any) -> Ints:
    distinct, first = np.unique(known, return_index=True)
    return np.asarray(np.r_[first, -1][pd.Index(distinct).get_indexer(pd.Index(sought))])


def _rounded_from(training: Sequence[Floats], columns: Sequence[Floats]) -> Ints:
    """Each row's nearest training row, if many rows lie far nearer to one than to the next."""
    from scipy.spatial import KDTree

    def ranked(table: Sequence[Floats]) -> Floats:
        pairs = zip(orders, table, strict=True)
        return np.array([order.searchsorted(_plain(v)) for order, v in pairs], np.float64).T

    orders = [np.sort(_plain(values)) for values in training]
    distinct, first = np.unique(ranked(training), axis=0, return_index=True)
    tree, rows = KDTree(distinct), ranked(columns)
    nearest, following = tree.query(rows[:: 1 + len(rows) // 100], 2)[0].T
    if np.mean(nearest < following / 4) < _MANY:
        return np.full(len(rows), -1)
    places = tree.query(rows, distance_upper_bound=np.median(following))[1]
    return np.asarray(np.r_[first, -1][places])


def bags_of(request: Request) -> Flags | None:
    """Rows by trees: whether the tree was grown without the row. None if that is not known."""
    model, given = request.model, request.options.get("data")
    if not isinstance(model, HasBags):
        return None
    for data in [None] * model.has_rows + [given] * (given is not None):
        with suppress(InputError, ModelError):  # it has no bags, or these are not their rows
            training, rows = model.table_and_rows(data)
            oob = model.out_of_bag(rows)[:, : request.output.n_trees]
            positions = positions_in(training, request.frame, model)
            return np.asarray(oob[positions] | (positions < 0)[:, None])
    return None


def cluster_codes(frame: pd.DataFrame, name: str) -> Ints:
    """A number from 0 for each row's cluster."""
    codes, labels = pd.factorize(column_of(frame, name, "cluster"))
    if (codes < 0).any():
        problem = " is missing in some rows. Fill it, or drop those rows."
        raise InputError(Option("cluster", name), problem, column=name)
    if len(labels) < FEWEST_CLUSTERS:
        raise InputError(
            Option("cluster", name),
            f" has {len(labels)} clusters, and an interval needs at least {FEWEST_CLUSTERS}. "
            "With so few, make it one of the model's features.",
            column=name,
        )
    return np.asarray(codes, dtype=np.intp)


def training_clusters(
    training: pd.DataFrame, request: Request, name: str, *, may_be_new: bool = False
) -> tuple[Ints, Ints]:
    """The cluster of each training row and of each of a request's rows, in one numbering.

    Training rows that lack the column take it from the reference rows that they are. If those
    `may_be_new`, and are, each training row is a cluster of its own.
    """
    model, ours = request.model, request.chosen.positions
    frame = model.table_and_rows(request.options.get("data"))[0]
    if name in training and name in frame:
        both = pd.concat([training[name].astype(object), frame[name].astype(object)])
        codes = cluster_codes(both.to_frame(), name)
        return codes[: len(training)], codes[len(training) :][ours]
    if name in training:
        return cluster_codes(training, name), np.full(len(ours), -1)
    codes, positions = cluster_codes(frame, name), positions_in(frame, training, model)
    if (positions >= 0).all():
        return codes[positions], codes[ours]
    if may_be_new and (positions < 0).mean() > 0.99:
        return codes.max() + 1 + np.arange(len(training)), codes[ours]
    problem = (
        " has to be known for all of the model's training rows. Give it those with that column."
    )
    raise InputError(Option("cluster", name), problem, column=name)
