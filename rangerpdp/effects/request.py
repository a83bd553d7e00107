"""The options that all effects share, resolved into rows, weights, grids and an engine."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd

from rangerpdp.data import grids
from rangerpdp.data.frames import Floats, Ints, read_weights, require_some_weight
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.options import Options, require_model
from rangerpdp.effects.streams import Stream
from rangerpdp.engines import ENGINES, choose_engine
from rangerpdp.engines.base import Engine
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import (
    InputError,
    ModelError,
    Option,
    one_of,
    unknown,
    whole_number,
)
from rangerpdp.models.capabilities import HasBags
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, choose_output
from rangerpdp.results.base import Provenance
from rangerpdp.trees.ensemble import NoTreesError


@dataclass
class Request:
    """One call's model, rows and settings."""

    model: Model
    options: Options
    output: Output
    #: All the reference rows, which give the grids.
    reference: Rows
    #: The rows to average, as a table and encoded, and their positions among the reference rows.
    frame: pd.DataFrame
    rows: Rows
    positions: Ints
    weights: Floats | None
    #: Those rows in words, and further sentences for the caption.
    described: str
    notes: list[str]
    #: Whether anything has been drawn at random.
    drew: bool = False

    @classmethod
    def prepare(cls, model: Model, options: Options, *, oob: bool = False) -> Request:
        """Check the options and pick the rows."""
        require_model(model)
        one_of("engine", options.get("engine") or "auto", ENGINES)
        for name, least in (("threads", 1), ("sample", 1), ("grid_size", 2), ("seed", 0)):
            if (value := options.get(name)) is not None:
                options = cast(Options, {**options, name: whole_number(name, value, least)})
        output = choose_output(
            model.target,
            classes=options.get("classes"),
            times=options.get("times"),
            quantiles=options.get("quantiles"),
            scale=options.get("scale"),
            n_trees=options.get("n_trees"),
        )
        frame, rows = model.reference(options.get("data"))
        given = options.get("weights")
        weights = None if given is None else read_weights(given, frame)
        total = len(rows)
        described = f"all {total:,} rows" if total > 1 else "1 row"
        request = cls(
            model, options, output, rows, frame, rows, np.arange(total), weights, described, []
        )
        if oob:
            request._keep_out_of_bag()
        if (sample := options.get("sample")) is not None and sample < len(request.rows):
            request.keep(
                np.sort(
                    request.random(Stream.SAMPLE).choice(len(request.rows), sample, replace=False)
                )
            )
            request.described = f"a sample of {sample:,} of {total:,} rows (seed {request.seed})"
        if request.weights is not None:
            require_some_weight(request.weights.sum())
            request.described += (
                f", weighted by {given}" if isinstance(given, str) else ", weighted"
            )
        if output.kind == "time" and max(output.labels) > (last := model.target.times[-1]):
            request.notes.append(
                f"The forest knows nothing past time {last:g}, and stays flat there."
            )
        if output.rule.note:
            request.notes.append(output.rule.note)
        return request

    def _keep_out_of_bag(self) -> None:
        if self.output.kind == "quantile":
            raise InputError(
                "oob=True has no meaning for quantiles: ranger fills each leaf with the "
                "responses of out-of-bag rows too."
            )
        if not isinstance(self.model, HasBags):
            problem = f" needs a ranger forest, not a {self.model.description}."
            raise ModelError(Option("oob", True), problem)
        oob = self.model.out_of_bag(self.rows)[:, : self.output.n_trees]
        self.rows = Rows(self.rows.schema, self.rows.columns, oob)
        usable = np.flatnonzero(oob.any(axis=1))
        if len(usable) == 0:
            raise ModelError(
                "No row is out of bag in any tree. Refit with a smaller sample_fraction."
            )
        if len(usable) < len(oob):
            self.described = f"the {len(usable):,} of {len(oob):,} rows that are ever out of bag"
            self.keep(usable)
        self.notes.append("Each row uses only the trees grown without it.")

    def keep(self, chosen: Ints) -> None:
        """Drop all rows but `chosen`."""
        self.frame, self.rows = self.frame.iloc[chosen], self.rows.take(chosen)
        self.positions = self.positions[chosen]
        self.weights = None if self.weights is None else self.weights[chosen]

    @property
    def seed(self) -> int:
        return self.options.get("seed") or 0

    def random(self, stream: Stream) -> np.random.Generator:
        """The generator for one purpose."""
        self.drew = True
        return np.random.default_rng([self.seed, stream.value])

    @functools.cached_property
    def engine(self) -> Engine:
        name, threads = self.options.get("engine") or "auto", self.options.get("threads")
        return choose_engine(name, self.model, self.output, self.rows, threads)

    def provenance(self, *notes: str, engine: str | None = None) -> Provenance:
        """The record that goes with a result."""
        seed = self.seed if self.drew else self.options.get("seed")
        name = engine or self.engine.name
        return Provenance(
            self.output, name, len(self.rows), seed, self.described, (*self.notes, *notes)
        )

    def grid_choices(self, names: Sequence[str]) -> list[Any]:
        """What `grid` says for each feature: values, a method's name, or None."""
        grid = self.options.get("grid")
        if isinstance(grid, Mapping):
            for name in grid:
                if name not in names:
                    raise InputError(unknown("feature in grid:", name, names))
            choices = [grid.get(name) for name in names]
        elif grid is None or isinstance(grid, str) or len(names) == 1:
            choices = [grid] * len(names)
        else:
            raise InputError(f"With several features, grid is a dict: {{{names[0]!r}: [...]}}.")
        for choice in choices:
            if isinstance(choice, str):
                one_of("grid", choice, grids.METHODS)
            elif choice is not None and not isinstance(choice, Iterable):
                raise InputError(f"grid must list values, not {choice!r}. Did you mean grid_size?")
            elif isinstance(choice, Sized):
                grids.require_room(len(choice))
        return choices

    def axes(self, names: Sequence[str], *, jointly: bool = True) -> list[Axis]:
        """The grid of each feature. Raises if a joint grid, or else any one, is too large."""
        indices = [self.reference.index(name) for name in names]
        size = self.options.get("grid_size")
        ranged = [j for j in indices if not self.reference.schema[j].discrete]
        # A third numeric feature is drawn as panels, so by default it takes a few values.
        paneled = ranged[2] if jointly and len(ranged) == 3 and size is None else None
        axes = [
            self._axis(j, choice, size or grids.GRID_SIZE, j == paneled)
            for j, choice in zip(indices, self.grid_choices(names), strict=True)
        ]
        cells = (math.prod if jointly else max)(grids.shape_of(axes))
        grids.require_room(cells * len(self.output.labels))
        return axes

    def known_values(self, j: int) -> Floats:
        """A feature's values in the reference rows and, if those are others, the model's own."""
        values = self.reference.columns[j]
        if self.options.get("data") is None or not self.model.has_reference:
            return values
        return np.concatenate([values, self.model.reference(None)[1].columns[j]])

    def _axis(self, j: int, choice: Any, size: int, paneled: bool) -> Axis:
        column, values = self.reference.schema[j], self.reference.columns[j]
        if choice is not None and not isinstance(choice, str):
            return grids.given_axis(j, column, self.known_values(j), choice)
        if column.discrete:
            return grids.level_axis(j, column, self.known_values(j) if column.doubtful else values)
        if choice == "steps":
            try:
                layout = tree_engine(self.model, self.output, self.rows, None, required=True).layout
            except NoTreesError as reason:
                raise ModelError(
                    f"grid='steps' needs the model's thresholds, but {reason}. Use another grid."
                ) from None
            return grids.step_axis(j, column, values, layout.thresholds_of(j), layout.strict)
        if paneled and choice is None:
            return grids.slice_axis(j, column, values)
        return grids.range_axis(j, column, values, choice, size)
