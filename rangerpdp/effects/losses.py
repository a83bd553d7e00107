"""The losses by which predictions can be judged."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats
from rangerpdp.errors import InputError, Option, one_of
from rangerpdp.models.links import FLOOR
from rangerpdp.models.outputs import Output

LOSSES = ("squared", "absolute", "deviance", "auc", "error_rate")


def chosen_loss(
    name: str | None, output: Output, truth: Floats, weights: Floats | None, apart: bool
) -> Callable[[Floats], Floats]:
    """From predictions, rows by labels, to a loss for each label. Unless the labels are kept
    `apart`, those add up to the loss of all the classes together."""
    name, classes = one_of("loss", name or LOSSES[0], LOSSES), output.kind == "class"
    together = truth.shape[1] > 1 and not apart
    if name in ("auc", "error_rate") and not classes:
        raise InputError(
            Option("loss", name), f" is for classes, and {output.target.name} has none."
        )
    if name == "deviance" and not classes and (truth < 0).any():
        raise InputError(Option("loss", name), " is for classes, counts and amounts of 0 or more.")
    if name == "auc" and (np.ptp(truth, axis=0) == 0).any():
        raise InputError(Option("loss", name), " needs rows of each class.")

    def of_rows(predicted: Floats) -> Floats:
        if name in ("squared", "absolute"):
            return np.asarray(np.abs(predicted - truth) ** (2 if name == "squared" else 1))
        if name == "error_rate":
            chosen = (
                predicted == predicted.max(axis=1, keepdims=True) if together else predicted > 0.5
            )
            return truth * ~chosen if together else np.asarray(chosen != truth, dtype=np.float64)
        if not classes:  # Poisson's
            from scipy.special import kl_div  # slow to import, and curves do not need it

            return np.asarray(2 * kl_div(truth, np.maximum(predicted, FLOOR * truth.mean())))
        right = np.where(truth == 1, predicted, 1 if together else 1 - predicted)
        return np.asarray(-2 * np.log(np.maximum(right, FLOOR)))

    def loss(predicted: Floats) -> Floats:
        if name != "auc":
            return np.asarray(np.average(of_rows(predicted), axis=0, weights=weights))
        areas = [_auc(*both, weights) for both in zip(truth.T, predicted.T, strict=True)]
        return np.asarray(-np.array(areas) / (len(areas) if together else 1))

    return loss


def _auc(truth: Floats, predicted: Floats, weights: Floats | None) -> float:
    """The chance that a row of the class is ranked above one of another. Ties count half."""
    ranks = pd.factorize(predicted.round(12), sort=True)[0]
    weights = np.ones(len(truth)) if weights is None else weights
    inside, outside = (np.bincount(ranks, weights * side) for side in (truth, 1 - truth))
    return float(inside @ (outside.cumsum() - outside / 2) / (inside.sum() * outside.sum()))
