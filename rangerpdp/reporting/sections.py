"""The findings as the figures, sentences and cells that the page's template lays out."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rangerpdp.bridge.forks import on_all_cores
from rangerpdp.estimates import wording
from rangerpdp.estimates.bands import Refits
from rangerpdp.estimates.contrast import against
from rangerpdp.io.progress import Tick
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.plots.description import Figure
from rangerpdp.plots.effects import effect_figure, main_effects_figure
from rangerpdp.plots.rankings import ranking_figure
from rangerpdp.plots.render import draw
from rangerpdp.reporting import sentences
from rangerpdp.reporting.findings import Findings, OnFeature
from rangerpdp.reporting.tables import pair_name

#: The opening figure has panels for this many features at most.
_AT_A_GLANCE = 9


@dataclass(frozen=True)
class _Embedder:
    """Puts figures and their tables inside the page."""

    tables: Mapping[str, pd.DataFrame]
    _undrawn: list[tuple[dict[str, str], Figure]] = field(default_factory=list)

    def __call__(self, figure: Figure, alt: str, table: str) -> dict[str, str]:
        """All but the picture. The caption is set as text, to be legible on a phone."""
        embedded = {"alt": alt, "caption": figure.caption, **self.download(table)}
        self._undrawn.append((embedded, replace(figure, caption="")))
        return embedded

    def draw_all(self, threads: int | None, tick: Tick) -> None:
        """Add the pictures, which are most of a report's time."""
        places, figures = zip(*self._undrawn, strict=True)
        with closing(on_all_cores(_png, figures, threads)) as pictures:
            for embedded, picture in zip(places, pictures, strict=True):
                embedded["png"] = picture
                tick(1 / len(figures))

    def download(self, table: str) -> dict[str, str]:
        return {
            "csv": base64.b64encode(to_csv(self.tables[table]).encode("utf-8-sig")).decode(),
            "file": re.sub(r"[^\w.-]+", "_", table) + ".csv",
        }


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    draw(figure).save(image, format="png", dpi=130, verbose=False)
    return base64.b64encode(image.getvalue()).decode()


def sections_of(
    findings: Findings, tables: Mapping[str, pd.DataFrame], tick: Tick
) -> dict[str, Any]:
    """The template's variables for everything that was found."""
    embed, ranking = _Embedder(tables), findings.ranking
    leaders = ", ".join(ranking.data["feature"].drop_duplicates().head(3))
    alt = f"Bar chart of {ranking.label}. The leading features are {leaders}."
    glance = _glance(findings, embed)  # the slowest to draw goes first
    features = [_feature(name, finding, embed) for name, finding in findings.features.items()]
    surfaces, strengths = [], None
    if findings.strengths is not None:
        plot = ranking_figure(findings.strengths.estimates.pooled(), top=8)
        strengths = embed(plot, "Bar chart of interaction strength H².", "interactions")
    for surface, strength in findings.surfaces:
        name, text = " and ".join(surface.features), sentences.of_surface(surface, strength)
        alt_text = f"Joint partial dependence on {name}. {text}"
        figure = embed(effect_figure(surface.estimates), alt_text, pair_name(surface))
        surfaces.append({"name": name, "text": text, "figure": figure})
    importance = embed(ranking_figure(ranking.estimates), alt, "importance")
    embed.draw_all(findings.first.request.options.get("threads"), tick)
    return {
        "glance": glance,
        "importance": importance,
        "leaders": leaders,
        "features": features,
        "strengths": strengths,
        "surfaces": surfaces,
    }


def _glance(findings: Findings, embed: _Embedder) -> dict[str, Any]:
    every = [effect.estimates for effect in findings.effects.values()][:_AT_A_GLANCE]
    alt = f"The effects of {', '.join(findings.effects)}, in a panel each on one axis."
    finding, sizes = next(iter(findings.features.values())), findings.sizes
    band, quantity = finding.lead.band, sentences.quantity_of(finding.lead.provenance.output)
    level = f"{band.level:.0%} interval" if isinstance(band, Refits) else None
    cells = sizes.drop(columns=["estimate", "lower", "upper"], errors="ignore").astype(str)
    cells = cells.rename(columns=str.capitalize)
    numbers = [sentences.size_texts(row, ratio=findings.ratio) for _, row in sizes.iterrows()]
    cells["Ratio" if findings.ratio else "Change"] = [size for size, _ in numbers]
    if level:
        cells[level] = [interval for _, interval in numbers]
    first, changed = next(iter(findings.subjects)), findings.changes[: len(findings.features)]
    return {
        "figure": embed(main_effects_figure(every), alt, "effects"),
        "says": f"{'The ratio of' if findings.ratio else 'The change in'} {quantity}",
        "sizes": cells,
        "download": embed.download("summary"),
        "means": sentences.of_levels(findings.subjects) if changed else None,
        "changes": [sentences.of_change(change, first, findings.subjects) for change in changed],
        "all_changes": embed.download("changes") if changed else None,
    }


def _feature(name: str, finding: OnFeature, embed: _Embedder) -> dict[str, Any]:
    said, ice = sentences.of_curve(finding.lead, finding.ice), finding.ice
    curve = against(finding.lead, {name: finding.anchor})
    described = effect_figure(curve, ice=against(ice, {name: finding.anchor}))
    figure = embed(described, f"Centred ICE curves for {name}. {said[0]}", f"curve_{name}")
    figure["caption"] += " The download has the mean before centring."
    if ice.provenance.n_rows < curve.provenance.n_rows:
        rows = wording.rows(ice.provenance)
        figure["caption"] += f" Statements about single rows rest on {rows}."
    section: dict[str, Any] = {"name": name, "model": finding.model, "sentences": said}
    section |= {"figure": figure, "fit": None, "subgroups": None}
    if finding.fit:
        said = sentences.of_fit(finding.fit)
        alt = f"Observed and modelled means by {name}. {said[0]}"
        figure = embed(effect_figure(finding.fit.estimates), alt, f"observed_{name}")
        section["fit"] = {"sentences": said, "figure": figure}
    if finding.subgroups:
        said = sentences.of_subgroups(finding.subgroups, finding.lead)
        alt = f"The effect of {name} in each subgroup. {said[0]}"
        figure = embed(
            effect_figure(against(finding.subgroups.estimates, {name: finding.anchor})),
            alt,
            f"subgroups_{name}",
        )
        section["subgroups"] = {"sentences": said, "figure": figure}
    return section
