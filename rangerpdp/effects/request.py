"""One call of an effect: its model, its quantity and its rows."""

from __future__ import annotations

import functools
from collections import ChainMap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pandas as pd

from rangerpdp.data.columns import VARIABLE_LABELS
from rangerpdp.data.frames import Floats, require_some_weight
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.effects.chosen import ChosenRows
from rangerpdp.effects.options import Options
from rangerpdp.effects.streams import Stream
from rangerpdp.engines import ENGINES, choose_engine
from rangerpdp.engines.base import Engine
from rangerpdp.engines.landmarks import landmarks_of
from rangerpdp.errors import one_of, whole_number
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.estimates.vocabulary import Vocabulary
from rangerpdp.io.progress import Tick, waiting
from rangerpdp.models.evidence.features import require_training_scales
from rangerpdp.models.evidence.response import require_response_scale
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output, choose_output
from rangerpdp.models.transformation import Transformation


@dataclass
class Request:
    """What every statistic starts from."""

    model: Model
    options: Options
    output: Output
    #: All the reference rows, and their weights.
    all_rows: Rows
    all_weights: Floats | None
    #: Those of them to average.
    chosen: ChosenRows
    #: Sentences for the caption, which the steps of the work add to.
    notes: list[str] = field(default_factory=list)
    #: The grids so far. They can reach beyond the rows, and the engine has to serve them.
    axes: list[Axis] = field(default_factory=list)
    #: The columns by which the rows have been divided.
    grouped_by: list[str] = field(default_factory=list)
    #: Whether anything has been drawn at random.
    drew: bool = False
    #: The answers of `means` so far, by their grids.
    computed: dict[object, Floats] = field(default_factory=dict)

    @classmethod
    def prepare(cls, model: Model, options: Options, *, oob: bool = False) -> Request:
        """Check the options and pick the rows."""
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
        transform = Transformation.of(options.get("transform"))
        output = replace(output, transform=transform, exposure=options.get("exposure"))
        every = ChosenRows.every(model, options.get("data"), options.get("weights"))
        model.require_output(output, every.frame)
        request = cls(model, options, output, every.rows, every.weights, every, model.remarks())
        if oob:
            request.chosen = every.out_of_bag(model, output)
            request.notes.append("Each row uses only the trees grown without it.")
        if (size := options.get("sample")) is not None and size < len(request.rows):
            drawn = request.random(Stream.SAMPLE).choice(len(request.rows), size, replace=False)
            request.chosen = request.chosen.take(
                np.sort(drawn), choice="sample", count=size, seed=request.seed
            )
        if request.weights is not None:
            require_some_weight(request.weights.sum())
        if output.kind == "time" and max(output.labels) > (last := model.target.times[-1]):
            request.notes.append(
                f"The model saw no event past time {last:g}, and stays flat there."
            )
        if output.restored and output.kind == "value":
            request.notes.append("Back-transformed row by row: a mean of medians, not the mean.")
        if output.rule.note:
            request.notes.append(output.rule.note)
        return request

    @property
    def frame(self) -> pd.DataFrame:
        return self.chosen.frame

    @property
    def rows(self) -> Rows:
        return self.chosen.rows

    @property
    def weights(self) -> Floats | None:
        return self.chosen.weights

    @property
    def seed(self) -> int:
        return self.options.get("seed") or 0

    def random(self, stream: Stream) -> np.random.Generator:
        """The generator for one purpose."""
        self.drew = True
        return np.random.default_rng([self.seed, stream.value])

    def waiting(self, title: str) -> AbstractContextManager[object]:
        """A bar for a step before the call's own, should that step take long."""
        return waiting(title, False if self.options.get("progress") is False else None)

    @functools.cached_property
    def engine(self) -> Engine:
        name, threads = self.options.get("engine") or "auto", self.options.get("threads")
        with self.waiting("Reading the trees"):
            engine = choose_engine(name, self.model, self.output, self.rows, threads, self.axes)
        if not (self.model.trained_on_own_rows and self.options.get("data") is None):
            check = functools.partial(self._require_belonging, engine)
            self.model.memory.once(("belong", self.all_rows.digest), check)
        return engine

    @functools.cached_property
    def predictions(self) -> Floats:
        """Rows by labels, with nothing overwritten."""
        return self.engine.predict(self.rows)

    def _require_belonging(self, engine: Engine) -> None:
        """Refuse rows that are not of the kind on which the model was trained."""
        model, rows = self.model, self.all_rows
        if (landmarks := landmarks_of(model, rows)) is not None:
            require_training_scales(landmarks, rows, by_position=model.by_position)
        # With trees the predictions cost nothing. Otherwise this waits until the response is used.
        if engine.name == "trees" and self.output == choose_output(model.target) and rows.origin:
            require_response_scale(
                model, rows.origin.frame, rows, lambda r: engine.predict(r)[:, 0]
            )

    def means(self, grids: Sequence[Sequence[Axis]], tick: Tick) -> list[Floats]:
        """The engine's means over the rows. A grid is computed once, whoever asks for it."""
        keys = [tuple((axis.index, axis.values.tobytes()) for axis in axes) for axes in grids]
        new = {key: axes for key, axes in zip(keys, grids, strict=True) if key not in self.computed}
        found = self.engine.means(self.rows, list(new.values()), self.weights, tick) if new else []
        self.computed |= zip(new, found, strict=True)
        return [self.computed[key] for key in keys]

    def provenance(self) -> Provenance:
        """The record that goes with a result."""
        seed = self.seed if self.drew else self.options.get("seed")
        return Provenance(
            self.output,
            self.engine.name,
            len(self.rows),
            seed,
            (self.chosen.used,),
            tuple(self.notes),
            vocabulary_of(self.model, self.all_rows, self.grouped_by),
        )


def vocabulary_of(
    model: Model, rows: Rows | None = None, grouped_by: Sequence[str] = ()
) -> Vocabulary:
    """The model's names, with the variable labels that the rows or its own have for them."""
    frames = [rows.origin.frame] if rows and rows.origin else []
    frames += [model.table_and_rows(None)[0]] if model.has_rows else []
    labels = ChainMap(*(frame.attrs.get(VARIABLE_LABELS) or {} for frame in frames))
    shown = (*model.features, model.target.name, *grouped_by)
    titles = {name: labels[name] for name in shown if name in labels}
    return Vocabulary.of(rows.schema if rows else model.schema, model.target, titles)
