"""The front door of every effect: the options that they share, and checks of arguments."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, TypeVar, cast

import numpy as np

from rangerpdp.data.frames import as_frame, in_memory, is_dask
from rangerpdp.errors import (
    ArgumentError,
    InputError,
    Option,
    Phrase,
    listing,
    unknown,
)
from rangerpdp.models.exposure import per_unit
from rangerpdp.models.model import Model
from rangerpdp.models.python.direct import as_model

F = TypeVar("F", bound=Callable[..., Any])
#: Options of other tools that are something else here.
_ELSEWHERE = {
    "ice": (" For ICE curves, call ", Phrase("rangerpdp.ice.", "rp_ice.")),
    "center": (
        " To centre a curve, call ",
        Phrase(".centered()", "rp_centered()"),
        " on the result.",
    ),
}


class Options(TypedDict, total=False):
    """The options that every effect takes, all keyword-only.

    Parameters
    ----------
    data : DataFrame, optional
        The reference rows, pandas or polars; by default the model's own.
    weights : str or array-like, optional
        A column name, or a weight for each reference row.
    exposure : str, optional
        The column behind a log offset, a booster's margin or a rate. Predictions are then per
        unit of it, it is the default for `weights`, and observed values are rates.
    grid : list, dict or str, optional
        The values to evaluate; a dict of them by feature; or "uniform", "full", "quantile" or
        "steps". "full" is as "uniform", but keeps the lowest and highest 1%, as a map needs.
    grid_size : int
        The most points of an automatic numeric grid; 51 by default.
    classes : label, list or "all", optional
        By default the second of two classes, or all of more.
    times : number, list or "all", optional
        For a survival forest or a `coxph` fit; by default the quartiles of the event times.
    quantiles : number or list, optional
        For a forest grown with `quantreg=True`.
    scale : str
        "response" (the default), "link", "label" or "clr". For survival also "cumhaz", "risk",
        and "rmst", the mean survival time up to `times`.
    transform : function or "exp", optional
        Applied to each row's prediction, on that scale, before averaging.
    n_trees : int, optional
        Use the first so many trees; by default those that the model's `predict` uses.
    sample : int, optional
        Average over this many rows, drawn without replacement.
    seed : int, optional
        For whatever is random; 0 by default.
    engine : {"auto", "trees", "substitute"}
        Both engines give the same numbers. One asked for by name runs or raises.
    threads : int, optional
        By default every core for the tree engine, and ranger's own default for substitution.
    progress : bool, optional
        By default a bar appears after 2 seconds, in a terminal or a notebook.
    """

    data: Any
    weights: Any
    exposure: str | None
    grid: Any
    grid_size: int | None
    classes: Any
    times: Any
    quantiles: Any
    scale: str | None
    transform: Any
    n_trees: int | None
    sample: int | None
    seed: int | None
    engine: str | None
    threads: int | None
    progress: bool | None


def takes_options(*refused: str, several: bool = False) -> Callable[[F], F]:
    """Spell out `**options` in a function's signature, suggest a name for an unknown one,
    and prepare its model, or for `several` a dict of them."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        common = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in Options.__annotations__
            if name not in refused
        ]
        names = [parameter.name for parameter in own + common]

        @functools.wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            for name, value in kwargs.items():
                if name in refused and value is not None:
                    raise ArgumentError(Option(name), f" has no meaning for {function.__name__}.")
                if name not in names and name not in refused:
                    called = function.__name__, f"rp_{function.__name__.removeprefix('partial_')}"
                    problem = Phrase(*(unknown(f"argument of {f}:", name, names) for f in called))
                    raise ArgumentError(problem, *_ELSEWHERE.get(name, ()))
            given = signature.bind(*args, **kwargs)
            model, options = given.arguments["model"], given.arguments.setdefault("options", {})
            if several and isinstance(model, Mapping):
                given.arguments["model"] = _prepared_together(model, options)
            else:
                given.arguments["model"] = _prepared(model, options)
            return function(*given.args, **given.kwargs)

        checked.__signature__ = signature.replace(parameters=own + common)  # type: ignore[attr-defined]
        return cast(F, checked)

    return decorate


def _prepared(thing: Any, options: dict[str, Any]) -> Model:
    """The model that the effects work on. It changes `options` to suit."""
    data, exposure = options.get("data"), options.get("exposure")
    model = as_model(thing, data, exposure)
    if model is not thing and not is_dask(data):  # an estimator has taken the rows as its own
        data = options["data"] = None
    model = model.asked_for(options.get("times"), options.get("scale"))
    if exposure is None:
        return model
    if options.get("weights") is None:
        options["weights"] = exposure
    if data is None:
        return per_unit(model, exposure, model.table_and_rows(None)[0])
    return per_unit(model, exposure, as_frame(in_memory(data)))


def _prepared_together(things: Mapping[Any, Any], options: dict[str, Any]) -> dict[str, Model]:
    """Several models, which share the given rows or else those of the first."""
    if not things or len(set(map(str, things))) < len(things):
        raise ArgumentError('Give each model a name of its own: {"May": a, "April": b}.')
    first = next(iter(things.values()))
    if options.get("data") is None:
        options["data"] = as_model(first, None).table_and_rows(None)[0]
    data, models = options["data"], {}
    for name, thing in things.items():
        models[str(name)] = _prepared(thing, options)
        options["data"] = data
    return models


def feature_names(features: Any, most: int | None = None) -> list[str]:
    """One name or several as a list."""
    names = (
        list(features) if np.iterable(features) and not isinstance(features, str) else [features]
    )
    if not names or (most and len(names) > most):
        wanted = "one feature" if most == 1 else f"1 to {most} features" if most else "a feature"
        raise InputError(
            f"Name {wanted}; got {len(names)}. For a curve for each of many, use ",
            Phrase("main_effects.", "rp_main_effects."),
        )
    if len(set(map(str, names))) < len(names):
        raise InputError(f"A feature is named twice in {listing(names)}.")
    return names


def refuse(given: Mapping[Option, object], *reason: str | Option) -> None:
    """Raise for the first option that is given, since it cannot apply."""
    for option, is_given in given.items():
        if is_given:
            raise InputError(option, *reason)


def stated(options: Mapping[str, Any], *names: str) -> dict[Option, bool]:
    """For `refuse`: whether each of the named options has a value."""
    return {Option(name): options.get(name) is not None for name in names}
