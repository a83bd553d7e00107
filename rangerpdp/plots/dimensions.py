"""A feature as a figure shows it: its names, its kind of axis, and the totals of its rows."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from rangerpdp.data.columns import show_number
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates.table import Feature
from rangerpdp.plots.look import Names


@dataclass(frozen=True, kw_only=True)
class Dimension(Feature):
    """A feature, with how to show it."""

    title: str
    #: The text of each grid value, for a factor, or for a number whose few values have labels.
    names: list[str] | None = None
    log: bool = False

    def spaced(self, coordinates: Floats) -> Floats:
        """Coordinates as distances along the axis. Those that a log axis lacks are NaN."""
        return np.log10(np.where(coordinates > 0, coordinates, np.nan)) if self.log else coordinates

    def unspaced(self, distances: Floats) -> Floats:
        """The inverse of `spaced`."""
        return 10**distances if self.log else distances


def dimension(feature: Feature, names: Names, logged: Container[str]) -> Dimension:
    """A feature under the user's labels, on a log axis if it is among the `logged`."""
    column, grid = feature.axis.column, feature.axis.values
    if (log := feature.name in logged) and grid.min() <= 0:
        raise InputError(
            Option("log_x"),
            f" needs values above 0, and the axis of {feature.name!r} starts at "
            f"{column.show(grid.min())}. Leave it out, or compute the curve on a positive ",
            Option("grid"),
            ".",
        )
    texts = None
    if feature.discrete or (is_number(feature) and has_few_values(feature)):
        plain = column.show_apart(grid)
        texts = names.levels(feature.name, column.decode(grid), plain)
        texts = texts if feature.discrete or texts != plain else None
    return Dimension(**vars(feature), title=names.of(feature.name), names=texts, log=log)


def is_number(feature: Feature) -> bool:
    """Whether it has neither levels nor dates."""
    return feature.axis.column.kind == "numeric"


def has_few_values(feature: Feature) -> bool:
    """Whether a numeric feature is plotted at one value, or at its only few, as a 0/1 column is."""
    if feature.discrete or not 1 < len(feature.axis) <= 5:
        return len(feature.axis) == 1 and not feature.discrete
    return bool(np.isin(feature.values[np.isfinite(feature.values)], feature.axis.values).all())


def totals(codes: Ints, weights: Floats | None, count: int) -> Floats:
    """The rows, or their weight, at each of `count` codes. A code of -1 is left out."""
    return np.bincount(codes + 1, weights, minlength=count + 1)[1:].astype(float)


def total_texts(
    codes: Ints, weights: Floats | None, count: int, *, counted: bool = False
) -> list[str]:
    """`totals` as "n=120" for rows, and "w=35.2" for weight."""
    sums = totals(codes, weights, count)
    if weights is None or counted:
        return [f"n={total:,.0f}" for total in sums]
    return [f"w={total:,.0f}" if total >= 100 else f"w={show_number(total)}" for total in sums]
