"""The function `report`, which puts the findings on a page or in a workbook."""

from __future__ import annotations

import datetime
import platform
from collections.abc import Mapping, Sequence
from functools import reduce
from importlib import metadata, resources
from operator import or_
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rangerpdp import __version__
from rangerpdp.effects.bootstrap import BandOptions
from rangerpdp.effects.groups import require_by
from rangerpdp.effects.options import Options, feature_names, takes_options
from rangerpdp.effects.request import vocabulary_of
from rangerpdp.errors import InputError, Option, whole_number
from rangerpdp.estimates import wording
from rangerpdp.io.files import PathLike, destination, whole_file
from rangerpdp.io.progress import progress_bar
from rangerpdp.io.spreadsheets import write_workbook
from rangerpdp.models.model import Model
from rangerpdp.plots.look import Names
from rangerpdp.reporting.findings import Contents, Findings, Subjects, gather
from rangerpdp.reporting.subjects import subjects_of
from rangerpdp.reporting.tables import facts_of, history_of, tables_of

SUFFIXES = (".html", ".htm", ".xlsx")
_PAIRS = 3


@takes_options(several=True)
def report(
    model: Model | Mapping[str, Model],
    path: PathLike,
    *,
    features: Sequence[str] | None = None,
    top: int = 6,
    pairs: int | None = None,
    reference: Any = None,
    contrast: str | None = None,
    bootstrap: int | str | None = None,
    level: float | None = None,
    band: str | None = None,
    by: str | None = None,
    n_groups: int | None = None,
    unseen: bool = False,
    loss: str | None = None,
    labels: Mapping[Any, str] | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    command: str | None = None,
    **options: Unpack[Options],
) -> Path:
    """Write a report: how good the model is, what drives it, and which of that the data bear out.

    The file holds figures and the numbers behind the mean curves, but no rows of the data.

    Parameters
    ----------
    model : Model or dict
        Or several models by name, which are compared with the first on the same rows: those of
        `data`, or else the first model's own.
    path : str or Path
        A self-contained `.html` page, or an `.xlsx` workbook with a sheet for each table. It
        appears whole or not at all.
    features : list of str, optional
        The features to report on, in this order.
    top : int
        Without those, how many to take: the most important, or those that changed most.
    pairs : int, optional
        How many of the strongest interactions among them get a figure; 3 by default.
    reference, contrast, bootstrap, level, band, by, n_groups
        As for `main_effects`. With no reference, the leading effects are shown centred.
    unseen : bool
        As for `corrected`: the model was trained on none of these rows.
    loss : str, optional
        Rank the features by permutation with this loss, as `importance` does.
    labels : dict, optional
        Text for features, levels, the response and "estimate", as in a figure.
    title : str, optional
    notes : list of str
        Sentences of your own for the section on the model.
    command : str, optional
        What to show as the way to reproduce the report; by default this call.
    **options
        The common options.
    """
    target = destination(path)
    if target.suffix.lower() not in SUFFIXES:
        raise InputError(f"Cannot write a report as {target.name}: end the name in .html or .xlsx.")
    models = dict(model) if isinstance(model, Mapping) else {"": model}
    first, top = next(iter(models.values())), whole_number("top", top)
    features = None if features is None else feature_names(features)
    can_pair = min(len(features or range(top)), len(first.features)) > 1
    pairs = _PAIRS * can_pair if pairs is None else whole_number("pairs", pairs, least=0)
    if pairs and not can_pair:
        raise InputError(Option("pairs"), " needs at least two features, and the report has one.")
    require_by(by, n_groups)
    # Ratios have to be of something, and a report finds that itself.
    reference = True if reference is None and contrast == "ratio" else reference
    refits = BandOptions(bootstrap, level, band)
    contents = Contents(
        features, top, pairs, refits, reference, contrast, by, n_groups, unseen, loss
    )
    settings = {name: value for name, value in vars(contents).items() if name != "refits"}
    settings |= {"bootstrap": bootstrap, "level": level, "band": band, "labels": labels, **options}
    subjects = subjects_of(models, options)
    names = _names(subjects, labels, by)
    usual = f"A model of {names.of(first.target.name)}"
    if len(models) > 1:
        usual = f"Models of {names.of(first.target.name)}: {' against '.join(models)}"
    with progress_bar("Report", options.get("progress")) as tick:
        findings = gather(subjects, contents, tick)
        about = {
            "title": title or usual,
            "today": datetime.date.today().isoformat(),
            "notes": [notes] if isinstance(notes, str) else list(notes),
            "command": command or _call(list(models), target.name, settings),
            "seed": findings.first.request.seed,
            "versions": _versions(findings),
        }
        with whole_file(path) as draft:
            if target.suffix.lower() == ".xlsx":
                write_workbook(_sheets(findings, about), draft)
            else:
                draft.write_text(_html(findings, about, names, labels or {}), "utf-8")
    return Path(path)


def _names(subjects: Subjects, labels: Mapping[Any, str] | None, by: str | None) -> Names:
    """The texts for all the models' names. A label for anything else is refused."""
    grouped = [] if by is None else [by]
    every = (vocabulary_of(s.model, s.request.all_rows, grouped) for s in subjects.values())
    names = Names(labels, reduce(or_, every))
    for name in ("estimate", *grouped):
        names.of(name)
    names.require_known()
    return names


def _html(
    findings: Findings, about: dict[str, Any], names: Names, labels: Mapping[Any, str]
) -> str:
    # Imported here, so that a command that draws nothing does not wait for matplotlib.
    import jinja2

    from rangerpdp.reporting.sections import sections_of

    source = resources.files(__package__).joinpath("template.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(source).render(
        facts=facts_of(findings),
        several=len(findings.subjects) > 1,
        **about,
        **sections_of(findings, tables_of(findings), names, labels),
    )


def _sheets(findings: Findings, about: dict[str, Any]) -> dict[str, pd.DataFrame]:
    every = [effect.estimates for effect in findings.effects.values()]
    lines = [about["title"], about["today"], *about["notes"]]
    lines.append(f"effects: {wording.means_label(every[0])}")
    lines += dict.fromkeys([*wording.remarks(*every), *wording.bands(every[0])])
    lines.append(f"importance: {findings.ranking.label}")
    lines += [about["command"], f"Seed {about['seed']}. Versions: {about['versions']}."]
    facts = facts_of(findings).rename(columns={"": "value"})
    return tables_of(findings) | {
        "model": facts.reset_index(names="fact", allow_duplicates=True),
        "about": pd.DataFrame({"about": lines}),
    }


def _versions(findings: Findings) -> str:
    versions = {"rangerpdp": __version__}
    for subject in findings.subjects.values():
        versions |= history_of(subject).versions
    versions["Python"] = platform.python_version()
    versions |= {name: metadata.version(name) for name in ("numpy", "pandas", "numba", "plotnine")}
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _call(models: list[str], name: str, settings: dict[str, Any]) -> str:
    """The call, with `...` for tables, vectors and functions, whose values stay out of the page."""
    hidden = ["data"] if isinstance(settings.get("weights"), str) else ["data", "weights"]
    shown = [
        f"{key}={'...' if key in hidden or callable(value) else repr(value)}"
        for key, value in settings.items()
        if value is not None and value is not False and key != "progress"
    ]
    named = "{" + ", ".join(f"{model!r}: ..." for model in models) + "}"
    return f"rangerpdp.report({'model' if models == [''] else named}, {name!r}, {', '.join(shown)})"
