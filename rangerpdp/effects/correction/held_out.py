"""Predictions of each row by a fit that has not seen it.

They come from a forest's other trees, from refits without the row, or from the model itself for
rows that are not among its training rows. Which rows those are is established, never assumed.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.bootstrap import Evaluation, with_lost_levels
from rangerpdp.effects.membership import bags_of, matches, positions_in, training_clusters
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.effects.workers import in_parallel
from rangerpdp.engines.base import Engine
from rangerpdp.errors import InputError, ModelError, Option, Phrase, RWarning, silenced
from rangerpdp.io.progress import Tick, part, silent
from rangerpdp.models.capabilities import Refit, Refittable
from rangerpdp.models.r.ranger import RangerModel

FOLDS = 5
#: A forest is refitted with at most so many trees. More would barely change the result.
_ENOUGH_TREES = 100


@dataclass(frozen=True)
class HeldOut:
    """The predictions for a request's rows. They are NaN for a row that every fit has seen."""

    #: Rows by labels.
    own: Floats
    #: For each axis, rows by its values by labels.
    curves: list[Floats]
    #: Where they come from, to follow "errors".
    source: str


def held_out(
    request: Request, axes: list[Axis], cluster: str | None, unseen: bool, tick: Tick = silent
) -> HeldOut:
    """The rows' own predictions, and those with each axis's feature at each of its values."""
    request.axes += axes
    grids, rows = [[axis] for axis in axes], request.rows
    if cluster is None and (oob := bags_of(request)) is not None:
        usable = np.flatnonzero(oob.any(axis=1))
        tied = replace(rows, oob=oob).take(usable)
        parts = [(usable, _predictions(request.engine, tied, grids, tick))]
        return _gathered(request, parts, "on new rows" if oob.all() else "out of bag")
    known = request.model.training_values()
    shared = (
        np.ones(len(rows), bool) if known is None else matches(known.columns, rows.columns) >= 0
    )
    if cluster is not None or shared.any():
        try:
            return _cross_fitted(request, grids, cluster, tick)
        except _NoRefitsError as error:
            if not unseen:
                raise _not_out_of_sample(request, error) from None
            if known is not None and _are_mostly_known(known, shared):
                problem = " is not so: these are the rows that the model was trained on."
                raise InputError(Option("unseen", True), problem) from None
    everything = np.arange(len(rows)), _predictions(request.engine, rows, grids, tick)
    return _gathered(request, [everything], "on new rows")


class NotOutOfSampleError(ModelError):
    """It cannot be established which rows the model has not seen."""


class _NoRefitsError(ModelError):
    """The model cannot be refitted on rows that are known to be its training rows."""


def _not_out_of_sample(request: Request, error: ModelError) -> ModelError:
    reason = ["Cross-fitting" if said == Option("bootstrap") else said for said in error.args]
    bags = Phrase(" Or grow it with keep_inbag=True.", " Or grow it with keep.inbag = TRUE.", "")
    return NotOutOfSampleError(
        "A corrected curve needs the model's errors on rows that it has not seen, and it cannot be "
        "established which rows those are. ",
        *reason,
        *[bags] * isinstance(request.model, RangerModel),
        " If it has seen none of these rows, say so with ",
        *(Option("unseen", True), "."),
    )


def _predictions(
    engine: Engine, rows: Rows, grids: list[list[Axis]], tick: Tick = silent
) -> list[Floats]:
    each = part(tick, 1 / (len(grids) + 1))
    return [engine.predict(rows, each), *(engine.curves(rows, axes, each) for axes in grids)]


def _gathered(request: Request, parts: list[tuple[Ints, list[Floats]]], source: str) -> HeldOut:
    whole = [np.full((len(request.rows), *array.shape[1:]), np.nan) for array in parts[0][1]]
    for members, arrays in parts:
        for target, array in zip(whole, arrays, strict=True):
            target[members] = array
    return HeldOut(whole[0], whole[1:], source)


def _are_mostly_known(known: Rows, shared: Flags) -> bool:
    """Whether that is so by more than chance, as it is not where few rows are distinct."""
    distinct = len(np.unique(np.array(known.columns).T, axis=0))
    return bool(distinct > 0.9 * len(known) and shared.mean() > 0.5)


def _refit(request: Request) -> tuple[Refit, int | None]:
    model, n_trees = request.model, request.output.n_trees
    if isinstance(model, RangerModel) and n_trees:
        n_trees = min(n_trees, _ENOUGH_TREES)
    if not isinstance(model, Refittable):
        raise _NoRefitsError(f"A {model.description} cannot be refitted.")
    try:
        with request.waiting("Testing a refit"):
            return model.refit(n_trees), n_trees
    except ModelError as error:
        raise _NoRefitsError(*error.args) from None


def _cross_fitted(
    request: Request, grids: list[list[Axis]], cluster: str | None, tick: Tick
) -> HeldOut:
    refit, n_trees = _refit(request)
    frame, model = request.frame, request.model
    positions = positions_in(refit.frame, frame, model)
    theirs, ours = np.arange(len(refit.frame)), positions
    if cluster is not None:
        theirs, ours = training_clusters(refit.frame, request, cluster, may_be_new=True)
    random = request.random(Stream.FOLDS)
    folds = np.full(max(theirs.max(), ours.max()) + 2, -1)  # the last is for rows that are new
    units = np.unique(theirs)
    folds[random.permutation(units)] = np.arange(len(units)) % FOLDS
    jobs = []
    for fold in np.unique(folds[ours][folds[ours] >= 0]):
        kept = with_lost_levels(refit, np.flatnonzero(folds[theirs] != fold), random)
        members = np.flatnonzero((folds[ours] == fold) & ~np.isin(positions, kept))
        jobs += [(kept, members, int(random.integers(1, 2**30)))] * bool(len(members))
    evaluation = Evaluation.of(request, grids, _predictions, n_trees)
    work, parts = _Folds(refit, evaluation, jobs).run, []
    threads = request.options.get("threads")
    if jobs:
        results = in_parallel(
            work, list(range(len(jobs))), threads, survives_fork=refit.survives_fork
        )
        with closing(results):
            for (_, members, _), arrays in zip(jobs, results, strict=True):
                parts.append((members, arrays))
                tick(1 / len(jobs))
    if len(new := np.flatnonzero(folds[ours] < 0)):
        parts.append((new, _predictions(request.engine, request.rows.take(new), grids)))
    if not parts:
        raise InputError("Each row has a level of its own, so no refit can predict it. Merge some.")
    return _gathered(request, parts, f"in {FOLDS}-fold cross-fitting" if jobs else "on new rows")


@dataclass(frozen=True)
class _Folds:
    """Everything that a worker needs: for each fold, the rows to fit and to predict, and a seed."""

    refit: Refit
    evaluation: Evaluation
    jobs: list[tuple[Ints, Ints, int]]

    def run(self, fold: int) -> list[Floats]:
        kept, members, seed = self.jobs[fold]
        with silenced(RWarning):  # the first fit has given them
            return list(self.evaluation.on(self.refit.fit(kept, seed), members))
