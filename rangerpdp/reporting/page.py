"""Putting the findings on a page."""

from __future__ import annotations

import base64
import datetime
import io
import platform
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import metadata, resources
from pathlib import Path
from typing import Any, Unpack

from rangerpdp import __version__
from rangerpdp.data.columns import show_number
from rangerpdp.effects.options import Options, takes_options
from rangerpdp.errors import InputError, Option, whole_number
from rangerpdp.estimates import wording
from rangerpdp.io.files import PathLike, destination, whole_file
from rangerpdp.io.progress import Tick, part, progress_bar
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.models.capabilities import HasHistory, History
from rangerpdp.models.model import Model
from rangerpdp.plots.description import Figure
from rangerpdp.reporting.findings import WEAK, Findings, gather
from rangerpdp.reporting.sentences import POOR, describe
from rangerpdp.results.base import Result

_PAIRS = 3


@takes_options()
def report(
    model: Model,
    path: PathLike,
    *,
    top: int = 6,
    pairs: int | None = None,
    bootstrap: int | None = None,
    title: str | None = None,
    notes: Sequence[str] = (),
    command: str | None = None,
    **options: Unpack[Options],
) -> Path:
    """Write a self-contained HTML report: importance, curves, support and interactions.

    The file holds figures and the numbers behind the mean curves, but no rows of the data.

    Parameters
    ----------
    model : Model
    path : str or Path
        The file to write. It appears whole or not at all.
    top : int
        How many of the most important features get a section.
    pairs : int, optional
        How many of the strongest interactions among them get a surface; 3 by default.
    bootstrap : int, optional
        Add bands from this many refits.
    title : str, optional
    notes : list of str
        Sentences of your own for the section on the model.
    command : str, optional
        What to show as the way to reproduce the report; by default this call.
    **options
        The common options.
    """
    import jinja2

    target = destination(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file, so {target.name} must end in .html.")
    top = whole_number("top", top)
    can_pair = min(top, len(model.features)) > 1
    pairs = _PAIRS * can_pair if pairs is None else whole_number("pairs", pairs, least=0)
    if pairs and not can_pair:
        raise InputError(Option("pairs"), " needs at least two features, and the report has one.")
    with progress_bar("Report", options.get("progress")) as tick:
        findings = gather(model, options, top, pairs, bootstrap, tick)
        sections = _sections(findings, part(tick, 0.4))
    history = model.history() if isinstance(model, HasHistory) else History()
    settings = {"top": top, "pairs": pairs, "bootstrap": bootstrap, **options}
    source = resources.files(__package__).joinpath("template.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    html = environment.from_string(source).render(
        title=title or f"Report on a {model.description} of {model.target.name}",
        today=datetime.date.today().isoformat(),
        facts=_facts(findings, history),
        notes=[notes] if isinstance(notes, str) else notes,
        versions=_versions(history),
        command=command or _call(target.name, settings),
        seed=findings.request.seed,
        poor=f"{POOR:.0%}",
        weak=WEAK,
        **sections,
    )
    with whole_file(path) as draft:
        draft.write_text(html, "utf-8")
    return Path(path)


def _figure(figure: Figure, alt: str, result: Result, name: str) -> dict[str, str]:
    """A figure and its table, inside the page. The caption is text, to be legible on a phone."""
    from rangerpdp.plots.render import draw

    image = io.BytesIO()
    draw(replace(figure, caption="")).save(image, format="png", dpi=130, verbose=False)
    return {
        "png": base64.b64encode(image.getvalue()).decode(),
        "alt": alt,
        "caption": figure.caption,
        "csv": base64.b64encode(to_csv(result.data).encode("utf-8-sig")).decode(),
        "file": re.sub(r"[^\w.-]+", "_", name) + ".csv",
    }


def _sections(findings: Findings, tick: Tick) -> dict[str, Any]:
    # Imported here, so that a command that draws nothing does not wait for matplotlib.
    from rangerpdp.plots.effects import effect_figure
    from rangerpdp.plots.rankings import ranking_figure

    ranking, step = findings.ranking, 1 / (len(findings.curves) + len(findings.surfaces))
    leaders = ", ".join(ranking.data["feature"].drop_duplicates().head(3))
    alt = f"Bar chart of {ranking.label}. The leading features are {leaders}."
    features, surfaces, strengths = [], [], None
    for effect, curves in findings.curves:
        name, sentences = effect.features[0], describe(effect, curves)
        alt_text = f"Partial dependence and ICE curves for {name}. {sentences[0]}"
        described = effect_figure(effect.estimates, ice=curves.estimates)
        figure = _figure(described, alt_text, effect, f"curve_{name}")
        if curves.n_rows < effect.n_rows:
            rows = wording.rows(curves.provenance)
            figure["caption"] += f" Statements about single rows rest on {rows}."
        features.append({"name": name, "sentences": sentences, "figure": figure})
        tick(step)
    if findings.strengths is not None:
        plot = ranking_figure(findings.strengths.estimates.pooled(), top=8)
        strengths = _figure(
            plot, "Bar chart of interaction strength H².", findings.strengths, "interactions"
        )
    for surface, strength in findings.surfaces:
        name, values = " and ".join(surface.features), surface.data["estimate"]
        text = (
            f"H² = {strength:.2g}. {surface.label} runs from {show_number(values.min())} to "
            f"{show_number(values.max())} over this grid."
        )
        figure = _figure(
            effect_figure(surface.estimates),
            f"Joint partial dependence on {name}. {text}",
            surface,
            name,
        )
        surfaces.append({"name": name, "text": text, "figure": figure})
        tick(step)
    return {
        "importance": _figure(ranking_figure(ranking.estimates), alt, ranking, "importance"),
        "leaders": leaders,
        "features": features,
        "strengths": strengths,
        "surfaces": surfaces,
    }


def _facts(findings: Findings, history: History) -> dict[str, str]:
    request, first = findings.request, findings.curves[0][0]
    model, output = request.model, request.output
    facts = {"Model": model.description, "Target": model.target.name}
    facts["Features"] = f"{len(model.features):,}"
    if output.n_trees:
        facts["Trees"] = f"{output.n_trees:,}"
        facts["Trees"] += f" of {model.target.max_trees:,}" * (
            output.n_trees != model.target.max_trees
        )
    facts |= {"Fitted with": history.settings} if history.settings else {}
    measures = {name: show_number(value) for name, value in history.accuracy.items()}
    facts |= measures or {"Out-of-bag or held-out error": "not recorded by the model"}
    facts["Reference rows"] = wording.rows(first.provenance)
    facts["Scale"] = f"{output.scale}: {output.mean_quantity()}"
    if output.keyword:
        labels = (label if output.kind == "class" else f"{label:g}" for label in output.labels)
        facts[f"{output.keyword.capitalize()} shown"] = ", ".join(map(str, labels))
    return facts


def _versions(history: History) -> str:
    versions = {"rangerpdp": __version__, **history.versions, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "pandas", "numba", "plotnine")}
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def _call(name: str, settings: dict[str, Any]) -> str:
    """The call, with `...` for tables and vectors, whose values stay out of the page."""
    hidden = ["data"] if isinstance(settings.get("weights"), str) else ["data", "weights"]
    shown = [
        f"{key}={'...' if key in hidden else repr(value)}"
        for key, value in settings.items()
        if value is not None and key != "progress"
    ]
    return f"rangerpdp.report(model, {name!r}, {', '.join(shown)})"
