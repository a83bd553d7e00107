"""What `pd` and `report` do."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from rangerpdp.cli.figures import figure_options
from rangerpdp.cli.inputs import Arguments, get_model, say
from rangerpdp.data.grids import METHODS
from rangerpdp.effects.dependence import partial_dependence
from rangerpdp.effects.ice import ice
from rangerpdp.errors import InputError, Option, listing
from rangerpdp.io.files import destination
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.models.model import Model
from rangerpdp.reporting.page import report
from rangerpdp.results.base import Result
from rangerpdp.results.files import FIGURES, TABLES, check_file

_AS_GIVEN = ("scale", "weights", "grid_size", "n_trees", "sample", "seed", "engine", "threads")


def write_dependence(arguments: Arguments) -> None:
    """The `pd` command."""
    output = arguments["output"] and _check_output(arguments, [*TABLES, *FIGURES])
    look = figure_options(arguments)
    if look and not output:
        raise InputError(Option(next(iter(look))), " is for a figure. Name one with -o.")
    if output:
        check_file(output, look)
    if arguments["ice"] and (arguments["support"] or arguments["bootstrap"]):
        raise InputError("--support and --bootstrap are for the mean curve. Leave out --ice.")
    if arguments["center"] and not arguments["ice"]:
        raise InputError("--center goes with --ice.")
    model, _ = get_model(arguments)
    features = [_feature(name, model) for name in arguments["feature"]]
    options = {**_options(arguments), "by": arguments["by"], "oob": arguments["oob"]}
    options["grid"] = _grid(arguments["grid"] or (), features, model)
    result: Result
    if arguments["ice"]:
        if len(features) > 1:
            raise InputError("--ice takes one --feature.")
        result = ice(model, features[0], center=arguments["center"], **options)
    else:
        options |= {"support": arguments["support"], "bootstrap": arguments["bootstrap"]}
        result = partial_dependence(model, features, **options)
    say(result.summary())
    if not output:
        sys.stdout.buffer.write(to_csv(result.data).encode("utf-8"))
        sys.stdout.flush()
        return
    result.save(output, **look)
    say(f"Wrote {output}")


def write_report(arguments: Arguments, command: str) -> None:
    """The `report` command."""
    output = _check_output(arguments, [".html", ".htm"])
    model, notes = get_model(arguments, importance="permutation")
    given = {name: arguments[name] for name in ("top", "title", "bootstrap")}
    report(model, output, command=command, notes=notes, **given, **_options(arguments))
    say(f"Wrote {output}")


def _check_output(arguments: Arguments, suffixes: list[str]) -> Path:
    output = Path(arguments["output"])
    target = destination(output)
    for source in filter(None, (arguments["data"], arguments["model"])):
        if target.exists() and Path(source).exists() and target.samefile(source):
            raise InputError(f"{output} is an input file. Choose another name with -o.")
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {output.name}: the name must end in {listing(suffixes)}.")
    return output


def _options(arguments: Arguments) -> dict[str, Any]:
    options = {name: arguments[name] for name in _AS_GIVEN}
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
    logical = [
        column.name for column in model.reference(None)[1].schema if column.kind == "logical"
    ]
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
            values = [value.strip() for value in text.split(",")]
            flags = {"true": 1, "false": 0} if name in logical else {}
            grid[name] = text if text in METHODS else [flags.get(v.lower(), v) for v in values]
    return grid
