"""The families that the package fits itself, and can refit from what their objects record."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.values import RObject
from rangerpdp.data.frames import Floats, require_some_weight
from rangerpdp.errors import FIT_IT, InputError, ModelError, listing
from rangerpdp.models.capabilities import History, Refit
from rangerpdp.models.r.base import RClasses, RModel
from rangerpdp.models.r.calling import fitted_metadata, with_status_codes
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata
from rangerpdp.models.refits import Draw, lost_weights, not_the_training_rows


@dataclass(frozen=True)
class Fitted:
    """A new R object, and its classes where it forgets them."""

    fit: RObject
    classes: RClasses | None = None


@dataclass(frozen=True)
class _Recorded:
    """The settings that can be read off an R object, and the names of those that cannot."""

    args: dict[str, Any] = field(default_factory=dict)
    terms: tuple[str, ...] = ()
    offsets: tuple[str, ...] = ()
    offset_columns: tuple[str, ...] = ()
    weights: Floats | None = None
    #: The fit had case weights, and they are not to be found.
    lost_weights: bool = False
    unknown: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Verdict:
    confirmed: bool | None = None


class FittableModel(RModel):
    """A ranger or gbm model."""

    #: The package, with which the names of its R functions begin.
    family: ClassVar[str]
    #: How many rows the model was fitted on, and how many of the first of them grew trees.
    n_rows: int
    n_grown: int

    @classmethod
    @abstractmethod
    def fit_in_r(
        cls, frame: pd.DataFrame, response: Expression, metadata: Metadata, weights: Floats | None
    ) -> Fitted:
        """Fit by `metadata.settings`."""

    @abstractmethod
    def refit_settings(self, n_trees: int | None) -> FitSettings:
        """The settings for one refit on one core."""

    @abstractmethod
    def accuracy(self) -> dict[str, float]:
        """Out-of-bag or held-out measures that the fit recorded, by name."""

    @classmethod
    def train(
        cls,
        response: Expression,
        settings: FitSettings,
        frame: pd.DataFrame,
        weights: Floats | None,
        seed: int | None,
    ) -> Self:
        """Fit a model, and keep `frame` as its reference rows."""
        if empty := [name for name in settings.features if frame[name].isna().all()]:
            raise InputError(
                f"These predictors have no observed value: {listing(empty)}. "
                "Drop them, or leave them out of the formula."
            )
        if weights is not None:
            require_some_weight(weights.sum())
            if not isinstance(settings.weights, str):
                settings = replace(settings, weights=weights.tolist())
        metadata = fitted_metadata(frame, response, replace(settings, seed=seed))
        fitted = cls.fit_in_r(frame, response, metadata, weights)
        classes = metadata.classes or (
            fitted.classes.column(response.name) if fitted.classes else None
        )
        return cls.adapt(fitted.fit, replace(metadata, classes=classes), frame)

    def recorded_settings(self) -> FitSettings:
        """The settings of the fit, or else those that can be read off the R object."""
        if self.metadata.settings:
            return self.metadata.settings
        data = self.arguments_in(self.table_and_rows(None)[0]) if self.has_rows else None
        recorded = self.ask(_Recorded, f"{self.family}_settings", self.fit, data)
        if recorded.unknown:
            raise ModelError(
                "This model cannot be refitted: it does not record its ",
                *(listing(recorded.unknown), ". ", FIT_IT, "."),
            )
        if recorded.lost_weights and self.metadata.weights is None and self.rate_of is None:
            raise lost_weights()
        weights = None if recorded.weights is None else recorded.weights.tolist()
        parts = recorded.terms, recorded.offsets, tuple(self.features), recorded.offset_columns
        return FitSettings(*parts, _plain(recorded.args), weights)

    def history(self) -> History:
        return replace(super().history(), accuracy=self.accuracy())

    def refit(self, n_trees: int | None) -> Refit:
        if self.metadata.settings and self.metadata.settings.function:
            return super().refit(n_trees)
        settings = self.refit_settings(n_trees)
        if not self.has_rows or len(frame := self.table_and_rows(None)[0]) != self.n_rows:
            raise not_the_training_rows(f"those are not its {self.n_rows:,} training rows")
        self.observed(frame)
        response = self.metadata.response
        assert response is not None
        if not self.metadata.trained_on_data and (self.rate_of is None or self.records_response):
            data = frame_to_r(with_status_codes(frame, response)[list(response.columns)])
            answer = self.ask(
                _Verdict, "confirms", f"{self.family}_confirms", self.fit, response.source, data
            )
            if answer.confirmed is False:
                raise not_the_training_rows(f"their {response.name} is not what it was fitted to")
        train = partial(_train, type(self), response, settings)
        return self.plan(self.family, train, settings, n_trees, n_grown=self.n_grown)


def _train(
    family: type[FittableModel], response: Expression, settings: FitSettings, draw: Draw
) -> FittableModel:
    return family.train(response, settings, draw.frame, draw.weights, draw.seed)


def _plain(value: Any) -> Any:
    """R's vectors as the scalars and lists that a user would have passed."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if value is None or isinstance(value, str | RObject):
        return value
    items = [_plain(item) for item in value] if isinstance(value, list) else value.tolist()
    return items[0] if len(items) == 1 and not isinstance(items[0], list) else items
