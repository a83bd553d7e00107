"""The figures of a model's tables: steps for the single features, and a heat map for a pair."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rangerpdp.errors import InputError, Option, unknown
from rangerpdp.estimates import tariff_views
from rangerpdp.estimates.tariff import Tariff
from rangerpdp.plots.description import Figure
from rangerpdp.plots.effects import effect_figure, main_effects_figure
from rangerpdp.plots.look import Look

_SLIDE = Look()


def tariff_figure(
    tariff: Tariff,
    *,
    features: str | Sequence[str] | None = None,
    pair: Sequence[str] | None = None,
    share_y: bool = True,
    look: Look = _SLIDE,
) -> Figure:
    """The figure of `Distilled.plot`."""
    look = replace(look, labels={"estimate": tariff_views.label(tariff), **(look.labels or {})})
    pairs = {frozenset(table.features): table for table in tariff.tables if table.bandings[1:]}
    singles = {table.name: table for table in tariff.tables if not table.bandings[1:]}
    if pair is not None or (pairs and not singles):
        key = next(iter(pairs)) if pair is None else frozenset(pair)
        if not pairs:
            raise InputError("These tables have no pair. Ask for one with ", Option("pairs"), ".")
        if key not in pairs:
            known = [table.name for table in pairs.values()]
            raise InputError(unknown("pair", " × ".join(pair or ()), known))
        return effect_figure(tariff_views.as_means(tariff, pairs[key]), kind="heatmap", look=look)
    names = [features] if isinstance(features, str) else list(features or singles)
    if not singles:
        raise InputError("No feature has a table, since none adds anything. There is only a base.")
    for name in set(names) - singles.keys():
        raise InputError(unknown("table", name, singles))
    every = [tariff_views.as_means(tariff, singles[name]) for name in names]
    return main_effects_figure(every, share_y=share_y, look=look)
