"""What an explorer is of: its models, their rows, and what can be chosen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.importance import rank_features
from rangerpdp.effects.options import Options, takes_options
from rangerpdp.effects.request import Request, vocabulary_of
from rangerpdp.errors import InputError
from rangerpdp.exploring.calls import Given, Results, written
from rangerpdp.models.model import Model
from rangerpdp.plots.look import Names

#: A column with more levels than this cannot narrow or colour the rows, unless it is a feature.
_MOST_LEVELS = 100


@dataclass
class Setting:
    """All that stays the same while the page is open."""

    models: dict[str, Model]
    #: The first model, with the user's options.
    request: Request
    #: That model's features, the most important first.
    features: list[str]
    labels: Mapping[Any, str]
    results: Results = field(default_factory=Results)

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.request.model.table_and_rows(self.request.options.get("data"))[0]

    @cached_property
    def columns(self) -> dict[str, tuple[Column, Floats]]:
        """The features and the other usable columns, each with its encoded values."""
        rows = self.request.all_rows
        found = {n: (rows.schema[j := rows.index(n)], rows.columns[j]) for n in self.features}
        for name in self.frame.columns.difference(self.features, sort=False):
            try:
                column = Column.infer(self.frame[name])
                values = column.encode(self.frame[name])
            except InputError:
                continue
            if len(column.levels) <= _MOST_LEVELS and np.isfinite(values).any():
                found[name] = column, values
        return found

    @cached_property
    def names(self) -> Names:
        every = (
            vocabulary_of(model, model.table_and_rows(self.frame)[1], list(self.columns))
            for model in self.models.values()
        )
        return Names(self.labels, reduce(or_, every))

    @cached_property
    def outputs(self) -> list[tuple[str, dict[str, Any]]]:
        """Each class, time or quantile that can be shown: its text, and the option for it."""
        output, target = self.request.output, self.request.model.target
        if not output.keyword:
            return []
        labels = list(output.labels)
        if output.kind == "class":
            labels += [label for label in self.request.model.classes or () if label not in labels]
        elif output.kind == "time" and len(labels) > _MOST_LEVELS:
            labels = list(target.default_times)
        text = label_of if output.kind == "class" else "{:g}".format
        each = [(text(label), {output.keyword: [label]}) for label in labels]
        return each + [("All", {output.keyword: labels})] * (len(labels) > 1)

    @property
    def scales(self) -> list[str]:
        scales = self.request.output.target.link.scales
        return list(dict.fromkeys([self.request.output.scale, *scales]))

    def model(self, name: str) -> Given:
        key = written(name, "Python")
        python, r = ("model",) * 2 if name == "" else (f"models[{key}]", f"models[[{key}]]")
        return Given(self.models[name], python, r)

    def options(self, output: int, scale: str) -> dict[str, Any]:
        """The user's options, with a choice among the `outputs` and `scales`."""
        given: dict[str, Any] = dict(self.request.options)
        found: dict[str, Any] = {"data": Given(given.pop("data", None), "rows", "rows")}
        for name, value in given.items():
            if value is not None and name not in ("progress", "scale"):
                plain = isinstance(value, str | int | float | list)
                found[name] = value if plain else Given(value, name, name)
        found |= self.outputs[output][1] if self.outputs else {}
        return found | ({} if scale == "response" else {"scale": scale})

    def typical(self, name: str, segment: Given | None) -> Any:
        """A feature's most common level, or its median; in the segment, if it has values there."""
        column, values = self.columns[name]
        if segment is not None and np.isfinite(own := values[segment.value > 0]).any():
            values = own
        known = np.sort(values[np.isfinite(values)])
        levels, counts = np.unique(known, return_counts=True)
        value = levels[counts.argmax()] if column.discrete else known[(len(known) - 1) // 2]
        return column.decode(np.array([value]))[0]


@takes_options("grid", "grid_size", several=True)
def explore(
    model: Model | Mapping[str, Model], labels: Mapping[Any, str], **options: Unpack[Options]
) -> Setting:
    """The setting of the public function of this name, whose options it checks."""
    models = dict(model) if isinstance(model, Mapping) else {"": model}
    request = Request.prepare(first := next(iter(models.values())), options)
    order = rank_features(request, axes_of(request, first.features, jointly=False))
    setting = Setting(models, request, [first.features[k] for k in order], labels)
    for name in ("estimate", *setting.columns):
        setting.names.of(name)
    setting.names.require_known()
    return setting
