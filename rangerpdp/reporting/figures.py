"""A report's figures, each with its numbers to download."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.estimates.bands import Interval, Refits
from rangerpdp.estimates.comparison import AnyMeans, ComparedMeans
from rangerpdp.estimates.contrast import against
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Means
from rangerpdp.io.spreadsheets import to_csv
from rangerpdp.plots.description import Figure
from rangerpdp.plots.effects import effect_figure, main_effects_figure
from rangerpdp.plots.look import Look
from rangerpdp.plots.markup import as_markup
from rangerpdp.plots.rankings import ranking_figure
from rangerpdp.plots.rulers import without_totals
from rangerpdp.reporting.sizes import Span
from rangerpdp.reporting.words import Words
from rangerpdp.results.ranking import Ranking

#: In inches. Ticks and level names are chosen for a phone's width.
_PHONE = (3.6, 3.2)


@dataclass(frozen=True)
class Figures:
    """Puts figures and their tables inside the page."""

    tables: Mapping[str, pd.DataFrame]
    words: Words
    labels: Mapping[Any, str]

    def download(self, table: str) -> dict[str, str]:
        return {
            "csv": base64.b64encode(to_csv(self.tables[table]).encode("utf-8-sig")).decode(),
            "file": re.sub(r"[^\w.-]+", "_", table) + ".csv",
        }

    def panels(self, every: list[AnyMeans], alt: str) -> dict[str, str]:
        """A small panel for each feature."""
        every = [self._told(means) for means in every]
        figure = main_effects_figure(every, look=self._look(every[0], self.words.axis(), None))
        return self._embedded(without_totals(figure), alt, "effects", changes=True)

    def _told(self, means: AnyMeans) -> AnyMeans:
        """Each model's curves for the label of which the page tells."""
        parts = {}
        for name, part in means.parts.items():
            labels = list(map(label_of, part.provenance.output.labels))
            parts[name] = one_label(part, labels.index(label_of(self.words.label)))
        return ComparedMeans(parts) if len(parts) > 1 else parts[""]

    def changes(
        self, means: Means, span: Span, alt: str, table: str, ice: RowCurves | None = None
    ) -> dict[str, str]:
        """Curves against the start of the span, so that its change can be read off at its end."""
        feature, ratio = means.features[0], self.words.ratio
        point = {feature.name: feature.axis.values[span.start]}
        title = self.words.axis()
        if means.centring is None:
            means = against(one_label(means, span.label), point, ratio=ratio)
        else:
            means, title = (
                one_label(means, span.label),
                title.replace("the predicted", "the actual"),
            )
        if ice is not None:
            provenance = replace(ice.provenance, output=means.provenance.output)
            ice = replace(ice, provenance=provenance, values=ice.values[..., [span.label]])
            ice = against(ice, point, ratio=ratio)
        figure = effect_figure(means, ice=ice, x=feature.name, look=self._look(means, title))
        return self._embedded(figure, alt, table, changes=True)

    def levels(self, means: AnyMeans, alt: str, table: str) -> dict[str, str]:
        """Observed and modelled means by bin."""
        means = self._told(means)
        title = f"Average {self.words.quantity()} in the rows with that value"
        title += ", in %" * (self.words.factor == 100)
        return self._embedded(
            effect_figure(means, look=self._look(means, title)), alt, table, changes=False
        )

    def bars(self, ranking: Ranking, alt: str, table: str, top: int) -> dict[str, str]:
        look = Look(labels=self._known(ranking.estimates, {}))
        figure = ranking_figure(ranking.estimates.pooled(), top=top, look=look)
        return {"markup": as_markup(figure, alt), "caption": figure.caption, **self.download(table)}

    def _known(self, estimates: Any, more: dict[str, str]) -> dict[Any, str]:
        """Those of the labels that are for this model."""
        known = estimates.provenance.vocabulary
        mine = {
            key: text
            for key, text in self.labels.items()
            if str(key) in known or key == getattr(estimates, "by", None)
        }
        return mine | more

    def _look(self, means: AnyMeans, title: str, size: tuple[float, float] | None = _PHONE) -> Look:
        return Look(labels=self._known(means, {"estimate": title}), size=size, caption=False)

    def _embedded(self, figure: Figure, alt: str, table: str, *, changes: bool) -> dict[str, str]:
        factor = 1 if changes and self.words.ratio else self.words.factor
        return {"markup": as_markup(figure, alt, factor), **self.download(table)}


def one_label(means: Means, k: int) -> Means:
    """The curves of one class, time or quantile."""
    output, band, observed = means.provenance.output, means.band, means.observed
    if len(output.labels) == 1:
        return means
    if isinstance(band, Refits):
        band = band.with_curves(band.curves[..., [k]])
    elif isinstance(band, Interval):
        band = replace(band, ends=band.ends[..., [k]])
    if observed is not None:
        observed = observed[np.asarray(observed["output"] == output.labels[k])]
    return replace(
        means,
        provenance=replace(means.provenance, output=replace(output, labels=(output.labels[k],))),
        estimate=means.estimate[..., [k]],
        uncorrected=None if means.uncorrected is None else means.uncorrected[..., [k]],
        band=band,
        observed=observed,
    )
