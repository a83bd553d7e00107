"""What some models can do beyond predicting. Each is a protocol, to be tested with isinstance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import Ensemble
from rangerpdp.trees.maps import InUse


@runtime_checkable
class HasTrees(Protocol):
    """The scores can be read off trees."""

    def ensemble(self, output: Output, in_use: InUse) -> Ensemble:
        """The trees behind `scores`, for at least the values `in_use`; or NoTreesError."""


@dataclass(frozen=True)
class Refit:
    """How to fit a model again, in a form that can be sent to another process."""

    #: The training rows.
    frame: pd.DataFrame
    #: Takes positions among the training rows, and a seed.
    fit: Callable[[Ints, int], Model]
    #: Sets of row labels, each of which a resample has to keep whole: levels and classes.
    strata: tuple[Floats, ...]
    #: The library that fits works in a forked copy of the process.
    survives_fork: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.frame)


@runtime_checkable
class Refittable(Protocol):
    """The model can be fitted again on other rows."""

    def refit(self, n_trees: int | None) -> Refit:
        """Raises ModelError, with the fix, if a refit would not be of the same model."""


@runtime_checkable
class HasBags(Protocol):
    """Each tree was grown on some of the rows."""

    def out_of_bag(self, rows: Rows) -> Flags:
        """Rows by trees: whether the tree was grown without the row."""


@runtime_checkable
class HasOffset(Protocol):
    """The fit may have had an offset. `Target.omits_offset` says if predictions leave it out."""

    def offset(self, frame: pd.DataFrame) -> Floats | None:
        """Each row's offset on the link scale, or None if the fit had none."""


@dataclass(frozen=True)
class StoredImportance:
    """One measure of importance that a fit recorded."""

    #: Its name for the axis, and a sentence for the caption.
    label: str
    caption: str
    #: The model's terms by its classes, or in one column.
    values: pd.DataFrame


def gain_importance(ensemble: Ensemble) -> dict[str, StoredImportance]:
    """The gain of a booster's splits, by column."""
    if ensemble.gain is None:
        return {}
    gains = np.bincount(ensemble.feature + 1, ensemble.gain, ensemble.n_features + 1)[1:]
    caption = "Decrease in training loss, summed over each feature's splits"
    caption += " (xgboost's total_gain; its gain is the mean for a split)."
    return {"gain": StoredImportance("Total gain", caption, pd.DataFrame(gains))}


def by_feature(
    measures: dict[str, StoredImportance], sources: Ints, features: Sequence[str]
) -> dict[str, StoredImportance]:
    """Add up measures of the trees' columns by the feature behind each (-1 none, -2 several)."""
    if (sources == -2).any():
        return {}
    made_of = (sources == np.arange(len(features))[:, None]).astype(np.float64)
    return {
        name: replace(
            stored, values=pd.DataFrame(made_of @ stored.values.to_numpy(), list(features))
        )
        for name, stored in measures.items()
        # Shuffling a factor's dummies one at a time does not add up to shuffling the factor.
        if name != "permutation" or made_of.sum(axis=1).max() <= 1
    }


@runtime_checkable
class HasImportance(Protocol):
    """The fit may have recorded how much each feature matters."""

    def stored_importance(self, n_trees: int | None) -> dict[str, StoredImportance]:
        """By the value of `measure=` that chooses them, the default first."""


def stored_importance(model: Model, n_trees: int | None) -> dict[str, StoredImportance]:
    """The measures that any model has recorded."""
    return model.stored_importance(n_trees) if isinstance(model, HasImportance) else {}


@dataclass(frozen=True)
class History:
    """What a report says of a fit."""

    #: The arguments of the fit, in words, where they are known.
    settings: str | None = None
    #: Out-of-bag or held-out measures, by name.
    accuracy: dict[str, float] = field(default_factory=dict)
    #: Of the software that predicts.
    versions: dict[str, str] = field(default_factory=dict)


@runtime_checkable
class HasHistory(Protocol):
    """The model can say how it was made."""

    def history(self) -> History:
        """Whatever is known."""
