"""The adapter for ranger forests."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r, rows_to_r
from rangerpdp.bridge.session import call, one
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.errors import InputError, ModelError, listing
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance
from rangerpdp.models.outputs import Output, Target, choose_output
from rangerpdp.models.r.base import class_column, unrecorded_column
from rangerpdp.models.r.notes import Notes, Recipe, Response
from rangerpdp.models.r.ranger_trees import doubtful_levels, export, split_values
from rangerpdp.models.r.refitting import TreeModel
from rangerpdp.trees.ensemble import Ensemble, NoTreesError

#: By ranger's name for the type of forest: ours, and the error that it records.
_KINDS = {
    "Regression": ("regression", "mean squared error"),
    "Probability estimation": ("probability", "Brier score"),
    "Classification": ("vote", "misclassification rate"),
    "Survival": ("survival", "error (1 − concordance)"),
}
_IMPORTANCE = {
    "impurity": ("Impurity importance", "Total decrease in node impurity per tree, from ranger."),
    "impurity_corrected": ("Corrected impurity importance", "Bias-corrected, from ranger."),
    "permutation": ("Permutation importance", "Rise in out-of-bag error per tree, from ranger."),
}


class RangerModel(TreeModel):
    """A ranger forest of any type."""

    strip = "ranger_without_rows"

    def __init__(self, fit: RObject, notes: Notes, data: Any) -> None:
        found = call("ranger_describe", fit)
        names = found["names"]
        if len(set(names)) < len(names):
            raise ModelError("This forest has duplicate column names. Rename them and refit.")
        self.n_rows = self.n_grown = one(found["rows"])
        self.products: list[str] = found["products"]
        self.by_set: Flags = found["by_set"][: len(names)]
        stored = dict(zip(names, found["levels"], strict=True))
        if stated := _stated_levels(stored, notes):
            stored |= stated
            fit = call("ranger_with_levels", fit, list(stored.values()))
        self.coding = {name: levels for name, levels in stored.items() if levels}
        self._named = Response.from_r(found["response"])
        if not notes.response and (
            not one(found["formula_hidden"]) or _confirmed(fit, self._named, data)
        ):
            notes = replace(notes, response=self._named)
        schema = self._schema(fit, found, notes, data)
        self.kind, self._error_name = _KINDS[one(found["type"])]
        target = _target(found, notes, self.kind)
        description = f"ranger {'quantile' if target.has_quantiles else self.kind} forest"
        super().__init__(fit, notes, schema, target, description, data)

    @classmethod
    def adapt(cls, fit: RObject, notes: Notes, data: Any) -> Self:
        return cls(fit, notes, data)

    @classmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, notes: Notes, weights: Floats | None, seed: int | None
    ) -> tuple[RObject, Column | None]:
        data, response, recipe = cls.send(frame, notes)
        found = call(
            "ranger_fit",
            *(data, response, recipe.terms, recipe.args, weights, seed),
            draws=seed is None,
            quiet=not recipe.args.get("verbose"),
        )
        logical = Column(response, "factor", ("FALSE", "TRUE"), level_type="bool")
        return found["fit"], logical if one(found["logical"]) else None

    def _schema(
        self, fit: RObject, found: dict[str, Any], notes: Notes, data: Any
    ) -> tuple[Column, ...]:
        names = found["names"]
        parts = [name.split(":") if name in self.products else [name] for name in names]
        features = list(dict.fromkeys(part for group in parts for part in group))
        splits = {}
        if not notes.recipe:
            nodes = call("ranger_nodes", fit, one(found["trees"]))
            splits = {name: split_values(nodes, j) for j, name in enumerate(names)}
        columns = []
        for name in features:
            by_set = name in names and self.by_set[names.index(name)]
            values = splits.get(name, np.empty(0))
            if notes.recipe:
                column = notes.columns[name]
            elif name in self.coding:
                column = self._stored_factor(name, values, by_set, one(found["resorted"]), data)
            elif by_set:
                raise ModelError(
                    f"This forest treats {name!r} as a factor but stored no levels for it. State "
                    f"them in their training order: levels={{{name!r}: [...]}}."
                )
            else:
                column = unrecorded_column(name, values)
            if not one(found["takes_missing"]):
                column = replace(column, no_missing="ranger predicts these only from version 0.17")
            elif by_set:
                column = replace(column, no_missing="ranger's 'partition' mode cannot route them")
            columns.append(column)
        return tuple(columns)

    def _stored_factor(
        self, name: str, splits: Floats, by_set: bool, resorted: bool, data: Any
    ) -> Column:
        coding = self.coding[name]
        if (splits >= (2.0 ** len(coding) if by_set else len(coding))).any():
            raise InputError(
                f"The forest splits {name!r} on more levels than the {len(coding)} stated. "
                "List every level of the training factor, unused ones too."
            )
        levels = tuple(level for level in coding if level is not None)
        # Data of the training size are taken as the training rows, which settle the matter.
        settled = data is not None and len(data) == self.n_rows
        doubtful = levels if settled else doubtful_levels(coding, splits, by_set)
        return Column(name, "factor", levels, doubtful=doubtful, resorted=resorted)

    def useful_columns(self, *, refit: bool) -> tuple[str, ...]:
        unconfirmed = self._named.columns if self._named and not self.notes.response else ()
        return (*super().useful_columns(refit=refit), *unconfirmed)

    def _steps(self, output: Output) -> Ints | None:
        if output.kind != "time":
            return None
        return np.searchsorted(self.target.times, output.labels, side="right")

    def numbers_per_row(self, output: Output, oob: bool) -> int:
        # ranger holds every row's leaf in every tree, and every class or time it could return.
        width = len(self.target.times or self.classes or [0])
        by_tree = oob or output.kind == "quantile" or self.kind == "vote"
        per_tree = 1 + (5 * width if oob else 5 if by_tree else 0)
        return super().numbers_per_row(output, oob) + 4 * width + per_tree * (output.n_trees or 0)

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        data = rows_to_r(rows, self.coding, numbers_only=True)
        quantiles = output.labels if output.kind == "quantile" else None
        steps = self._steps(output)
        found: Floats = self.ask(
            "ranger_scores",
            data,
            self.products,
            output.n_trees,
            steps,
            quantiles,
            rows.oob,
            threads,
        )
        return found

    def ensemble(self, output: Output) -> Ensemble:
        if self.products:
            raise NoTreesError(f"the formula has the product terms {listing(self.products)}")
        if any(None in levels for levels in self.coding.values()):
            raise NoTreesError("a factor has NA as a level")
        return export(self, output, self._steps(output))

    def leaves_reached(self) -> tuple[Ints, Ints]:
        """Training rows by trees: the leaf reached, numbered through the ensemble, and how
        often the row is in the bag."""
        data = rows_to_r(self.reference(None)[1], self.coding, numbers_only=True)
        found = self.ask("ranger_leaves_reached", data)
        return found["leaves"].astype(np.intp), found["counts"].astype(np.intp)

    def out_of_bag(self, rows: Rows) -> Flags:
        oob: Flags | None = self.ask("ranger_out_of_bag")
        if oob is None:
            raise ModelError(
                "This forest did not keep its in-bag counts. Refit it with keep_inbag=True."
            )
        own = self.trained_here and rows is self._rows
        if len(rows) != len(oob) or not (own or self._reproduces_oob(rows, oob)):
            raise InputError(
                f"oob=True needs the {len(oob):,} rows that the forest was grown on, in their "
                "order, and its stored out-of-bag predictions to confirm them. These rows do "
                "not give those predictions; pass the training rows."
            )
        return oob

    def _reproduces_oob(self, rows: Rows, oob: Flags) -> bool:
        usable = np.flatnonzero(oob.any(axis=1))
        probe = usable[:: 1 + len(usable) // (50 if self.target.times else 1000)]
        stored = self.ask("ranger_stored_oob", probe + 1)
        if stored is None or len(probe) == 0:
            return False
        output = choose_output(self.target, times=self.target.times[-1:] or None)
        ours = self.scores(replace(rows, oob=oob).take(probe), output, None)
        if self.kind == "vote":
            won = ours[np.arange(len(probe)), stored.astype(np.intp)]
            return bool(np.allclose(won, ours.max(axis=1)))
        return bool(np.allclose(ours[:, 0], stored, rtol=1e-9, atol=1e-12))

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        found = self.ask("ranger_importance")
        if found["values"] is None or n_trees != self.target.max_trees:
            return {}
        measure = one(found["mode"]).replace("unbiased", "corrected")
        values = pd.DataFrame(found["values"], index=found["names"])
        return {measure: StoredImportance(*_IMPORTANCE[measure], values)}

    def accuracy(self) -> dict[str, float]:
        found = self.ask("ranger_accuracy")
        measures = {self._error_name: one(found["error"]), "R²": one(found["r_squared"])}
        return {
            f"Out-of-bag {name}": value
            for name, value in measures.items()
            if value is not None and np.isfinite(value)
        }

    def refit_recipe(self, n_trees: int | None) -> Recipe:
        recipe = self.recorded_recipe("ranger_settings")
        lean = {"num.threads": 1, "keep.inbag": False, "oob.error": False, "verbose": False}
        args = {**recipe.args, **lean, "importance": "none", "local.importance": False}
        return replace(recipe, args=args)


def _stated_levels(stored: dict[str, Any], notes: Notes) -> dict[str, list[str]]:
    """The levels that the user gave for factors whose levels the forest lacks."""
    stated = {} if notes.recipe else {n: list(c.levels) for n, c in notes.columns.items()}
    for name, levels in stated.items():
        if name in stored and stored[name] and sorted(stored[name]) != sorted(levels):
            raise InputError(
                f"The forest stored the levels {listing(stored[name])} for {name!r}. "
                "Leave that column out of levels=."
            )
    return {name: levels for name, levels in stated.items() if name in stored and not stored[name]}


def _confirmed(fit: RObject, response: Response | None, data: Any) -> bool:
    """Whether the data show that the response is the plain column that ranger names.

    If the formula was in a variable, ranger names `y` for `log(y)` too.
    """
    if response is None or data is None or not set(response.columns) <= set(data.columns):
        return False
    return bool(
        one(call("ranger_confirms", fit, response.source, frame_to_r(data[list(response.columns)])))
    )


def _target(found: dict[str, Any], notes: Notes, kind: str) -> Target:
    name = notes.response.name if notes.response else "response"
    if kind == "survival":  # the name stands for the time, as in "at time = 365"
        name = one(call("time_name", notes.response.source)) if notes.response else "time"
    trees = int(one(found["trees"]))
    target = Target(
        name,
        named=bool(notes.response),
        has_quantiles=one(found["quantiles"]),
        max_trees=trees,
        default_trees=trees,
    )
    if classes := notes.classes or class_column(name, found["classes"]):
        link = links.shares(len(classes.levels), votes=kind == "vote")
        return replace(target, link=link, classes=replace(classes, name=name))
    if kind == "survival":
        quartiles = np.quantile(found["events"], [0.25, 0.5, 0.75], method="inverted_cdf")
        return replace(
            target,
            link=links.CUMULATIVE_HAZARD,
            times=tuple(found["times"].tolist()),
            default_times=tuple(np.unique(quartiles).tolist()),
        )
    return target
