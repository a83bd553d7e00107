"""Fitting from a recipe, for the first time or on resampled rows."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import call
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats, Ints, read_weights, require_some_weight
from rangerpdp.errors import InputError, ModelError, listing
from rangerpdp.models.capabilities import History, Refit
from rangerpdp.models.r.base import RModel
from rangerpdp.models.r.notes import Notes, Recipe, Response


class TreeModel(RModel):
    """A family that the package can fit as well as read."""

    #: How many rows the model was fitted on, and how many of the first of them grew trees.
    n_rows: int
    n_grown: int
    #: The reference rows are known to be the training rows.
    trained_here = False

    @classmethod
    @abstractmethod
    def adapt(cls, fit: RObject, notes: Notes, data: Any) -> Self:
        """Wrap a fitted R object."""

    @classmethod
    @abstractmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, notes: Notes, weights: Floats | None, seed: int | None
    ) -> tuple[RObject, Column | None]:
        """Fit by `notes.recipe`. Returns the object, and the classes where it forgets them."""

    @abstractmethod
    def refit_recipe(self, n_trees: int | None) -> Recipe:
        """The settings for one refit on one core."""

    @classmethod
    def train(
        cls, frame: pd.DataFrame, response: Response, recipe: Recipe, seed: int | None
    ) -> Self:
        """Fit a model, and keep `frame` as its reference rows."""
        if empty := [name for name in recipe.features if frame[name].isna().all()]:
            raise InputError(
                f"These predictors have no observed value: {listing(empty)}. "
                "Drop them, or leave them out of the formula."
            )
        weights = None if recipe.weights is None else read_weights(recipe.weights, frame)
        if weights is not None:
            require_some_weight(weights.sum())
        columns = {name: Column.infer(frame[name]) for name in recipe.features}
        notes = Notes(columns, None, response, replace(recipe, seed=seed))
        fit, classes = cls.fit_in_r(frame, notes, weights, seed)
        if response.columns == (response.name,):
            # R spells every level as text; the data know that they were, say, integers.
            spelled = Column.infer(frame[response.name])
            classes = spelled if spelled.kind == "factor" else classes
        model = cls.adapt(fit, replace(notes, classes=classes), frame)
        model.trained_here = True
        return model

    @staticmethod
    def send(frame: pd.DataFrame, notes: Notes) -> tuple[RObject, str, Recipe]:
        """The columns that a fit reads, in R, with its response and recipe."""
        assert notes.response is not None
        assert notes.recipe is not None
        recipe = notes.recipe
        groups = recipe.args.get("distribution")
        groups = np.atleast_1d(groups.get("group", [])) if isinstance(groups, dict) else []
        used = {*notes.response.columns, *recipe.features, *recipe.offset_columns, *groups}
        data = frame_to_r(frame[[name for name in frame.columns if name in used]])
        return data, notes.response.source, recipe

    def recorded_recipe(self, function: str) -> Recipe:
        """The recipe of the fit, or else the one that can be read off the R object."""
        if self.notes.recipe:
            return self.notes.recipe
        found = call(function, self.fit)
        if found["unknown"]:
            raise ModelError(
                "This model cannot be refitted: it does not record its "
                f"{listing(found['unknown'])}. Fit it with fit_ranger or fit_gbm to bootstrap it."
            )
        offsets, columns = found.get("offsets", ()), found.get("offset_columns", ())
        return Recipe(
            tuple(found["terms"]),
            tuple(offsets),
            tuple(self.features),
            tuple(columns),
            found["args"],
        )

    @abstractmethod
    def accuracy(self) -> dict[str, float]:
        """Out-of-bag or held-out measures that the fit recorded, by name."""

    def history(self) -> History:
        return replace(super().history(), settings=self._settings(), accuracy=self.accuracy())

    def _settings(self) -> str | None:
        if (recipe := self.notes.recipe) is None:
            return None
        quiet = ("verbose", "keep.inbag", "inbag")
        given = {name.replace(".", "_"): v for name, v in recipe.args.items() if name not in quiet}
        if recipe.weights is not None:
            given["weights"] = recipe.weights if isinstance(recipe.weights, str) else ...
        given |= {} if recipe.seed is None else {"seed": recipe.seed}
        text = ", ".join(f"{name}={'...' if v is ... else repr(v)}" for name, v in given.items())
        return text or "the defaults"

    def refit(self, n_trees: int | None) -> Refit:
        recipe, response = self.refit_recipe(n_trees), self.notes.response
        if self._frame is None or len(self._frame) != self.n_rows:
            raise ModelError(
                f"Refitting needs the model's {self.n_rows:,} training rows. "
                "Pass them as data= to load_model or from_r."
            )
        if recipe.weights == [] or "inbag" in recipe.args:
            raise ModelError(
                "This model cannot be refitted: it was given inbag=, or was saved without its "
                "case weights. Fit it again without inbag=, or save it with include_data=True."
            )
        frame, rows = self.reference(None)
        observed = self.observed(frame)
        assert response is not None
        frame = frame.copy()
        strata = [observed] if self.target.classes else []
        if observed.ndim == 2:
            strata.append(observed[:, 1])  # events and censored rows
        for column, values in zip(rows.schema, rows.columns, strict=True):
            if column.kind == "factor":
                # A forest that treats codes as numbers depends on the order of the levels.
                frame[column.name] = column.decode(values)
            few = column.discrete or any(f"factor({column.name}" in t for t in recipe.terms)
            strata.append(values if few else np.isnan(values) + 0.0)
        if self.target.classes and response.columns == (response.name,):
            frame[response.name] = self.target.classes.decode(observed)
        grown = slice(self.n_grown)
        fit = partial(_refit, type(self), frame.iloc[grown], response, recipe)
        return Refit(self.n_grown, fit, tuple(labels[grown] for labels in strata))


def _refit(
    family: type[TreeModel],
    frame: pd.DataFrame,
    response: Response,
    recipe: Recipe,
    rows: Ints,
    seed: int,
) -> TreeModel:
    if isinstance(recipe.weights, list):
        recipe = replace(recipe, weights=np.array(recipe.weights)[rows].tolist())
    return family.train(frame.iloc[rows].reset_index(drop=True), response, recipe, seed)
