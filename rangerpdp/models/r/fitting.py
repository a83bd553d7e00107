"""Fitting ranger and gbm models from Python."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.seeds import check_seed
from rangerpdp.bridge.session import call
from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import as_frame, read_weights
from rangerpdp.errors import ArgumentError, InputError, listing, one_of, unknown, whole_number
from rangerpdp.models.model import Model
from rangerpdp.models.r.gbm import GbmModel
from rangerpdp.models.r.notes import Recipe, Response
from rangerpdp.models.r.ranger import RangerModel

_SET_BY_US = {"formula", "data", "x", "y", "dependent.variable.name", "status.variable.name", "..."}
#: Counts that R would take as they come, and that can crash its compiled code at zero.
_COUNTS = ("num.trees", "n.trees", "interaction.depth", "n.minobsinnode")
_IMPORTANCE = ("none", "impurity", "impurity_corrected", "impurity_unbiased", "permutation")
_WEIGHTS = ("case_weights", "case.weights")
_BY_FEATURE = ("var.monotone", "split.select.weights", "regularization.factor")
_BY_CLASS = ("class.weights", "sample.fraction", "min.node.size", "min.bucket")
#: In-bag counts take four bytes for each row and tree.
_MAX_INBAG = 100_000_000


def fit_ranger(
    formula: str, data: Any, *, weights: Any = None, seed: int | None = None, **arguments: Any
) -> Model:
    """Grow a ranger forest.

    A categorical target gives a probability forest, or with `probability=False` a forest of
    hard votes. `Surv(time, status)` gives a survival forest.

    Parameters
    ----------
    formula : str
        An R formula, or the exact name of the target column, which all others then predict.
        A formula is R code: do not build one from text that you do not trust.
    data : DataFrame
        The training rows, pandas or polars. The model keeps a copy as its reference rows.
    weights : str or array-like, optional
        Case weights, also accepted as `case_weights`. A column named here is left out of `.`.
    seed : int, optional
        As `ranger(seed=)`, but 0 reproduces too. Without it the fit draws from R's stream.
    **arguments
        Arguments of `ranger::ranger`, with `_` for `.`. `keep_inbag` is on, for `oob=True`,
        except for quantile forests and where rows times trees pass 100 million.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> rp.fit_ranger("Species", rp.r_data("iris"), num_trees=50, seed=1)
    <ranger probability forest of Species: 4 features, 150 reference rows>
    """
    frame = as_frame(data)
    args = _r_arguments("ranger", arguments)
    if "case.weights" in args:
        if weights is not None:
            raise ArgumentError("Pass either weights or case_weights; they are the same thing.")
        weights = arguments.get("case_weights", arguments.get("case.weights"))
        del args["case.weights"]
    one_of("importance", args.get("importance", "none"), _IMPORTANCE)
    if args.get("write.forest") is False:
        raise InputError("write_forest=False leaves no trees to explain. Leave it out.")
    small = len(frame) * args.get("num.trees", 500) <= _MAX_INBAG
    args = {"verbose": False, "keep.inbag": small and not args.get("quantreg"), **args}
    response, recipe, found = _read_formula(formula, frame, args, weights)
    if refused := found["transformed"] + found["offsets"]:
        raise InputError(
            f"ranger takes no transformed terms or offsets, such as {listing(refused)}. "
            "Compute a term as a column of the data; for an offset, use fit_gbm."
        )
    return RangerModel.train(frame, response, recipe, None if seed is None else check_seed(seed))


def fit_gbm(
    formula: str, data: Any, *, weights: Any = None, seed: int | None = None, **arguments: Any
) -> Model:
    """Fit a gbm model.

    Without `distribution`, two target values give "bernoulli", more classes "multinomial",
    `Surv(time, status)` "coxph" and anything else "gaussian". The second of two classes is
    the one modelled.

    Parameters
    ----------
    formula : str
        As for `fit_ranger`; it may also hold `offset()` and transformed terms.
    data : DataFrame
        The training rows, pandas or polars. The model keeps a copy as its reference rows.
    weights : str or array-like, optional
        Case weights. A column named here is left out of `.`.
    seed : int, optional
        Gives the model of `set.seed(seed); gbm(...)`, then puts R's stream back as it was.
        Without it the fit draws from R's stream.
    **arguments
        Arguments of `gbm::gbm`, with `_` for `.`. A distribution with parameters is a dict:
        `distribution={"name": "quantile", "alpha": 0.9}`.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> rp.fit_gbm("Sepal.Length ~ .", rp.r_data("iris"), n_trees=50, seed=1)
    <gaussian gbm of Sepal.Length: 4 features, 150 reference rows>
    """
    frame = as_frame(data)
    args = _r_arguments("gbm", arguments)
    if "distribution" in args:
        given = args["distribution"]
        name = given.get("name") if isinstance(given, dict) else given
        one_of("distribution", name, GbmModel.DISTRIBUTIONS)
    response, recipe, _ = _read_formula(formula, frame, args, weights)
    return GbmModel.train(frame, response, recipe, None if seed is None else check_seed(seed))


def _r_arguments(package: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Check arguments against the installed R function, and give them R's names."""
    names = [name for name in call("argument_names", package, package) if name not in _SET_BY_US]
    args = {}
    for given, value in arguments.items():
        name = given.replace("_", ".")
        if name not in names:
            choices = sorted({"weights", "seed", *(name.replace(".", "_") for name in names)})
            raise ArgumentError(unknown(f"argument of fit_{package}:", given, choices))
        if value is not None:
            args[name] = whole_number(given, value) if name in _COUNTS else _plain(given, value)
    return args


def _plain(name: str, value: Any) -> Any:
    """A value made of numbers, text, lists and dicts alone, as can be saved with the model."""
    if (
        isinstance(value, pd.Series)
        and not isinstance(value.index, pd.RangeIndex)
        and name not in _WEIGHTS
    ):
        value = value.to_dict()
    if isinstance(value, Mapping):
        return {label_of(key): _plain(name, item) for key, item in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    if not np.iterable(value):
        raise ArgumentError(f"{name} must be numbers or text, not {type(value).__name__}.")
    return [_plain(name, item) for item in value]


def _in_order(
    name: str, named: dict[str, Any], features: tuple[str, ...], target: pd.Series | None
) -> list[Any]:
    """Values given by feature or by class, in the order in which R takes them by position."""
    keys: tuple[str, ...] = features if name in _BY_FEATURE else ()
    if name in _BY_CLASS and target is not None:
        keys = Column.infer(target.astype("category"), keep_unused=True).levels
    shown = name.replace(".", "_")
    if not keys:
        raise InputError(f"{shown} cannot be matched by name in this model. Pass a list.")
    for key in named:
        if key not in keys:
            raise InputError(unknown(f"name in {shown}:", key, keys))
    if (absent := [key for key in keys if key not in named]) and name != "var.monotone":
        raise InputError(f"{shown} lacks a value for {listing(absent)}.")
    return [named.get(key, 0) for key in keys]


def _read_formula(
    formula: str, frame: pd.DataFrame, args: dict[str, Any], weights: Any
) -> tuple[Response, Recipe, dict[str, Any]]:
    if not isinstance(formula, str):
        raise ArgumentError(
            f"formula must be text, such as 'y ~ .' or 'y', not {type(formula).__name__}."
        )
    if "~" not in formula and formula not in frame.columns:
        raise InputError(unknown("target column", formula, frame.columns))
    if "" in frame.columns:
        raise InputError("A column has an empty name, as row names do in a CSV. Drop or name it.")
    reserved = [weights] if isinstance(weights, str) else []
    found = call("read_formula", formula, list(frame.columns), reserved)
    if "absent" in found:
        raise InputError(unknown("column in the formula:", found["absent"][0], frame.columns))
    if weights is not None and not reserved:
        weights = read_weights(weights, frame).tolist()
    response = Response.from_r(found["response"])
    assert response is not None
    parts = (tuple(found[key]) for key in ("terms", "offsets", "features", "offset_columns"))
    terms, offsets, features, offset_columns = parts
    for name, value in args.items():
        if isinstance(value, dict) and name != "distribution":
            plain = not found["transformed"] and len(terms) == len(features)
            args[name] = _in_order(name, value, features if plain else (), frame.get(response.name))
    return response, Recipe(terms, offsets, features, offset_columns, args, weights), found
