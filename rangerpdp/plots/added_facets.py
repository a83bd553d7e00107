"""What a facet that the user adds needs of a figure, in plotnine."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import plotnine as p9

from rangerpdp.errors import InputError, Option
from rangerpdp.plots.description import Figure, Layer
from rangerpdp.plots.geoms import facet_features
from rangerpdp.plots.render import scale_of


def in_each_panel(figure: Figure, facet: Any) -> Figure:
    """The figure, with marks that have only some of the facet's columns repeated for the others.

    plotnine would make extra, empty panels for them.
    """
    keys = [key for key in getattr(facet, "vars", ()) if key in figure.table]

    def repeated(layer: Layer) -> Layer:
        if sum(key in layer.table for key in keys) in (0, len(keys)):
            return layer
        return replace(layer, table=layer.table.merge(figure.table[keys].drop_duplicates()))

    return replace(figure, layers=list(map(repeated, figure.layers)))


def with_own_axes(facet: Any, figure: Figure) -> Any:
    """A user's facet. Where each feature has its own x axis, it keeps that."""
    if not (figure.facets and figure.facets.x_scales):
        return facet
    if not isinstance(facet, p9.facet_wrap) or "feature" not in facet.vars:
        raise InputError(
            "Each feature here has its own x axis, so a facet has to wrap by it, as in "
            'facet_wrap(["feature", "group"]). Or use ',
            *(Option("facet"), "."),
        )
    panels = figure.table.drop_duplicates("feature")
    scales = {f: figure.facets.x_scales[p] for f, p in panels[["feature", "_panel"]].to_numpy()}
    return facet_features(scales, scale_of, facet)
