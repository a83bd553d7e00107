"""The commands, their help, and the turning of errors into exit codes."""

import inspect
import shlex
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from rangerpdp import __version__
from rangerpdp.cli import flags
from rangerpdp.errors import InputError, RangerPDPError, SetupError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


class _Command(typer.core.TyperCommand):
    """Refuses a flag that is given twice, where the last would silently win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise InputError(f"{flag.opts[-1]} is given twice, and takes one value.")
        return super().parse_args(ctx, args)


def _of_any_model(
    fit: flags.Fit = None,
    fit_arg: flags.FitArg = None,
    status: flags.Status = None,
    exclude: flags.Exclude = None,
    factor: flags.Factor = None,
    levels: flags.Levels = None,
    package: flags.Package = None,
    predict: flags.Predict = None,
    timezone: flags.Timezone = None,
    case_weights: flags.CaseWeights = None,
    margin: flags.Margin = None,
    missing: flags.Missing = None,
    classes: flags.Classes = None,
    times: flags.Times = None,
    quantiles: flags.Quantiles = None,
    scale: flags.Scale = None,
    transform: flags.Transform = None,
    weights: flags.Weights = None,
    exposure: flags.Exposure = None,
    n_trees: flags.NTrees = None,
    sample: flags.Sample = None,
    seed: flags.Seed = 1,
    engine: flags.Engine = None,
    threads: flags.Threads = None,
    sep: flags.Sep = None,
    no_header: flags.NoHeader = False,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    na: flags.Na = None,
    sheet: flags.Sheet = None,
    date_format: flags.DateFormat = None,
) -> None:
    """The flags for the model, the quantity and the data file."""


def _of_a_figure(
    label: flags.Label = None,
    log_x: flags.LogX = False,
    log_y: flags.LogY = False,
    theme: flags.Theme = None,
    size: flags.Size = None,
    dpi: flags.Dpi = None,
) -> None:
    """The flags for a figure's appearance."""


def _command(name: str, *shared: Callable[..., None]) -> Callable[[Callable[..., None]], Any]:
    """Register a command that also has the parameters of `shared`. Its context has them all."""

    def register(function: Callable[..., None]) -> Any:
        def run(**given: Any) -> None:
            function(*(given[own] for own in inspect.signature(function).parameters))

        every = [p for f in (function, *shared) for p in inspect.signature(f).parameters.values()]
        run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
        return app.command(name, cls=_Command, help=inspect.getdoc(function))(run)

    return register


def _output(text: str, metavar: str = "FILE") -> Any:
    return typer.Option("-o", "--output", metavar=metavar, help=text)


def _started(context: typer.Context) -> dict[str, Any]:
    from rangerpdp.cli.startup import started

    return started(context.params)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"rangerpdp {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Partial dependence and ICE curves for tree models from R and Python.

    \b
    Examples:
      rangerpdp report heart.csv --target AHD -o heart.html
      rangerpdp pd heart.csv --model forest.rds --feature Age -o age.png
      rangerpdp doctor
    """


@_command("report", _of_any_model)
def report(
    context: typer.Context,
    data: flags.Data,
    target: flags.Target = None,
    model: flags.ModelFile = None,
    output: Annotated[Path, _output("An .html page or an .xlsx workbook.")] = Path("report.html"),
    feature: flags.Reported = None,
    top: flags.Top = 6,
    by: flags.By = None,
    n_groups: flags.NGroups = None,
    unseen: flags.Unseen = False,
    loss: flags.Loss = None,
    label: flags.Label = None,
    title: flags.Title = None,
    reference: flags.Reference = None,
    contrast: flags.Contrast = None,
    bootstrap: flags.Bootstrap = None,
    level: flags.Level = None,
    band: flags.Band = None,
    grid_size: flags.GridSize = None,
) -> None:
    """Write a one-file report on a model, or on what changed between several.

    \b
    Examples:
      rangerpdp report heart.csv --target AHD
      rangerpdp report sales.xlsx --target revenue --fit gbm --exclude id -o may.html
      rangerpdp report trial.csv --target days --status died --bootstrap 50
      rangerpdp report new_rows.parquet --model forest.rds
      rangerpdp report rows.csv --model may.rds --model april.rds -o effects.xlsx
    """
    arguments = _started(context)
    from rangerpdp.cli.actions import write_report

    write_report(arguments, shlex.join(["rangerpdp", *sys.argv[1:]]))


@_command("pd", _of_any_model, _of_a_figure)
def dependence(
    context: typer.Context,
    data: flags.Data,
    feature: flags.Features = None,
    target: flags.Target = None,
    model: flags.ModelFile = None,
    output: Annotated[
        Path | None,
        _output("A table (.csv, .parquet, .xlsx) or a figure (.png, .svg, .pdf, .tiff)."),
    ] = None,
    corrected: flags.Corrected = False,
    cluster: flags.Cluster = None,
    unseen: flags.Unseen = False,
    ice: flags.Ice = False,
    center: flags.Center = False,
    ale: flags.Ale = False,
    interactions: flags.Interactions = False,
    subgroups: flags.Subgroups = False,
    depth: flags.Depth = None,
    min_share: flags.MinShare = None,
    by: flags.By = None,
    n_groups: flags.NGroups = None,
    grid: flags.Grid = None,
    support: flags.Support = False,
    observed: flags.Observed = False,
    oob: flags.Oob = False,
    reference: flags.Reference = None,
    contrast: flags.Contrast = None,
    bootstrap: flags.Bootstrap = None,
    level: flags.Level = None,
    band: flags.Band = None,
    grid_size: flags.GridSize = None,
    forest: flags.Forest = False,
) -> None:
    """Print partial dependence or ICE curves as CSV, or write a table or a figure.

    \b
    Examples:
      rangerpdp pd heart.csv --target AHD --feature Age
      rangerpdp pd heart.csv --target AHD --feature Age --feature Thal -o age.png
      rangerpdp pd heart.csv --model forest.rds --feature Chol --ice --center -o ice.pdf
      rangerpdp pd heart.csv --target AHD --feature Age --reference 50 --bootstrap 100
      rangerpdp pd heart.csv --target AHD --feature Age --subgroups -o groups.png
      rangerpdp pd heart.csv --target AHD --corrected -o effects.xlsx
      rangerpdp pd homes.csv --target price --feature area --fit-arg num_trees=200
    """
    arguments = _started(context)
    from rangerpdp.cli.actions import write_dependence

    write_dependence(arguments)


@_command("distill", _of_any_model, _of_a_figure)
def distill(
    context: typer.Context,
    data: flags.Data,
    target: flags.Target = None,
    model: flags.ModelFile = None,
    output: Annotated[Path | None, _output("A workbook, another table, or a figure.")] = None,
    feature: flags.Tabled = None,
    bands: flags.Bands = None,
    pairs: flags.Pairs = None,
    breaks: flags.Breaks = None,
    min_share: flags.LeastShare = None,
    monotone: flags.Monotone = None,
    reference: flags.Base = None,
) -> None:
    """Turn a model into a base value and tables, and say how much of it they keep.

    \b
    Examples:
      rangerpdp distill claims.csv --model boost.txt --exposure years --pairs 1 -o tariff.xlsx
      rangerpdp distill homes.csv --target price --breaks area=50,100 --monotone area=increasing
    """
    arguments = _started(context)
    from rangerpdp.cli.actions import write_tables

    write_tables(arguments)


@_command("profile", _of_any_model, _of_a_figure)
def profile(
    context: typer.Context,
    data: flags.Data,
    case: flags.Case,
    target: flags.Target = None,
    model: flags.ModelFile = None,
    output: Annotated[Path | None, _output("A table or a figure.")] = None,
    feature: flags.Varied = None,
    top: flags.Leading = None,
    changes: flags.Changes = None,
    grid_size: flags.GridSize = None,
) -> None:
    """Show how one case's prediction changes with each feature.

    \b
    Examples:
      rangerpdp profile heart.csv --target AHD --case 12 --top 6 -o patient.png
      rangerpdp profile heart.csv --model forest.rds --case 12 --set Chol=200
    """
    arguments = _started(context)
    from rangerpdp.cli.actions import write_profile

    write_profile(arguments)


@_command("explore", _of_any_model)
def explore(
    context: typer.Context,
    data: flags.Data,
    target: flags.Target = None,
    model: flags.ModelFile = None,
    label: flags.Label = None,
    port: flags.Port = None,
    browser: flags.Browser = True,
) -> None:
    """Open a local page that recomputes curves as you choose. Ctrl-C stops it.

    \b
    Examples:
      rangerpdp explore heart.csv --target AHD
      rangerpdp explore rows.csv --model may.rds --model april.rds
    """
    arguments = _started(context)
    from rangerpdp.cli.actions import open_explorer

    open_explorer(arguments)


@app.command()
def doctor() -> None:
    """Show the R and the packages in use, and the command that mends each problem.

    \b
    Example:
      rangerpdp doctor
    """
    from rangerpdp.cli.doctor import examine

    raise typer.Exit(0 if examine() else 1)


@app.command(cls=_Command)
def demo(output: Annotated[Path, _output("The folder.", "DIR")] = Path("demo")) -> None:
    """Fit models to the Boston housing data and draw five figures.

    \b
    Example:
      rangerpdp demo -o figures
    """
    from rangerpdp.cli.demo import write_demo

    for path in write_demo(output):
        print(f"Wrote {path}")


def main() -> None:
    """Run the command line. A mistake exits with 2, and a broken installation with 1."""

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        print(f"warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            app(prog_name="rangerpdp")
        except (RangerPDPError, OSError, MemoryError) as error:
            print(f"error: {_message(error)}", file=sys.stderr)
            sys.exit(1 if isinstance(error, SetupError) else 2)


def _message(error: Exception) -> str:
    if isinstance(error, RangerPDPError):
        return error.worded(
            flags.spell, lambda said: said.python if said.shell is None else said.shell
        )
    if isinstance(error, OSError) and error.strerror and not error.filename:
        return error.strerror
    return str(error) or "out of memory"
