"""A forest plot: a line for each contrast, with its interval."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.errors import InputError, Option
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.plots.axes import Room, label_depth, on_log_axis, tick_count
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.dimensions import dimension
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.page import CHARACTERS, HEADING, LINE, WIDTH, Page, title_along
from rangerpdp.plots.splits import headings, panel_labels, splits_of
from rangerpdp.plots.text import wrapped
from rangerpdp.plots.theme import Style

_MOST_LINES = 40
_OPTION = Option("kind", "forest")


def forest_figure(every: Sequence[AnyMeans], look: Look) -> Figure:
    """The contrasts of each of these results, by level and group. Models and classes get panels."""
    style, first = Style.of(look), every[0]
    names = Names(look.labels, first.provenance.vocabulary)
    if look.log_x:
        raise InputError(Option("log_x"), " is for a feature's axis. Use ", Option("log_y"), ".")
    centring = next(iter(first.parts.values())).centring
    if centring is None or centring.baseline is None or len(first.features) > 1:
        problem = " draws the contrasts of one feature at a time. Compute them with a "
        raise InputError(_OPTION, problem, Option("reference"), ".")
    table = pd.concat(
        [_lines(means, names, titled=len(every) > 1) for means in every], ignore_index=True
    )
    lines = list(dict.fromkeys(table["_line"]))
    if not 0 < len(lines) <= _MOST_LINES:
        problem = (
            f" draws up to {_MOST_LINES} contrasts, and here are {len(lines)}. Choose values with "
        )
        raise InputError(_OPTION, problem, Option("grid"), ".")
    by_panel = [split for split in splits_of(first, names) if split.key != "group"]
    table = table.assign(
        _line=pd.Categorical(table["_line"], lines[::-1]), _panel=panel_labels(table, by_panel)
    )
    label = names.estimates(wording.means_label(first), first.provenance.output.target.name)
    names.require_known()
    panels = list(table["_panel"].cat.categories)
    columns = min(len(panels), 3)
    page = Page.of(look, WIDTH + 1.5 * (columns - 1), 2.6, _caption(first, table))
    rows = -(-len(panels) // columns)
    page = page.grown(0.8 + rows * (HEADING * bool(by_panel) + 0.1 + 2.9 * LINE * len(lines)))
    page.require_room((page.down - 0.8) / rows > 2 * LINE * len(lines), f"{len(lines)} lines")
    width = min(int(0.45 * page.across * CHARACTERS), 44)
    parts = [line.split("\n") for line in lines]
    texts = ["\n".join(wrapped(part, width, 3 - len(each)) for part in each) for each in parts]
    side = Scale("x", "discrete", limits=lines[::-1], breaks=lines, labels=texts)
    wide = page.across - 0.5 - label_depth(side)
    ticks = tick_count(Room(wide / columns, 0))
    along = Scale("y", "continuous", breaks=ticks, expand=(0.12, 0, 0.12, 0))
    table["_text"] = [
        _in_figures(*row) for row in table.filter(["estimate", "lower", "upper"]).to_numpy()
    ]
    if look.log_y:
        level = pd.DataFrame({"estimate": [centring.baseline]})
        along = on_log_axis(along, [table, level], ticks)
    return Figure(
        table,
        {"x": "_line", "y": "estimate"},
        page.marks(_layers(table, centring.baseline, style)),
        [side, along],
        {"y": title_along(label, wide)}
        | ({} if every[1:] else {"x": names.of(first.features[0].name)}),
        page.caption,
        page.caption_width,
        page.theme(style, "upright"),
        page.width,
        page.height,
        Facets(columns, headings(panels, wide / columns)) if by_panel else None,
        flipped=True,
        names=names.shown,
    )


def _lines(means: AnyMeans, names: Names, *, titled: bool) -> pd.DataFrame:
    """The table without the reference itself, with each contrast's name as `_line`."""
    feature, table = dimension(means.features[0], names, ()), means.table
    centring = next(iter(means.parts.values())).centring
    assert centring is not None
    column, ((_, value),) = feature.axis.column, centring.value
    point = column.levels.index(value) if column.kind == "factor" else _encoded(column, value)
    places = feature.places_in(table)
    points = np.unique(np.r_[places, point])
    texts = names.levels(feature.name, column.decode(points), column.show_apart(points))
    shown = dict(zip(points, texts, strict=True))
    title = f"{feature.title}: " * titled
    lines = np.array([f"{title}{shown[at]} vs {shown[point]}" for at in places], object)
    for split in splits_of(means, names):
        if split.key == "group":
            groups = np.asarray(split.of(table, titled=not next(iter(means.parts.values())).rules))
            lines = lines + "\n" + groups.astype(object)
    order = np.argsort(pd.factorize(places)[0], kind="stable")
    return table.assign(_line=lines, feature=feature.name).take(order[places[order] != point])


def _encoded(column: Any, value: Any) -> float:
    return float(value == "TRUE") if column.discrete else float(column.encode_values([value])[0])


def _in_figures(estimate: float, *ends: float) -> str:
    known = [show_number(end) for end in ends if not np.isnan(end)]
    return show_number(estimate) + (f" ({' to '.join(known)})" if known else "")


def _caption(means: AnyMeans, table: pd.DataFrame) -> str:
    bands = [text.replace("Band", "Lines", 1) for text in wording.bands(means)]
    own = ["×: the model's own contrast."] * ("uncorrected" in table)
    return " ".join([*wording.basis(means), *means.provenance.notes, *bands, *own])


def _layers(table: pd.DataFrame, baseline: float, style: Style) -> list[Layer]:
    xy, ink = {"x": "_line", "y": "estimate"}, style.line
    level = table[["_panel"]].drop_duplicates().assign(_height=baseline)
    dashed = {"color": style.grey(0.6), "size": 0.5, "linetype": "dashed"}
    layers = [Layer("baseline", "hline", level, {"yintercept": "_height"}, dashed)]
    if "lower" in table:
        spread = {"x": "_line", "ymin": "lower", "ymax": "upper"}
        known = table.dropna(subset="lower")
        layers.append(Layer("band", "linerange", known, spread, {"color": ink, "size": 0.9}))
    layers.append(Layer("mean", "point", table, xy, {"color": ink, "size": 4.5, "stroke": 0}))
    moved = xy | {"x_by": "_x_by"}
    if "uncorrected" in table:
        own = table.assign(estimate=table["uncorrected"], _x_by=-0.22).dropna(subset="estimate")
        cross = {"color": style.grey(0.75), "shape": "cross", "size": 2.6, "stroke": 0.8}
        layers.append(Layer("uncorrected", "point", own, moved, cross))
    text = Layer("figures", "text", table.assign(_x_by=0.3), moved | {"label": "_text"})
    return [*layers, replace(text, fixed={"color": style.ink, "size": 9})]
