"""What the user can say of a fit, where the model does not record it."""

from __future__ import annotations

import math
import numbers
from typing import Any

import pandas as pd

from rangerpdp.data.frames import read_weights
from rangerpdp.errors import ArgumentError, InputError, Option


def stated_weights(weights: Any, frame: pd.DataFrame | None) -> str | list[float] | None:
    """The case weights of the fit, checked: a column's name, or a number for each row."""
    if weights is None:
        return None
    if frame is None:
        problem = " are those of the training rows. Pass these as "
        raise InputError("The fit's weights", problem, Option("data"), ".")
    values = read_weights(weights, frame)
    return weights if isinstance(weights, str) else [float(value) for value in values]


def stated_marker(missing: Any) -> float | None:
    """The number that stood for a missing value; NaN if the user says that none did."""
    if missing is None:
        return None
    if isinstance(missing, str) and missing == "none":
        return math.nan
    if isinstance(missing, bool) or not isinstance(missing, numbers.Real):
        raise ArgumentError(Option("missing"), f" takes a number or 'none', not {missing!r}.")
    return float(missing)


def stated_margin(margin: Any) -> bool | None:
    """Whether the fit had a margin, if the user has said."""
    if not isinstance(margin, bool | None):
        problem = " says only whether the fit had one. For its values, name a column as "
        raise ArgumentError(Option("margin"), problem, Option("exposure"), ".")
    return margin


def not_for(option: str, kinds: str, description: str) -> ArgumentError:
    """The error for a statement that has no meaning for a model."""
    return ArgumentError(Option(option), f" is for {kinds}, and this is a {description}.")
