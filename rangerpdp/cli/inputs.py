"""From the command line's arguments to a model with its reference rows."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from rangerpdp.cli.tables.reader import read_table
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.columns import VALUE_LABELS, Column
from rangerpdp.data.frames import Floats, column_of, read_weights
from rangerpdp.errors import InputError, one_of
from rangerpdp.io.progress import waiting
from rangerpdp.models.exposure import exposure_of
from rangerpdp.models.loading import open_model_file
from rangerpdp.models.model import Model
from rangerpdp.models.r.fitting import fit_gbm, fit_ranger

Arguments = Mapping[str, Any]

#: gbm's own defaults, 100 stumps, can show no interaction and give no held-out error.
GBM_DEFAULTS = {"n_trees": 500, "interaction_depth": 3, "cv_folds": 5}

_FOR_LOADING = ("levels", "package", "predict", "timezone", "case_weights", "margin", "missing")
#: Flags that name a column to read. A fit leaves it out, unless it is `--by`.
_NO_PREDICTORS = ("weights", "exposure", "by", "cluster")
_FIT_WEIGHTS = ("weights", "case_weights")


def say(message: str) -> None:
    """Tell the user, leaving standard output to the results."""
    print(message, file=sys.stderr)


def pairs(flag: str, given: Any) -> dict[str, str]:
    """Split repeated NAME=VALUE arguments."""
    for item in given or ():
        if "=" not in item:
            raise InputError(f"{flag} takes NAME=VALUE, not {item!r}.")
    split = dict(item.split("=", 1) for item in given or ())
    if len(split) < len(given or ()):
        raise InputError(f"{flag} gives two values for one name. Keep one of them.")
    return split


def get_models(arguments: Arguments, **ranger_defaults: Any) -> tuple[dict[str, Model], list[str]]:
    """Fit a model, or load some, by name. Also returns what a report should say about the data."""
    loads = bool(arguments["model"])
    if not loads and arguments["target"] is None:
        raise InputError("Pass either --target COL, to fit a model, or --model FILE.")
    reading = Reading(
        arguments["sep"],
        arguments["decimal"],
        arguments["encoding"],
        tuple(arguments["na"] or ()),
        arguments["sheet"],
        arguments["date_format"],
        tuple(arguments["factor"] or ()),
        arguments["no_header"],
    )
    spare = [arguments[name] for name in _NO_PREDICTORS if arguments.get(name) is not None]
    for name in ("fit", "fit_arg", "status") if loads else _FOR_LOADING:
        if arguments[name] or arguments[name] is False:
            other = "a fit, not with --model" if loads else "--model"
            raise InputError(f"--{name.replace('_', '-')} goes with {other}.")
    if loads:
        with waiting("Reading"):
            return _load(arguments, reading, spare), []
    model, notes = _fit(arguments, reading, spare, ranger_defaults)
    return {"": model}, notes


def _load(arguments: Arguments, reading: Reading, spare: list[str]) -> dict[str, Model]:
    """The models on one reading of the data, named by their files."""
    paths = [Path(path) for path in arguments["model"]]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--model names one file twice. Keep one of them.")
    stated = {name: arguments[name] for name in (*_FOR_LOADING, "target")}
    given = pairs("--levels", arguments["levels"])
    stated["levels"] = {name: text.split(",") for name, text in given.items()} or None
    stated["missing"] = stated["missing"] and _value(stated["missing"])
    weights = stated.pop("case_weights")
    named = filter(None, [arguments["target"], weights])
    known: dict[str, Column | None] = dict.fromkeys([*spare, *named])
    files = [open_model_file(path, arguments["read_by_r"].get(path)) for path in paths]
    every, exclude = [_bare(file, stated) for file in files], arguments["exclude"] or ()
    if all(every) and exclude:
        raise InputError("--exclude cannot apply: the model names its own columns.")
    for bare in filter(None, every):
        known |= {column.name: known.get(column.name) or column for column in bare.schema}
        known |= {name: None for name in bare.useful_columns() if name not in known}
    frame = read_table(
        Path(arguments["data"]), reading, known=known, exclude=exclude, others=not all(every)
    )
    apart = len({path.stem for path in paths}) == len(paths)
    names = [path.stem if apart else str(path) for path in paths]
    stated["weights"] = weights
    return {name: file(frame, **stated) for name, file in zip(names, files, strict=True)}


def _bare(file: Callable[..., Model], stated: dict[str, Any]) -> Model | None:
    """The model without data, if it can list its predictors so."""
    try:
        # The user's own function may read any column.
        return None if stated["predict"] else file(None, **stated)
    except InputError as error:
        if "data" not in error.options:
            raise
        return None


def _fit(
    arguments: Arguments, reading: Reading, spare: list[str], ranger_defaults: dict[str, Any]
) -> tuple[Model, list[str]]:
    exposure = arguments["exposure"]
    family = one_of(
        "--fit", arguments["fit"] or ("gbm" if exposure else "ranger"), ("ranger", "gbm")
    )
    if exposure and family == "ranger":
        raise InputError("--exposure needs an offset, which ranger cannot fit. Use --fit gbm.")
    settings = {
        name.replace(".", "_"): _value(text)
        for name, text in pairs("--fit-arg", arguments["fit_arg"]).items()
    }
    if settings.keys() & {"formula", "data"}:
        raise InputError("The formula and the data come from DATA, --target and --exclude.")
    spare += [settings[n] for n in _FIT_WEIGHTS if isinstance(settings.get(n), str)]
    targets = [name for name in (arguments["target"], arguments["status"]) if name is not None]
    exclude = list(arguments["exclude"] or ())
    event: str | None = arguments["status"]
    wanted = [*targets, *spare, *(arguments.get("feature") or ())]
    known: dict[str, Column | None] = dict.fromkeys(wanted)
    if event is not None and Path(arguments["data"]).suffix.lower() in (".dta", ".sav", ".zsav"):
        known[event] = Column(event)  # its codes, not its value labels
    with waiting("Reading"):
        frame = read_table(Path(arguments["data"]), reading, known=known, exclude=exclude)
    for name in known:
        column_of(frame, name, "target" if name in targets else "data")
    if len(set(targets)) < len(targets):
        raise InputError("--target and --status must be different columns.")
    if event is not None and event in frame.attrs.get(VALUE_LABELS, {}):
        frame[event] = Column(event).encode(frame[event])  # labelled by haven, in an R file
    observed = frame[targets]
    complete, notes = observed.notna().all(axis=1), []
    if not complete.all():
        notes.append(
            f"Dropped {(~complete).sum():,} of {len(frame):,} rows, in which "
            f"{' or '.join(targets)} is missing."
        )
        say(notes[-1])
    if arguments["status"] is not None:
        status = observed.iloc[:, 1].dropna()
        if not (status.isin([0, 1]).all() or status.isin([1, 2]).all()):
            raise InputError("--status must be 0/1, FALSE/TRUE or 1/2, the larger for an event.")
    left_out = {*targets, *exclude, *spare} - ({arguments.get("by")} - set(exclude) - set(targets))
    predictors = [_symbol(name) for name in frame.columns if name not in left_out]
    if not predictors:
        raise InputError("No column is left to predict from.")
    response = (
        f"Surv({', '.join(map(_symbol, targets))})" if len(targets) > 1 else _symbol(targets[0])
    )
    defaults = dict(ranger_defaults if family == "ranger" else GBM_DEFAULTS)
    if "train_fraction" in settings:
        defaults.pop("cv_folds", None)
    fit = fit_ranger if family == "ranger" else fit_gbm
    settings = {**defaults, "seed": arguments["seed"], **settings}
    rows = frame[complete].reset_index(drop=True)
    if exposure:
        if not exposure_of(rows, exposure).all():
            raise InputError(f"A fit needs {exposure!r} above 0 in every row. Drop the others.")
        predictors.append(f"offset(log({_symbol(exposure)}))")
        settings.setdefault("distribution", "poisson")
    if arguments["weights"] is not None and not settings.keys() & _FIT_WEIGHTS:
        settings["weights"] = _case_weights(rows, arguments["weights"], exposure)
    return fit(f"{response} ~ {' + '.join(predictors)}", rows, **settings), notes


def _case_weights(rows: pd.DataFrame, weights: str, exposure: str | None) -> str | Floats:
    """The weights of the fit. A Poisson fit already weights each row's rate by its exposure."""
    return read_weights(weights, rows) / exposure_of(rows, exposure) if exposure else weights


def _symbol(name: str) -> str:
    """A column's name as an R symbol, whatever it holds."""
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def _value(text: str) -> Any:
    """A number, TRUE or FALSE, a JSON list or object; otherwise text."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except json.JSONDecodeError:
        return text
