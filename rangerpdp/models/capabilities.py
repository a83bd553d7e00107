"""What some models can do beyond predicting. Each is a protocol, to be tested with isinstance."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import pandas as pd

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.rows import Rows
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import Ensemble


@runtime_checkable
class HasTrees(Protocol):
    """The scores can be read off trees."""

    def ensemble(self, output: Output) -> Ensemble:
        """The trees behind `scores`. Raises NoTreesError if this fit has none to give."""


@dataclass(frozen=True)
class Refit:
    """How to fit a model again, in a form that can be sent to another process."""

    n_rows: int
    #: Takes positions among the training rows, and a seed.
    fit: Callable[[Ints, int], Model]
    #: Sets of row labels, each of which a resample has to keep whole: levels and classes.
    strata: tuple[Floats, ...]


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
