"""The arguments that the commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rangerpdp import errors

#: The library's options that are not a flag of the same name.
_RENAMED = {"classes": "--class", "data": "DATA", "features": "--feature"}
_RENAMED |= {"labels": "--label", "width": "--size", "height": "--size"}
#: Stands for `reference=True`, since a flag that takes a value cannot go without one.
AUTO = "auto"


def spell(option: errors.Option) -> str:
    """One of the library's options as the command line takes it."""
    flag, value = _RENAMED.get(option.name, f"--{option.name.replace('_', '-')}"), option.value
    if (option.name, value) == ("reference", True):
        return f"{flag} {AUTO}"
    if (option.name, value) == ("kind", "forest"):
        return "--forest"
    if not option.has_value or value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {key}={_typed(item)}" for key, item in value.items())
    return f"{flag} {_typed(value)}"


def _typed(value: object) -> str:
    if isinstance(value, list):
        return "A,B,C" if value == [...] else ",".join(map(str, value))
    return "..." if value is ... else str(value)


def _flag(name: str, metavar: str, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False)


Text = str | None
Texts = list[str] | None
Count = int | None

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="CSV or other text table (also .gz), xlsx, Parquet, .rds, .RData, Stata or SPSS.",
    ),
]

Target = Annotated[
    Text,
    _flag(
        "--target", "COL", "Fit a model of this column on all others; with --model, its response."
    ),
]
Status = Annotated[Text, _flag("--status", "COL", "Event indicator; --target is then the time.")]
Fit = Annotated[Text, _flag("--fit", "ranger|gbm", "What to fit; ranger by default.")]
FitArg = Annotated[Texts, _flag("--fit-arg", "NAME=VALUE", "An argument of the fit. Repeatable.")]
Exclude = Annotated[Texts, _flag("--exclude", "COL", "Not a predictor. Repeatable.")]
Factor = Annotated[Texts, _flag("--factor", "COL", "Read as categories. Repeatable.")]
ModelFile = Annotated[
    list[Path] | None,
    _flag(
        "--model",
        "FILE",
        "A model that you trust: .rds, .pkl, .joblib, or a booster's file. Repeat it to compare.",
    ),
]
Package = Annotated[Text, _flag("--package", "NAME", "The R package that predicts the model.")]
Predict = Annotated[Text, _flag("--predict", "CODE", "An R function(fit, newdata) to predict by.")]
Timezone = Annotated[Text, _flag("--timezone", "ZONE", "The zone of timestamps that carry none.")]
CaseWeights = Annotated[
    Text, _flag("--case-weights", "COL", "The weights that a --model was fitted with, for refits.")
]
Margin = Annotated[
    bool | None,
    Option("--margin/--no-margin", help="Whether a booster had a margin; detected by default."),
]
Missing = Annotated[
    Text, _flag("--missing", "N|none", "The number that xgboost took as missing; detected too.")
]
Levels = Annotated[Texts, _flag("--levels", "COL=A,B,C", "Levels that the model did not store.")]

Classes = Annotated[Texts, _flag("--class", "LABEL", "A class to show, or all. Repeatable.")]
Times = Annotated[Text, _flag("--times", "T1,T2", "Times for a survival model, or all.")]
Quantiles = Annotated[Text, _flag("--quantiles", "Q1,Q2", "Levels for a quantile forest.")]
Scale = Annotated[
    Text, _flag("--scale", "NAME", "response, link, label, clr, risk, rmst or cumhaz.")
]
Weights = Annotated[
    Text, _flag("--weights", "COL", "Weights of the rows in the mean, and in a fit.")
]
Exposure = Annotated[
    Text, _flag("--exposure", "COL", "Predict per unit of it. A fit is then a Poisson gbm.")
]
Transform = Annotated[Text, _flag("--transform", "exp", "Applied to each row before averaging.")]
Reference = Annotated[
    Texts, _flag("--reference", "SPEC", "Compare with VALUE, COL=VALUE or auto. Repeatable.")
]
Contrast = Annotated[Text, _flag("--contrast", "NAME", "difference (the default) or ratio.")]
GridSize = Annotated[Count, _flag("--grid-size", "N", "Most points of a grid; 51 by default.")]
NTrees = Annotated[Count, _flag("--n-trees", "N", "Use only the first N trees.")]
Sample = Annotated[Count, _flag("--sample", "N", "Average over N rows, not all.")]
Seed = Annotated[int, _flag("--seed", "N", "For the fit and any sampling; 1 by default.")]
Bootstrap = Annotated[
    Text, _flag("--bootstrap", "B|fast", "Add a band from B refits, or for ranger a fast one.")
]
Level = Annotated[float | None, _flag("--level", "SHARE", "The band's level; 0.95 by default.")]
Band = Annotated[Text, _flag("--band", "NAME", "pointwise (the default) or simultaneous.")]
Engine = Annotated[Text, _flag("--engine", "NAME", "auto, trees or substitute.")]
Threads = Annotated[Count, _flag("--threads", "N", "Cores to use.")]

Sep = Annotated[
    Text, _flag("--sep", "CHAR", "Column separator, tab or space; detected by default.")
]
NoHeader = Annotated[
    bool, Option("--no-header", help="The first row is data; the columns are V1, V2, ...")
]
Decimal = Annotated[Text, _flag("--decimal", ".|,", "Decimal mark; detected by default.")]
Encoding = Annotated[Text, _flag("--encoding", "NAME", "Text encoding; UTF-8 by default.")]
Na = Annotated[Texts, _flag("--na", "TEXT", "Also means missing, like NA. Repeatable.")]
Sheet = Annotated[Text, _flag("--sheet", "NAME", "Sheet of a workbook, or object of an .RData.")]
DateFormat = Annotated[Text, _flag("--date-format", "FORMAT", "Such as %d/%m/%Y.")]

Features = Annotated[
    Texts,
    _flag("--feature", "COL", "Up to three, taken jointly. With --corrected any, or none for all."),
]
Corrected = Annotated[
    bool, Option("--corrected", help="The effect as the data bear it out, with tests.")
]
Cluster = Annotated[Text, _flag("--cluster", "COL", "Rows with one value are not independent.")]
Unseen = Annotated[bool, Option("--unseen", help="The model was trained on none of these rows.")]
Forest = Annotated[bool, Option("--forest", help="Draw contrasts as a forest plot.")]
LogY = Annotated[bool, Option("--log-y", help="A logarithmic axis for the estimates.")]
Grid = Annotated[
    Texts,
    _flag("--grid", "SPEC", "uniform, full, quantile, steps, 1,2.5,4 or COL=1,2.5,4. Repeatable."),
]
By = Annotated[Text, _flag("--by", "COL", "A mean for each group of this column.")]
NGroups = Annotated[Count, _flag("--n-groups", "N", "Groups of a numeric --by; 4 by default.")]
Observed = Annotated[bool, Option("--observed", help="Add the observed response by bin.")]
Ale = Annotated[bool, Option("--ale", help="Accumulated local effects.")]
Interactions = Annotated[bool, Option("--interactions", help="Rank the feature's partners by H².")]
Subgroups = Annotated[bool, Option("--subgroups", help="Find for which rows the effect differs.")]
Depth = Annotated[Count, _flag("--depth", "N", "Most splits in a subgroup's rule; 2 by default.")]
MinShare = Annotated[
    float | None, _flag("--min-share", "SHARE", "Least share in a subgroup; 0.1 by default.")
]
Ice = Annotated[bool, Option("--ice", help="A curve for each row.")]
Center = Annotated[bool, Option("--center", help="Start each ICE curve at zero.")]
Support = Annotated[bool, Option("--support", help="Add the share of plausible rows.")]
Oob = Annotated[bool, Option("--oob", help="Use out-of-bag trees only.")]
Top = Annotated[int, _flag("--top", "N", "Features to show; 6 by default.")]
Reported = Annotated[Texts, _flag("--feature", "COL", "Show this, in place of --top. Repeatable.")]
Loss = Annotated[
    Text,
    _flag("--loss", "NAME", "Rank by permutation: squared, absolute, deviance, auc, error_rate."),
]
Title = Annotated[Text, _flag("--title", "TEXT", "The report's title.")]

Label = Annotated[
    Texts, _flag("--label", "NAME=TEXT", "For a feature, a level or estimate. Repeatable.")
]
LogX = Annotated[bool, Option("--log-x", help="A logarithmic x axis.")]
Theme = Annotated[Text, _flag("--theme", "slide|book", "Colour, or black and white.")]
Size = Annotated[Text, _flag("--size", "WxH", "Of the figure, such as 85x60mm, 17x10cm or 6x4in.")]
Dpi = Annotated[Count, _flag("--dpi", "N", "Dots per inch; 300 by default, 600 for TIFF.")]

Case = Annotated[int, _flag("--case", "N", "The row of DATA, counted from 1.")]
Changes = Annotated[Texts, _flag("--set", "COL=VALUE", "In place of its own value. Repeatable.")]
Varied = Annotated[Texts, _flag("--feature", "COL", "Vary this; by default all. Repeatable.")]
Leading = Annotated[Count, _flag("--top", "N", "Keep the N most important features.")]
Port = Annotated[Count, _flag("--port", "N", "By default a free one.")]
Browser = Annotated[bool, Option("--browser/--no-browser", help="Open the page; the default.")]

Tabled = Annotated[
    Texts, _flag("--feature", "COL", "May have a table; by default all. Repeatable.")
]
Bands = Annotated[Count, _flag("--bands", "N", "Most bands of a feature; 10 by default.")]
Pairs = Annotated[Count, _flag("--pairs", "N", "Add the N two-way tables that add most.")]
Breaks = Annotated[Texts, _flag("--breaks", "COL=A,B,C", "Where its bands start. Repeatable.")]
LeastShare = Annotated[float | None, _flag("--min-share", "SHARE", "Least share in a band.")]
Monotone = Annotated[Texts, _flag("--monotone", "COL=WAY", "increasing or decreasing. Repeatable.")]
Base = Annotated[Texts, _flag("--reference", "COL=VALUE", "Its band is the base. Repeatable.")]
