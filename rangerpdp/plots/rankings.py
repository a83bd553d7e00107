"""Bars for importance and interaction strength."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from rangerpdp.errors import whole_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.scores import ComparedScores, Scores
from rangerpdp.plots.axes import Room, label_depth, tick_count
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.look import Look, Names
from rangerpdp.plots.page import CHARACTERS, HEADING, HEIGHT, LINE, Page, panel_layout, title_along
from rangerpdp.plots.splits import Split, headings, output_split, panel_labels, split_on
from rangerpdp.plots.text import wrapped
from rangerpdp.plots.theme import Style

_KINDS: dict[object, str] = {"one": "Feature with all others", "pair": "Pair"}
#: More bars than this go in two columns, to fit a slide.
_ONE_COLUMN = 30
_TOP = 20
_SLIDE = Look()


def ranking_figure(
    scores: Scores | ComparedScores,
    *,
    top: int | Literal["auto"] | None = "auto",
    look: Look = _SLIDE,
) -> Figure:
    """Horizontal bars, the largest on top in each panel."""
    style, names = Style.of(look), Names(look.labels, scores.provenance.vocabulary)
    table, splits = _named(scores, names)
    label = names.of("estimate", wording.scores_label(scores))
    names.require_known()
    count = table.assign(_panel=panel_labels(table, splits))["_panel"].nunique()
    caption = wording.scores_caption(scores)
    if top == "auto":
        page, _, tall = _sheet(look, count, _TOP, f"{caption} The largest {_TOP} are shown.")
        top = int(np.clip(tall / LINE, 1, _TOP))
    if top is not None and len(kept := _largest(table, whole_number("top", top))) < len(table):
        table, caption = kept, f"{caption} The largest {top} are shown."
    if not splits and len(table) > _ONE_COLUMN:
        half = -(-len(table) // 2)
        halves: dict[object, str] = {
            False: f"Ranks 1 to {half}",
            True: f"Ranks {half + 1} to {len(table)}",
        }
        ranks = table["estimate"].rank(ascending=False, method="first")
        table, splits = table.assign(_half=ranks > half), [Split("_half", "", halves)]
    table = table.assign(_panel=panel_labels(table, splits).remove_unused_categories())
    panel = table["_panel"].cat.codes.astype(str)
    table["_bar"] = panel + ":" + table["_name"].astype(str)
    order = (
        table.groupby("_bar", sort=False)["estimate"].mean().iloc[::-1].sort_values(kind="stable")
    )
    table["_bar"] = pd.Categorical(table["_bar"], order.index)
    panels = list(table["_panel"].cat.categories)
    bars = int(table.groupby("_panel", observed=True).size().max())
    page, columns, tall = _sheet(look, len(panels), bars, caption)
    shrink = min(tall / bars / LINE, 1)
    page.require_room(shrink * page.points("label") >= 5, f"{bars} bars")
    once, wide = table.drop_duplicates("_bar"), (page.across - 0.3) / columns
    width = min(int(0.5 * wide * CHARACTERS), 40)
    labels = [wrapped(name, width, 2 if tall / bars > 2.2 * LINE else 1) for name in once["_name"]]
    side = Scale("x", "discrete", breaks=list(once["_bar"]), labels=labels)
    depth = label_depth(side) + 0.15
    ticks = tick_count(Room(wide - depth, 0))
    mapping = {"x": "_bar", "y": "estimate"}
    fill = style.grey(0.67) if style.book and not style.chosen else style.line
    return Figure(
        table,
        mapping,
        [Layer("bars", "col", table, mapping, {"fill": fill, "width": 0.72})],
        [side, Scale("y", "continuous", breaks=ticks, expand=(0.01, 0, 0.05, 0))],
        {"y": title_along(label, wide * columns - depth)},
        page.caption,
        page.caption_width,
        replace(page.theme(style, "upright"), side_label_size=shrink * page.points("label")),
        page.width,
        page.height,
        Facets(columns, headings(panels, wide - depth), free_side=True) if panels[1:] else None,
        flipped=True,
        names=names.shown,
    )


def _named(scores: Scores | ComparedScores, names: Names) -> tuple[pd.DataFrame, list[Split]]:
    """The table with each bar's `_name`, and the splits into panels."""
    table = scores.table
    named = np.ravel(table.filter(["feature", "feature2"]).to_numpy(object))
    features = list(dict.fromkeys(map(str, named[pd.notna(named)])))
    texts = dict(zip(features, names.features(features), strict=True))
    table = table.assign(_name=table["feature"].astype(str).map(texts), _kind="one")
    splits = [*split_on(table, "model", ""), *output_split(table, scores.provenance)]
    splits = [split.named(names) for split in splits]
    if "feature2" in table:
        pair = table["feature2"].notna()
        table["_kind"] = np.where(pair, "pair", "one")
        table.loc[pair, "_name"] += " × " + table.loc[pair, "feature2"].astype(str).map(
            texts
        ).astype(str)
        splits.append(Split("_kind", "", _KINDS))
    return table, splits


def _sheet(look: Look, count: int, bars: int, caption: str) -> tuple[Page, int, float]:
    """The page for `count` panels of so many bars, its columns, and the height of a panel."""
    columns, width, _ = panel_layout(count)
    rows = -(-count // columns)
    page = Page.of(look, width, HEIGHT if bars > 4 or look.size else 3.2, caption)
    above = 0.8 + rows * (HEADING + 0.15) * (count > 1)
    page = page.grown(above + rows * bars * (0.22 if bars <= _TOP else LINE))
    return page, columns, (page.down - above) / rows


def _largest(table: pd.DataFrame, top: int) -> pd.DataFrame:
    """The rows of the `top` features, and of the `top` pairs, by their mean over the panels."""
    means = table.groupby(["_kind", "_name"], sort=False)["estimate"].transform("mean")
    once = table.assign(_mean=means).drop_duplicates("_name")
    ranked = once.sort_values("_mean", ascending=False, kind="stable").groupby("_kind")
    return table[table["_name"].isin(ranked.head(top)["_name"])]
