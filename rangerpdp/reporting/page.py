"""Putting the findings on a page."""

from __future__ import annotations

import base64
import datetime
import io
import platform
import re
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any, Unpack

from rangerpdp import __version__
from rangerpdp.data.columns import show_number
from rangerpdp.effects.options import Options, require_model, takes_options
from rangerpdp.errors import InputError, whole_number
from rangerpdp.io.files import PathLike, destination, whole_file
from rangerpdp.io.progress import Tick, part, progress_bar
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.models.capabilities import HasHistory, History
from rangerpdp.models.model import Model
from rangerpdp.reporting.findings import WEAK, Findings, gather
from rangerpdp.reporting.sentences import POOR, describe
from rangerpdp.results.base import Result


@takes_options()
def report(
    model: Model,
    path: PathLike,
    *,
    top: int = 6,
    pairs: int = 3,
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
    pairs : int
        How many of the strongest interactions among them get a surface.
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

    require_model(model)
    target = destination(path)
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is an HTML file, so {target.name} must end in .html.")
    top, pairs = whole_number("top", top), whole_number("pairs", pairs, least=0)
    with progress_bar("Report", options.get("progress")) as tick:
        found = gather(model, options, top, pairs, bootstrap, tick)
        sections = _sections(found, part(tick, 0.4))
    history = model.history() if isinstance(model, HasHistory) else History()
    settings = {"top": top, "pairs": pairs, "bootstrap": bootstrap, **options}
    source = resources.files(__package__).joinpath("template.html").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    html = environment.from_string(source).render(
        title=title or f"Report on a {model.description} of {model.target.name}",
        today=datetime.date.today().isoformat(),
        facts=_facts(found, history),
        notes=[notes] if isinstance(notes, str) else notes,
        versions=_versions(history),
        command=command or _call(target.name, settings),
        seed=found.request.seed,
        poor=f"{POOR:.0%}",
        weak=WEAK,
        **sections,
    )
    with whole_file(path) as draft:
        draft.write_text(html, "utf-8")
    return Path(path)


def _figure(plot: Any, alt: str, result: Result, name: str) -> dict[str, str]:
    """A figure and its table, inside the page. The caption is text, to be legible on a phone."""
    from rangerpdp.plots.theme import without_caption

    bare, caption = without_caption(plot)
    image = io.BytesIO()
    bare.save(image, format="png", dpi=130, verbose=False)
    return {
        "png": base64.b64encode(image.getvalue()).decode(),
        "alt": alt,
        "caption": caption,
        "csv": base64.b64encode(to_csv(result.data).encode("utf-8-sig")).decode(),
        "file": re.sub(r"[^\w.-]+", "_", name) + ".csv",
    }


def _sections(found: Findings, tick: Tick) -> dict[str, Any]:
    ranking, step = found.ranking, 1 / (len(found.curves) + len(found.surfaces))
    leaders = ", ".join(ranking.data["feature"].drop_duplicates().head(3))
    alt = f"Bar chart of {ranking.label}. The leading features are {leaders}."
    features, surfaces, strengths = [], [], None
    for effect, curves in found.curves:
        name, sentences = effect.features[0], describe(effect, curves)
        alt_text = f"Partial dependence and ICE curves for {name}. {sentences[0]}"
        figure = _figure(effect.plot(ice=curves), alt_text, effect, f"curve_{name}")
        if curves.n_rows < effect.n_rows:
            figure["caption"] += f" Statements about single rows rest on {curves.provenance.rows}."
        features.append({"name": name, "sentences": sentences, "figure": figure})
        tick(step)
    if found.strengths is not None:
        plot = found.strengths.pooled().plot(top=8)
        strengths = _figure(
            plot, "Bar chart of interaction strength H².", found.strengths, "interactions"
        )
    for surface, strength in found.surfaces:
        name, values = " and ".join(surface.features), surface.data["estimate"]
        text = (
            f"H² = {strength:.2g}. {surface.label} runs from {show_number(values.min())} to "
            f"{show_number(values.max())} over this grid."
        )
        figure = _figure(
            surface.plot(), f"Joint partial dependence on {name}. {text}", surface, name
        )
        surfaces.append({"name": name, "text": text, "figure": figure})
        tick(step)
    return {
        "importance": _figure(ranking.plot(), alt, ranking, "importance"),
        "leaders": leaders,
        "features": features,
        "strengths": strengths,
        "surfaces": surfaces,
    }


def _facts(found: Findings, history: History) -> dict[str, str]:
    request, first = found.request, found.curves[0][0]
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
    facts["Reference rows"] = first.provenance.rows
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
