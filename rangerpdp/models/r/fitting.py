"""Fitting R models from Python."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.bridge.records import as_record
from rangerpdp.bridge.seeds import check_seed
from rangerpdp.bridge.session import call, call_as
from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, as_frame, read_weights
from rangerpdp.errors import ArgumentError, InputError, listing, one_of, unknown, whole_number
from rangerpdp.io.progress import waiting
from rangerpdp.models.model import Model
from rangerpdp.models.objectives import GBM_DISTRIBUTIONS
from rangerpdp.models.r.calling import fit_by_call
from rangerpdp.models.r.gbm import GbmModel
from rangerpdp.models.r.metadata import Expression, FitSettings
from rangerpdp.models.r.ranger import BY_APPEARANCE, RangerModel
from rangerpdp.models.r.registry import adapt_r_model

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
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    seed: int | None = None,
    progress: bool | None = None,
    **arguments: Any,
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
    progress : bool, optional
        By default a bar appears after 2 seconds, in a terminal or a notebook.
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
    read, settings = _read_formula(formula, frame, args, weights, seed)
    if refused := read.transformed + read.offsets:
        raise InputError(
            f"ranger takes no transformed terms or offsets, such as {listing(refused)}. "
            "Compute a term as a column of the data; for an offset, use fit_gbm."
        )
    with waiting("Growing the forest", progress):
        return RangerModel.train(
            read.response, settings, frame, _weights(settings, frame), settings.seed
        )


def fit_gbm(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    seed: int | None = None,
    progress: bool | None = None,
    **arguments: Any,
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
    progress : bool, optional
        By default a bar appears after 2 seconds, in a terminal or a notebook.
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
        one_of("distribution", name, GBM_DISTRIBUTIONS)
    for name in ("train.fraction", "bag.fraction"):
        if not (isinstance(share := args.get(name, 1), int | float) and 0 < share <= 1):
            shown = name.replace(".", "_")
            raise InputError(f"{shown} must be a share above 0 and at most 1, not {share!r}.")
    read, settings = _read_formula(formula, frame, args, weights, seed)
    with waiting("Boosting", progress):
        return GbmModel.train(
            read.response, settings, frame, _weights(settings, frame), settings.seed
        )


def fit_r(
    function: str,
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    seed: int | None = None,
    progress: bool | None = None,
    **arguments: Any,
) -> Model:
    """Fit any R model that takes a formula and data.

    This is `set.seed(seed); pkg::fun(formula, data, ...)`. The model can be refitted, so it has
    bootstrap bands.

    Parameters
    ----------
    function : str
        Such as "randomForest::randomForest" or "stats::glm".
    formula : str
        As for `fit_ranger`.
    data : DataFrame
        The training rows, pandas or polars. The model keeps a copy as its reference rows.
    weights : str or array-like, optional
        Passed as the function's `weights`. A column named here is left out of `.`.
    seed : int, optional
        R's stream is put back afterwards. Without it the fit draws from that stream.
    progress : bool, optional
        By default a bar appears after 2 seconds, in a terminal or a notebook.
    **arguments
        Numbers, text, lists or dicts. A name is passed with `.` for `_` unless the function
        spells it with `_`.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> rp.fit_r("stats::glm", "am ~ wt", rp.r_data("mtcars"), family="binomial")
    <fitted glm object of am: 1 feature, 32 reference rows>
    """
    if not (isinstance(function, str) and re.fullmatch(r"[\w.]+::[\w.]+", function)):
        raise ArgumentError(
            f"function must be named with its package, as in 'stats::glm'; got {function!r}."
        )
    frame = as_frame(data)
    known = call_as(tuple[str, ...], "accepted_arguments", *function.split("::"))
    args = {}
    for given, value in arguments.items():
        name = given if given in known else given.replace("_", ".")
        if name in ("formula", "data") or (name not in known and "..." not in known):
            choices = sorted(set(known) - _SET_BY_US)
            raise ArgumentError(unknown(f"argument of {function}:", given, choices))
        args[name] = _plain(given, value)
    if weights is not None and not {"weights", "case.weights", "..."} & set(known):
        raise ArgumentError(f"{function} takes no weights.")
    read, settings = _read_formula(formula, frame, {}, weights, seed)
    settings = replace(settings, args=args, function=function, formula=formula)
    with waiting("Fitting", progress):
        fit, metadata = fit_by_call(settings, read.response, frame, _weights(settings, frame))
        return adapt_r_model(fit, metadata, frame)


def _weights(settings: FitSettings, frame: pd.DataFrame) -> Floats | None:
    return None if settings.weights is None else read_weights(settings.weights, frame)


def _r_arguments(package: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Check arguments against the installed R function, and give them R's names."""
    names = [name for name in call("argument_names", package, package) if name not in _SET_BY_US]
    args = {}
    for given, value in arguments.items():
        name = given.replace("_", ".")
        if name not in names:
            choices = sorted(
                {"weights", "seed", "progress", *(name.replace(".", "_") for name in names)}
            )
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


def _by_level(name: str, values: list[Any], target: pd.Series | None) -> dict[str, Any]:
    """A value for each class, given in the order of the levels."""
    levels = () if target is None else Column.infer(target.astype("category")).levels
    if len(levels) != len(values):
        shown = name.replace(".", "_")
        raise InputError(f"{shown} takes one number, or one for each class of a target column.")
    return dict(zip(levels, values, strict=True))


def _in_order(
    name: str, named: dict[str, Any], features: tuple[str, ...], target: pd.Series | None
) -> Any:
    """Values given by feature or by class, in the order in which R takes them by position."""
    keys: tuple[str, ...] = features if name in _BY_FEATURE else ()
    if name in _BY_CLASS and target is not None:
        keys = Column.infer(target.astype("category"), keep_unused=True).levels
        if name in BY_APPEARANCE:  # a class that no row has needs no value
            keys = tuple(k for k in keys if k in named or k in set(map(label_of, target.unique())))
    shown = name.replace(".", "_")
    if not keys:
        raise InputError(f"{shown} cannot be matched by name in this model. Pass a list.")
    for key in named:
        if key not in keys:
            raise InputError(unknown(f"name in {shown}:", key, keys))
    if (absent := [key for key in keys if key not in named]) and name != "var.monotone":
        raise InputError(f"{shown} lacks a value for {listing(absent)}.")
    return named if name in BY_APPEARANCE else [named.get(key, 0) for key in keys]


@dataclass(frozen=True)
class _Formula:
    response: Expression
    terms: tuple[str, ...]
    features: tuple[str, ...]
    transformed: tuple[str, ...]
    offsets: tuple[str, ...]
    offset_columns: tuple[str, ...]


def _read_formula(
    formula: str, frame: pd.DataFrame, args: dict[str, Any], weights: Any, seed: int | None
) -> tuple[_Formula, FitSettings]:
    if not isinstance(formula, str):
        raise ArgumentError(
            f"formula must be text, such as 'y ~ .' or 'y', not {type(formula).__name__}."
        )
    if "~" not in formula and formula not in frame.columns:
        raise InputError(unknown("target column", formula, frame.columns))
    if "" in frame.columns:
        raise InputError("A column has an empty name, as row names do in a CSV. Drop or name it.")
    reserved = [weights] if isinstance(weights, str) else []
    answer = call("read_formula", formula, list(frame.columns), reserved)
    if "absent" in answer:
        raise InputError(unknown("column in the formula:", answer["absent"][0], frame.columns))
    read = as_record(_Formula, answer)
    if weights is not None and not reserved:
        weights = read_weights(weights, frame).tolist()
    for name, value in args.items():
        if name in BY_APPEARANCE and isinstance(value, list) and len(value) > 1:
            value = _by_level(name, value, frame.get(read.response.name))
        if isinstance(value, dict) and name != "distribution":
            plain = not read.transformed and len(read.terms) == len(read.features)
            target = frame.get(read.response.name)
            args[name] = _in_order(name, value, read.features if plain else (), target)
    seed = None if seed is None else check_seed(seed)
    parts = read.terms, read.offsets, read.features, read.offset_columns
    return read, FitSettings(*parts, args, weights, seed)
