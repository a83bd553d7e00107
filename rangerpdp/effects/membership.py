"""Which of some rows a model was trained on, and which cluster each row belongs to."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Ints, column_of
from rangerpdp.errors import InputError, ModelError, Option
from rangerpdp.models.model import Model

#: With fewer clusters, their spread says too little.
FEWEST_CLUSTERS = 10


def positions_in(training: pd.DataFrame, frame: pd.DataFrame, model: Model) -> Ints:
    """Each row's position among the training rows, or -1 for one that is not among them.

    Rows are the same if their features and response are. So are rows that differ in one column, as
    after rounding or filling it, provided that the other columns tell the training rows apart.
    """
    if frame is training:
        return np.arange(len(frame))
    both = [list(model.encode(table).columns) for table in (training, frame)]
    with suppress(InputError, ModelError):  # one of the two may lack the response
        responses = [model.observed(table).reshape(len(table), -1) for table in (training, frame)]
        both = [[*columns, *y.T] for columns, y in zip(both, responses, strict=True)]
    # Single precision forgives a trip through a text file.
    theirs, ours = (
        [
            pd.util.hash_array(np.nan_to_num(values, nan=-1e30).astype(np.float32) + 0)
            * np.uint64(2 * j + 1)
            for j, values in enumerate(columns)
        ]
        for columns in both
    )
    known, sought = np.sum(theirs, axis=0), np.sum(ours, axis=0)
    if np.array_equal(known, sought):
        return np.arange(len(frame))
    found = _first(known, sought)
    for their, our in zip(theirs, ours, strict=True):
        if (found < 0).any() and len(pd.unique(known - their)) >= 0.99 * len(pd.unique(known)):
            found = np.where(found < 0, _first(known - their, sought - our), found)
    return found


def _first(known: np.ndarray, sought: np.ndarray) -> Ints:
    distinct, first = np.unique(known, return_index=True)
    return np.asarray(np.r_[first, -1][pd.Index(distinct).get_indexer(pd.Index(sought))])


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
    training: pd.DataFrame, frame: pd.DataFrame, model: Model, name: str
) -> tuple[Ints, Ints]:
    """The cluster of each training row and of each row of `frame`, in one numbering.

    Training rows that lack the column take it from the rows of `frame` that they are.
    """
    if name in training and name in frame:
        both = pd.concat([training[name].astype(object), frame[name].astype(object)])
        codes = cluster_codes(both.to_frame(), name)
        return codes[: len(training)], codes[len(training) :]
    if name in training:
        return cluster_codes(training, name), np.full(len(frame), -1)
    codes, positions = cluster_codes(frame, name), positions_in(frame, training, model)
    if (positions < 0).any():
        problem = " has to be known for the model's training rows. Give it those with that column."
        raise InputError(Option("cluster", name), problem, column=name)
    return codes[positions], codes
