"""What the commands do. Each function of the package is imported on its first use."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rangerpdp as rp
from rangerpdp.cli.figures import figure_options
from rangerpdp.cli.flags import AUTO
from rangerpdp.cli.inputs import Arguments, get_models, pairs, say
from rangerpdp.data.grids import METHODS
from rangerpdp.effects.options import Options
from rangerpdp.errors import InputError, Option, listing
from rangerpdp.io.files import destination
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.models.model import Model
from rangerpdp.results.compare import compare
from rangerpdp.results.files import FIGURES, TABLES, check_file

#: The common options whose flags are not passed on as they are typed, or that have none.
_READ_APART = ("data", "grid", "classes", "times", "quantiles", "progress")
_COMMON = (
    *(name for name in Options.__annotations__ if name not in _READ_APART),
    *("contrast", "bootstrap", "level", "band"),
)
_OF_PD = (
    *("by", "n_groups", "oob", "support", "observed"),
    *("center", "depth", "min_share", "cluster", "unseen"),
)
#: What `pd` can compute in place of the mean curve, each with a flag of its name.
_INSTEAD = ("corrected", "ice", "ale", "subgroups", "interactions")


def write_dependence(arguments: Arguments) -> None:
    """The `pd` command."""
    output, look = _destination(arguments)
    compute = _function(arguments)
    models, _ = get_models(arguments)
    results = {}
    for name, model in models.items():
        named = [_feature(feature, model) for feature in arguments["feature"] or ()]
        options, features = _options(arguments) | _given(arguments, _OF_PD), named or model.features
        if arguments["grid"]:
            options["grid"] = _grid(arguments["grid"], features, model)
        if arguments["reference"]:
            options["reference"] = _reference(arguments["reference"], features, [model])
        results[name] = compute(model, named[0] if len(named) == 1 else named or None, **options)
    result = compare(results) if len(results) > 1 else next(iter(results.values()))
    say(result.summary())
    if arguments["corrected"]:
        say(result.tests.to_string(index=False, float_format="{:.3g}".format))
    _write(result, output, look)


def write_tables(arguments: Arguments) -> None:
    """The `distill` command."""
    output, look = _destination(arguments)
    if len(arguments["model"] or ()) > 1:
        raise InputError("distill takes one --model.")
    (model,) = get_models(arguments)[0].values()
    options = _options(arguments) | _given(arguments, ("bands", "pairs", "min_share"))
    for name in ("breaks", "monotone"):
        given = pairs(f"--{name}", arguments[name]).items()
        options[name] = {
            _feature(k, model): v.split(",") if name == "breaks" else v for k, v in given
        }
    if arguments["reference"]:
        options["reference"] = _reference(arguments["reference"], model.features, [model])
    named = [_feature(feature, model) for feature in arguments["feature"] or ()]
    result = rp.distill(model, named or None, **options)
    say(result.summary())
    _write(result, output, look)


def write_profile(arguments: Arguments) -> None:
    """The `profile` command."""
    output, look = _destination(arguments)
    options, results = _options(arguments) | _given(arguments, ("top",)), {}
    for name, model in get_models(arguments)[0].items():
        given = {_feature(k, model): v for k, v in pairs("--set", arguments["changes"]).items()}
        changes = {k: _value(text, k, [model]) if text else None for k, text in given.items()}
        named = [_feature(feature, model) for feature in arguments["feature"] or ()] or None
        results[name] = rp.profile(model, arguments["case"] - 1, named, changes=changes, **options)
    result = compare(results) if len(results) > 1 else next(iter(results.values()))
    say(result.summary())
    _write(result, output, look)


def open_explorer(arguments: Arguments) -> None:
    """The `explore` command."""
    models = get_models(arguments, importance="permutation")[0]
    options = _options(arguments) | figure_options(arguments) | _given(arguments, ("port",))
    subject = models if len(models) > 1 else next(iter(models.values()))
    rp.explore(subject, browser=arguments["browser"], wait=True, **options)


def _destination(arguments: Arguments) -> tuple[Path | None, dict[str, Any]]:
    """The file to write, if any, and the options of its figure."""
    output = arguments["output"] and _check_output(arguments, [*TABLES, *FIGURES])
    look = figure_options(arguments)
    if look and not output:
        raise InputError(Option(next(iter(look))), " is for a figure. Name one with -o.")
    if output:
        check_file(output, look)
    return output, look


def _write(result: Any, output: Path | None, look: dict[str, Any]) -> None:
    if not output:
        _print_whole(to_csv(result.tables()["estimates"]).encode("utf-8"))
        return
    result.save(output, **look)
    say(f"Wrote {output}")


def _print_whole(content: bytes) -> None:
    """Write to standard output past its buffer, which after a failure would fail again at exit."""
    sys.stdout.flush()
    stream, left = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), memoryview(content)
    while left:  # a write that fills the disk takes what fits, and only the next one fails
        left = left[stream.write(left) :]


def _function(arguments: Arguments) -> Callable[..., Any]:
    """The function that the flags ask for. Those that it cannot take are refused before a fit."""
    mode, *others = [name for name in _INSTEAD if arguments[name]] or [""]
    if others:
        raise InputError(f"--{mode} and --{others[0]} are different results. Choose one.")
    if mode != "corrected" and not arguments["feature"]:
        raise InputError("Name a feature with --feature COL.")
    compute: Callable[..., Any] = getattr(rp, mode or "partial_dependence")
    for name in _given(arguments, (*_COMMON, *_OF_PD, "grid", "reference")):
        if _takes(compute, name):
            continue
        if mode:
            raise InputError(Option(name), f" does not go with --{mode}. Leave one of them out.")
        owner = next(flag for flag in _INSTEAD if _takes(getattr(rp, flag), name))
        raise InputError(Option(name), f" goes with --{owner}.")
    for flag in ("feature", "model") if mode in ("ice", "subgroups") else ():
        if len(arguments[flag] or ()) > 1:
            raise InputError(f"--{mode} takes one --{flag}.")
    for name in _given(arguments, ("log_x", "log_y", "forest")) if mode == "interactions" else ():
        raise InputError(Option(name), " is for curves, and --interactions draws bars.")
    if mode == "ice" and arguments["forest"]:
        raise InputError("--forest is for means, and --ice draws a curve for each row.")
    return compute


def _takes(function: Callable[..., Any], option: str) -> bool:
    return option in inspect.signature(function).parameters


def write_report(arguments: Arguments, command: str) -> None:
    """The `report` command."""
    from rangerpdp.reporting.page import SUFFIXES, report

    output = _check_output(arguments, SUFFIXES)
    models, notes = get_models(arguments, importance="permutation")
    options = _options(arguments) | figure_options(arguments)
    options |= _given(arguments, ("top", "title", "by", "n_groups", "unseen", "loss"))
    first = next(iter(models.values()))
    options["features"] = [_feature(name, first) for name in arguments["feature"] or ()] or None
    if arguments["reference"]:
        features = list(dict.fromkeys(name for m in models.values() for name in m.features))
        options["reference"] = _reference(arguments["reference"], features, list(models.values()))
    subject = models if len(models) > 1 else next(iter(models.values()))
    report(subject, output, command=command, notes=notes, **options)
    say(f"Wrote {output}")


def _check_output(arguments: Arguments, suffixes: Sequence[str]) -> Path:
    output = Path(arguments["output"])
    target = destination(output)
    for source in (arguments["data"], *(arguments["model"] or ())):
        if target.exists() and Path(source).exists() and target.samefile(source):
            raise InputError(f"{output} is an input file. Choose another name with -o.")
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {output.name}: the name must end in {listing(suffixes)}.")
    return output


def _given(arguments: Arguments, names: Sequence[str]) -> dict[str, Any]:
    """Those of the flags that were typed. A zero counts."""
    values = {name: arguments.get(name) for name in names}
    return {k: v for k, v in values.items() if v is not False and v not in (None, (), [])}


def _options(arguments: Arguments) -> dict[str, Any]:
    options = _given(arguments, _COMMON)
    if (refits := options.get("bootstrap", "")).isdecimal():
        options["bootstrap"] = int(refits)
    classes = list(arguments["classes"] or ())
    options["classes"] = "all" if classes == ["all"] else classes or None
    for name in ("times", "quantiles"):
        text = arguments[name]
        options[name] = text if text in (None, "all") else text.split(",")
    return options


def _feature(name: str, model: Model) -> str:
    """The model's spelling of a name that differs only in letter case."""
    alike = [feature for feature in model.features if feature.casefold() == name.casefold()]
    return alike[0] if name not in model.features and len(alike) == 1 else name


def _grid(specs: Any, features: list[str], model: Model) -> dict[str, Any]:
    grid: dict[str, Any] = {}
    for spec in specs:
        named = [name for name in features if spec.startswith(f"{name}=")]
        text = spec[len(named[0]) + 1 :] if named else spec
        if not named and text not in METHODS and len(features) > 1:
            raise InputError(
                f"With several features, say whose grid it is: --grid {features[0]}={text}"
            )
        for name in named[:1] or features:
            if name in grid:
                raise InputError(f"--grid is given twice for {name!r}. Keep one of them.")
            values = [_value(value.strip(), name, [model]) for value in text.split(",")]
            grid[name] = text if text in METHODS else values
    return grid


def _reference(specs: Sequence[str], features: list[str], models: list[Model]) -> Any:
    if list(specs) == [AUTO]:
        return True
    given: dict[str, Any] = {}
    for spec in specs:
        named = [name for name in features if spec.casefold().startswith(f"{name}=".casefold())]
        named.sort(key=lambda name: not spec.startswith(name))
        if not named and len(features) > 1:
            raise InputError(
                f"--reference {spec} names none of {listing(features)}. "
                f"Give COL=VALUE for each, or {AUTO} alone."
            )
        name, text = (named[0], spec[len(named[0]) + 1 :]) if named else (features[0], spec)
        if name in given:
            raise InputError(f"--reference is given twice for {name!r}. Keep one of them.")
        given[name] = _value(text, name, models)
    return given


def _value(text: str, feature: str, models: list[Model]) -> Any:
    """A typed value of a feature. The library reads all but true and false from their text."""
    columns = (column for model in models for column in model.table_and_rows(None)[1].schema)
    logical = any(column.name == feature and column.kind == "logical" for column in columns)
    return {"true": 1, "false": 0}.get(text.lower(), text) if logical else text
