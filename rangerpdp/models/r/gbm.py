"""The adapter for gbm models."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_from_r, frame_to_r, rows_to_r
from rangerpdp.bridge.session import call, one
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, column_of
from rangerpdp.data.rows import Rows
from rangerpdp.errors import ModelError, listing
from rangerpdp.models import links
from rangerpdp.models.capabilities import StoredImportance
from rangerpdp.models.outputs import Output, Target
from rangerpdp.models.r.base import class_column, unrecorded_column
from rangerpdp.models.r.notes import Notes, Recipe, Response
from rangerpdp.models.r.refitting import TreeModel
from rangerpdp.trees.ensemble import Ensemble, NoTreesError

#: For each distribution: its scores, what they predict of {}, and the loss that gbm reports.
_DISTRIBUTIONS: dict[str, tuple[links.Link, str | None, str]] = {
    "gaussian": (links.IDENTITY, None, "mean squared error"),
    "laplace": (links.IDENTITY, "predicted median {}", "mean absolute error"),
    "tdist": (links.IDENTITY, None, "t-distribution loss"),
    "quantile": (links.IDENTITY, "predicted {alpha:g} quantile of {}", "quantile loss"),
    "coxph": (links.IDENTITY, "log relative hazard", "Cox deviance"),
    "poisson": (links.LOG, None, "Poisson deviance, less a constant"),
    "pairwise": (
        links.linked_value("logit", links.sigmoid),
        "ranking score for {}",
        "ranking loss",
    ),
    "bernoulli": (links.log_odds(), None, "Bernoulli deviance"),
    "adaboost": (links.log_odds(2), None, "exponential loss"),
    "huberized": (links.MARGIN, None, "Huberized hinge loss"),
    "multinomial": (links.SOFTMAX, None, "multinomial deviance"),
}


class GbmModel(TreeModel):
    """A gbm model of any distribution."""

    strip = "gbm_without_rows"
    DISTRIBUTIONS = tuple(_DISTRIBUTIONS)

    def __init__(self, fit: RObject, notes: Notes, data: Any) -> None:
        found = call("gbm_describe", fit)
        self.distribution: str = one(found["distribution"])
        if self.distribution not in _DISTRIBUTIONS:
            raise ModelError(f"gbm's distribution {self.distribution!r} is not supported.")
        self.n_rows, self.n_grown = one(found["rows"]), int(one(found["training_rows"]))
        self.terms: list[str] = found["names"]
        self.transformed = [
            t for t, plain in zip(self.terms, found["plain"], strict=True) if not plain
        ]
        self.by_set = found["by_set"]
        stored = zip(self.terms, found["levels"], strict=True)
        self.coding = {name: levels for name, levels in stored if levels}
        notes = replace(notes, response=notes.response or Response.from_r(found["response"]))
        schema = tuple(self._column(name, found, notes) for name in found["features"])
        self._terms_checked = not self.transformed
        target = _target(found, notes, self.distribution)
        super().__init__(fit, notes, schema, target, f"{self.distribution} gbm", data)

    @classmethod
    def adapt(cls, fit: RObject, notes: Notes, data: Any) -> Self:
        if data is None and notes.recipe is None and (kept := call("gbm_kept_rows", fit)):
            data = frame_from_r(kept)
        return cls(fit, notes, data)

    @classmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, notes: Notes, weights: Floats | None, seed: int | None
    ) -> tuple[RObject, Column | None]:
        # gbm refuses logicals and dates, though its predict reads both as numbers.
        columns = notes.columns.values()
        numbers = {c.name: c.encode(frame[c.name]) for c in columns if c.kind != "factor"}
        frame = frame.copy()
        for name, values in numbers.items():
            frame[name] = values
        data, response, recipe = cls.send(frame, notes)
        found = call(
            "gbm_fit",
            *(data, response, recipe.terms, recipe.offsets, recipe.args, weights, seed),
            draws=seed is None,
            quiet=not recipe.args.get("verbose"),
        )
        return found["fit"], class_column(response, found["classes"])

    def _column(self, name: str, found: dict[str, Any], notes: Notes) -> Column:
        if name in notes.columns and (notes.recipe or name not in self.terms):
            return notes.columns[name]
        if name not in self.terms:  # it appears only inside a transformed term
            return Column(name, open_as="any", takes_labels=f"factor({name}" in "".join(self.terms))
        j = self.terms.index(name)
        if name in self.coding:
            return Column(name, "factor", tuple(self.coding[name]), ordered=not self.by_set[j])
        return unrecorded_column(name, found["deciles"][j])

    def _to_r(self, rows: Rows) -> RObject:
        # A model fitted in R saw real dates inside its transformed terms; ours saw numbers.
        numbers_only = self.notes.recipe is not None or not self.transformed
        return rows_to_r(rows, self.coding, numbers_only=numbers_only)

    def encode(self, frame: pd.DataFrame) -> Rows:
        rows = super().encode(frame)
        if not self._terms_checked:
            self.ask("gbm_check_terms", self._to_r(rows))
            self._terms_checked = len(rows) > 10
        return rows

    def scores(self, rows: Rows, output: Output, threads: int | None) -> Floats:
        found: Floats = self.ask("gbm_scores", self._to_r(rows), output.n_trees)
        return found

    def ensemble(self, output: Output) -> Ensemble:
        if self.transformed:
            raise NoTreesError(f"the formula has the transformed terms {listing(self.transformed)}")
        nodes = self.ask("gbm_nodes", output.n_trees)
        sizes = nodes["set_sizes"]
        level_sets = np.zeros((len(sizes), sizes.max(initial=0)), dtype=bool)
        level_sets[np.arange(level_sets.shape[1]) < sizes[:, None]] = nodes["sets"] == -1
        width = len(self.classes or ()) if self.distribution == "multinomial" else 1
        feature = nodes["column"].astype(np.int32)
        codings = (self.coding.get(name) for name in self.features)
        return Ensemble(
            starts=np.r_[0, np.cumsum(nodes["sizes"])],
            feature=feature,
            threshold=nodes["value"],
            children=np.stack([nodes["left"], nodes["right"], nodes["missing"]], 1).astype(
                np.int32
            ),
            values=nodes["value"][feature < 0, None],
            slot=np.arange(len(nodes["sizes"])) % width,
            base=np.full(width, one(nodes["base"]), dtype=np.float64),
            averaged=False,
            strict=True,
            by_set=self.by_set,
            level_sets=level_sets,
            codes=tuple((c and {label: k for k, label in enumerate(c)}) or None for c in codings),
            cover=nodes["cover"],
        )

    def useful_columns(self, *, refit: bool) -> tuple[str, ...]:
        offsets = self.ask("gbm_settings").get("offset_columns", ()) if refit else ()
        return (*super().useful_columns(refit=refit), *offsets)

    def offset(self, frame: pd.DataFrame) -> Floats | None:
        if not self.target.omits_offset:
            return None
        found = call("gbm_settings", self.fit)
        if not found.get("offsets"):
            raise ModelError("This gbm's offset is not in a formula, so it cannot be computed.")
        inputs = [column_of(frame, name, "offset") for name in found["offset_columns"]]
        data = frame_to_r(pd.concat(inputs, axis=1))
        offset: Floats = np.sum(
            [call("observed_response", s, data)["values"] for s in found["offsets"]], axis=0
        )
        return offset

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        values = pd.DataFrame(self.ask("gbm_influence", n_trees), index=self.terms)
        caption = "Improvement summed over each feature's splits, from gbm."
        return {"influence": StoredImportance("Relative influence", caption, values)}

    def accuracy(self) -> dict[str, float]:
        found = self.ask("gbm_accuracy")
        loss = _DISTRIBUTIONS[self.distribution][2]
        return {f"{one(found['method'])} {loss}": one(found["error"])} if found else {}

    def refit_recipe(self, n_trees: int | None) -> Recipe:
        if self.distribution == "pairwise":
            raise ModelError("A pairwise gbm has no bootstrap: its rows are not independent.")
        recipe = self.recorded_recipe("gbm_settings")
        # A resample repeats rows, so a held-out part of it could not choose the tree count.
        fixed = {"n.trees": n_trees, "cv.folds": 0, "train.fraction": 1, "verbose": False}
        args = {"distribution": self.distribution, **recipe.args, **fixed, "keep.data": False}
        return replace(recipe, args=args)


def _target(found: dict[str, Any], notes: Notes, distribution: str) -> Target:
    name = notes.response.name if notes.response else "response"
    link, quantity, _ = _DISTRIBUTIONS[distribution]
    classes = notes.classes
    if classes is None and distribution == "multinomial":
        classes = Column(name, "factor", tuple(found["classes"]))
    elif classes is None and distribution in ("bernoulli", "adaboost", "huberized"):
        classes = Column(name, "factor", ("0", "1"), level_type="int")
    return Target(
        name,
        link,
        classes and replace(classes, name=name),
        quantity and quantity.format(name, alpha=one(found["alpha"])),
        is_score=distribution in ("coxph", "pairwise"),
        named=bool(notes.response),
        omits_offset=one(found["offset"]),
        max_trees=int(one(found["trees"])),
        default_trees=int(one(found["best"])),
    )
