"""Stability: how the curve moves when the model is refitted on resampled rows."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import MAX_CELLS, Axis
from rangerpdp.effects.groups import group_means
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.engines import choose_engine
from rangerpdp.errors import InputError, LimitError, ModelError, RWarning, whole_number
from rangerpdp.estimates.table import Groups, tidy
from rangerpdp.io.progress import Tick
from rangerpdp.models.capabilities import Refit, Refittable
from rangerpdp.models.outputs import Output, choose_output
from rangerpdp.results.effect import Effect


@dataclass(frozen=True)
class Bootstrap:
    """A checked request for refits."""

    refit: Refit
    count: int
    level: float

    @classmethod
    def plan(
        cls, request: Request, count: int | None, level: float, cells: int
    ) -> Bootstrap | None:
        """None if no refits are wanted. Raises before any work if they cannot be had."""
        if count is None or count == 0:
            return None
        count = whole_number("bootstrap", count, least=2)
        if not isinstance(level, float) or not 0 < level < 1:
            raise InputError(f"level must be a share between 0 and 1, not {level!r}.")
        if count * cells > MAX_CELLS:
            raise LimitError(
                f"{count:,} refits on this grid need {count * cells:,} values; the limit is "
                f"{MAX_CELLS:,}. Lower bootstrap or grid_size."
            )
        if not isinstance(request.model, Refittable):
            raise ModelError(
                f"A {request.model.description} cannot be refitted, so it has no bootstrap. "
                "Fit the model with fit_ranger or fit_gbm."
            )
        return cls(request.model.refit(request.output.n_trees), count, level)


@dataclass(frozen=True)
class Refits:
    """For each grid, an array of refits by groups by cells by labels."""

    curves: list[Floats]
    n_repaired: int

    def attach(self, effect: Effect, plan: Bootstrap, k: int) -> Effect:
        """Add the curves for grid k, and the band's caption, to a result."""
        curves, groups = self.curves[k], effect.groups
        n_groups = curves.shape[1]
        blocks: dict[str, Any] = {}
        if groups:
            blocks["group"] = groups.column(np.tile(np.arange(n_groups), plan.count))
        blocks["refit"] = np.arange(plan.count).repeat(n_groups)
        flat = curves.reshape(-1, *curves.shape[2:])
        band = f"Band: the central {plan.level:.0%} of {plan.count:,} refits on resampled rows."
        if self.n_repaired:
            band += (
                f" {self.n_repaired:,} resamples lost a level or class and got a row of it back."
            )
        table = tidy(effect.plotted, effect.provenance.output, blocks, estimate=flat)
        return replace(
            effect, refits=table, n_repaired=self.n_repaired, level=plan.level, band=band
        )


@dataclass(frozen=True)
class _Job:
    """Everything that a worker needs, but the seed."""

    refit: Refit
    frame: pd.DataFrame
    weights: Floats | None
    codes: Ints | None
    grids: list[list[Axis]]
    output: Output
    engine: str

    def run(self, seed: int) -> tuple[list[Floats], bool]:
        random = np.random.default_rng(seed)
        chosen, repaired = resample(self.refit, random)
        output = self.output
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RWarning)  # the first fit has given them
            model = self.refit.fit(chosen, int(random.integers(1, 2**30)))
            labels = {output.keyword: output.labels} if output.keyword else {}
            own = choose_output(model.target, scale=output.scale, n_trees=output.n_trees, **labels)
            rows = model.encode(self.frame)
            engine = choose_engine(self.engine, model, own, rows, 1)

            def translated(axis: Axis) -> Axis:
                j = rows.index(axis.column.name)
                column = rows.schema[j]
                return Axis(j, column, column.encode(pd.Series(axis.column.decode(axis.values))))

            grids = [[translated(axis) for axis in axes] for axes in self.grids]
            return group_means(engine, rows, grids, self.weights, self.codes), repaired


def resample(refit: Refit, random: np.random.Generator) -> tuple[Ints, bool]:
    """Draw rows with replacement, and add one of each level or class that the draw lost.

    A model that never saw a level has no prediction for it, on the grid or in a reference row.
    """
    chosen = random.integers(refit.n_rows, size=refit.n_rows)
    for labels in refit.strata:
        for lost in np.setdiff1d(labels[~np.isnan(labels)], labels[chosen]):
            chosen = np.append(chosen, random.choice(np.flatnonzero(labels == lost)))
    return chosen, len(chosen) > refit.n_rows


def refit_curves(
    plan: Bootstrap, request: Request, grids: list[list[Axis]], groups: Groups | None, tick: Tick
) -> Refits:
    """Run the refits through joblib: on spawned processes, unless a backend is configured."""
    import joblib

    job = _Job(
        plan.refit,
        request.frame[request.model.features],
        request.weights,
        groups.codes if groups else None,
        grids,
        request.output,
        request.options.get("engine") or "auto",
    )
    seeds = request.random(Stream.RESAMPLES).integers(2**62, size=plan.count)
    parallel = joblib.Parallel(request.options.get("threads") or -1, return_as="generator")
    curves, repaired = [], 0
    for found, patched in parallel(joblib.delayed(job.run)(int(seed)) for seed in seeds):
        curves.append(found)
        repaired += patched
        tick(1 / plan.count)
    return Refits([np.array(one_grid) for one_grid in zip(*curves, strict=True)], repaired)
