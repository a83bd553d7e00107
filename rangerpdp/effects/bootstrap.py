"""Stability: how any statistic moves when the model is refitted on resampled rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import MAX_CELLS, Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.axes import translated
from rangerpdp.effects.membership import training_clusters
from rangerpdp.effects.options import refuse, stated
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.effects.workers import in_parallel
from rangerpdp.engines import choose_engine
from rangerpdp.engines.base import Engine
from rangerpdp.errors import (
    FIT_IT,
    InputError,
    LimitError,
    ModelError,
    Option,
    Phrase,
    RWarning,
    one_of,
    silenced,
    whole_number,
)
from rangerpdp.estimates.bands import Refits, least_refits, tails
from rangerpdp.io.progress import Tick
from rangerpdp.models.capabilities import Refit, Refittable
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, choose_output
from rangerpdp.models.r.ranger import RangerModel

LEVEL = 0.95
BANDS = ("pointwise", "simultaneous")
FAST = Option("bootstrap", "fast")
#: A fast band's refits have so many trees each, and together those of about three whole forests.
_FEW_TREES, _FORESTS = 30, 3
_FEWEST_REFITS, _MOST_REFITS = 20, 50
#: Fewer rows do not show how far a model's predictions spread.
_FEWEST_ROWS = 10
_ALL = slice(None)

#: From a refit's engine, and the rows and grids in that refit's own encoding, to some arrays.
#: It goes to other processes, so it has to pickle.
Statistic = Callable[[Engine, Rows, list[list[Axis]]], Sequence[Floats]]


@dataclass(frozen=True)
class BandOptions:
    """The options `bootstrap`, `level`, `band` and `cluster`, as given."""

    count: int | str | None = None
    level: float | None = None
    #: "pointwise" or "simultaneous".
    kind: str | None = None
    cluster: str | None = None

    def width(self) -> tuple[float, bool]:
        """The level, and whether it is to hold for a whole curve at once."""
        level = LEVEL if self.level is None else self.level
        if not isinstance(level, float) or not 0 < level < 1:
            raise InputError(Option("level"), f" must be a share between 0 and 1, not {level!r}.")
        return level, one_of("band", self.kind or BANDS[0], BANDS) == "simultaneous"


@dataclass(frozen=True)
class Bootstrap:
    """A checked plan for refits."""

    refit: Refit
    count: int
    level: float
    simultaneous: bool
    few_trees: int | None
    #: The column of clusters, and each training row's.
    cluster: str | None
    clusters: Ints | None

    @classmethod
    def plan(cls, request: Request, given: BandOptions, cells: int) -> Bootstrap | None:
        """None if no refits are wanted. Raises before any work if they cannot be had."""
        if given.count is None or given.count == 0:
            unused = stated({"level": given.level, "band": given.kind}, "level", "band")
            unused[Option("cluster")] = given.cluster is not None
            refuse(unused, " sets the width of a band, so it needs ", Option("bootstrap"), ".")
            return None
        level, simultaneous = given.width()
        few_trees = None
        if isinstance(given.count, str):
            count, few_trees = _fast_sizes(request, given.count)
            count = max(count, least_refits(level)) if simultaneous else count
        else:
            count = whole_number("bootstrap", given.count, least=2)
        if simultaneous and count < least_refits(level):
            raise InputError(
                *(Option("band", "simultaneous"), f" at {level:.4g} needs at least "),
                *(Option("bootstrap", least_refits(level)), ", and is steadier with 100 or more."),
            )
        if count * cells > MAX_CELLS:
            raise LimitError(
                f"{count:,} refits on this grid need {count * cells:,} values; the limit is "
                f"{MAX_CELLS:,}. Lower ",
                *(Option("bootstrap"), " or ", Option("grid_size"), "."),
            )
        if not isinstance(request.model, Refittable):
            raise ModelError(
                f"A {request.model.description} cannot be refitted, which ",
                Option("bootstrap"),
                " needs. ",
                FIT_IT,
                Phrase(
                    ", or wrap a scikit-learn estimator with its response, as "
                    "from_python(estimator, data, target=...).",
                    ".",
                    ".",
                ),
            )
        # The whole forest is tested against its refits too: few trees would hide a difference.
        with request.waiting("Testing a refit"):
            refit = request.model.refit(request.output.n_trees)
            refit = request.model.refit(few_trees) if few_trees else refit
        clusters = None
        if given.cluster is not None:
            clusters = training_clusters(refit.frame, request, given.cluster)[0]
        return cls(refit, count, level, simultaneous, few_trees, given.cluster, clusters)

    def run(
        self,
        request: Request,
        grids: list[list[Axis]],
        statistic: Statistic,
        tick: Tick,
        estimates: Sequence[Floats] = (),
    ) -> list[Refits]:
        """A band for each of a statistic's arrays. The grids and the reference rows stay fixed.

        `estimates` are the model's own arrays, about which the bands have to lie.
        """
        output = request.output
        evaluation = Evaluation.of(request, grids, statistic, self.few_trees or output.n_trees)
        job = _Job(self.refit, self.clusters, evaluation)
        seeds = request.random(Stream.RESAMPLES).integers(2**62, size=self.count).tolist()
        values, n_repaired, warned = [], 0, Counter[str]()
        # A function of the user's may call anything, such as OpenMP, which hangs in a fork.
        own_code = output.transform is not None and output.transform.function is not np.exp
        threads, forks = request.options.get("threads"), self.refit.survives_fork and not own_code
        # Closing stops the workers, also if Ctrl-C arrives between two results.
        with closing(in_parallel(job.run, seeds, threads, survives_fork=forks)) as results:
            for arrays, repaired, warnings in results:
                warned.update(warnings)
                values.append(arrays)
                n_repaired += repaired
                tick(1 / self.count)
        kind = self.level, n_repaired, self.simultaneous, self.few_trees
        bands = [
            Refits(np.array(one), *kind, cluster=self.cluster) for one in zip(*values, strict=True)
        ]
        usual = [text for text, count in warned.most_common(2) if 2 * count >= self.count]
        for band, estimate in zip(bands, estimates, strict=False):
            _require_about(request, band, estimate, usual)
        return bands


def _require_about(request: Request, band: Refits, estimate: Floats, warnings: list[str]) -> None:
    """Refuse a band that lies far from the model's own curve, in its level or in its shape.

    A forest's refits are a little flatter than itself, which with many rows can put the estimate
    outside a narrow band. So the distance has to be large beside the predictions' spread too.
    """
    count = len(band.curves)
    unsettled = any("converge" in text for text in warnings)
    # Few refits can lie close together by chance.
    widths = 0.1 if unsettled else max(0.5, 100 / count**2)
    for centred in (False, True):
        curves, own = (
            a - centred * np.nan_to_num(a).mean(axis=-2, keepdims=True)
            for a in (band.curves, estimate)
        )
        low, high = np.quantile(curves, tails(LEVEL), axis=0)
        outside = np.nan_to_num(np.maximum(low - own, own - high) - widths * (high - low))
        far = np.quantile(outside, 1 if unsettled else 0.5, axis=-2).max()
        if far > 0 and far > 0.1 * request.engine.predict(request.rows.spread(500)).std(0).max():
            if far < 1e-6 * np.nanmax(np.abs(estimate)) or len(request.rows) < _FEWEST_ROWS:
                continue
            said = f" Most refits warned: {'; '.join(warnings)}." if warnings else ""
            raise ModelError(
                Option("bootstrap"),
                " gives a band that lies far from the model's own curve, so the refits are not "
                f"like the model.{said} That happens where a fit does not converge, as a glm may "
                "not with large weights (divide them by their mean), or hangs on a few rows.",
            )


def _fast_sizes(request: Request, given: str) -> tuple[int, int]:
    """How many refits a fast band takes, and the trees of each."""
    if given != FAST.value:
        problem = f" takes a number of refits or 'fast', not {given!r}."
        raise InputError(Option("bootstrap"), problem)
    output, instead = request.output, (". Use ", Option("bootstrap", 100), ".")
    if not isinstance(request.model, RangerModel) or output.n_trees is None:
        problem = f" is for a bare ranger forest, and this is a {request.model.description}"
        raise ModelError(FAST, problem, *instead)
    surviving = output.kind == "time" and not output.transform
    if not (output.linear or surviving):
        problem = " is for means over trees. On this scale a small forest varies in another way"
        raise InputError(FAST, problem, *instead)
    trees = min(output.n_trees, _FEW_TREES)
    return min(max(_FORESTS * output.n_trees // trees, _FEWEST_REFITS), _MOST_REFITS), trees


@dataclass(frozen=True)
class Evaluation:
    """How to take a statistic of a refit, whose columns and levels may be numbered otherwise."""

    frame: pd.DataFrame
    grids: list[list[Axis]]
    output: Output
    engine: str
    statistic: Statistic

    @classmethod
    def of(
        cls, request: Request, grids: list[list[Axis]], statistic: Statistic, n_trees: int | None
    ) -> Evaluation:
        """On a request's rows, with the first so many trees."""
        frame, engine = request.frame[request.model.features], request.options.get("engine")
        output = replace(request.output, n_trees=n_trees)
        return cls(frame, grids, output, engine or "auto", statistic)

    def on(self, model: Model, members: Ints | slice = _ALL) -> Sequence[Floats]:
        """The statistic, over all of the rows or some."""
        output = self.output
        model = model.asked_for(output.score_times or None, output.scale)
        labels = {output.keyword: output.labels} if output.keyword else {}
        own = choose_output(model.target, scale=output.scale, n_trees=output.n_trees, **labels)
        own = replace(own, transform=output.transform)
        rows = model.encode(self.frame.iloc[members])
        grids = [[translated(axis, rows) for axis in axes] for axes in self.grids]
        axes = [axis for axes in grids for axis in axes]
        return self.statistic(choose_engine(self.engine, model, own, rows, 1, axes), rows, grids)


@dataclass(frozen=True)
class _Job:
    """Everything that a worker needs, but the seed."""

    refit: Refit
    clusters: Ints | None
    evaluation: Evaluation

    def run(self, seed: int) -> tuple[Sequence[Floats], bool, set[str]]:
        random = np.random.default_rng(seed)
        chosen, repaired = resample(self.refit, random, self.clusters)
        with silenced(RWarning) as warnings:  # the first fit has given them
            model = self.refit.fit(chosen, int(random.integers(1, 2**30)))
            return self.evaluation.on(model), repaired, set(warnings)


def resample(
    refit: Refit, random: np.random.Generator, clusters: Ints | None = None
) -> tuple[Ints, bool]:
    """Rows, or whole clusters, drawn with replacement; and whether a lost level was put back."""
    if clusters is None:
        drawn = random.integers(refit.n_rows, size=refit.n_rows)
    else:
        codes = np.unique(clusters, return_inverse=True)[1]
        count = codes.max() + 1
        times = np.bincount(random.integers(count, size=count), minlength=count)
        drawn = random.permutation(np.repeat(np.arange(refit.n_rows), times[codes]))
    chosen = with_lost_levels(refit, drawn, random)
    return chosen, len(chosen) > len(drawn)


def with_lost_levels(refit: Refit, chosen: Ints, random: np.random.Generator) -> Ints:
    """Some training rows, and one more of each level or class that they lack.

    A model that never saw a level has no prediction for it, on the grid or in a reference row.
    """
    for labels in refit.strata:
        for lost in np.setdiff1d(labels[~np.isnan(labels)], labels[chosen]):
            chosen = np.append(chosen, random.choice(np.flatnonzero(labels == lost)))
    return chosen
