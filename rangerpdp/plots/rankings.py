"""Bars for importance and interaction strength."""

from __future__ import annotations

import numpy as np
import pandas as pd

from rangerpdp.errors import whole_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.scores import ComparedScores, Scores
from rangerpdp.plots.description import Facets, Figure, Layer, Scale
from rangerpdp.plots.splits import Split, output_split, panel_labels, split_on
from rangerpdp.plots.text import caption_width, wrapped
from rangerpdp.plots.theme import BLANK, HEIGHT, element, panel_layout, style_of

_KINDS: dict[object, str] = {"one": "Feature with all others", "pair": "Pair"}
#: More bars than this go in two columns, to fit a slide.
_ONE_COLUMN = 30


def ranking_figure(
    scores: Scores | ComparedScores, *, top: int | None = 20, theme: str = "slide"
) -> Figure:
    """Horizontal bars, the largest on top in each panel."""
    style, table = style_of(theme), scores.table
    table = table.assign(_name=table["feature"].astype(str), _kind="one")
    splits = [*split_on(table, "model", ""), *output_split(table, scores.provenance)]
    if "feature2" in table:
        pair = table["feature2"].notna()
        table["_kind"] = np.where(pair, "pair", "one")
        table.loc[pair, "_name"] += " × " + table.loc[pair, "feature2"].astype(str)
        splits.append(Split("_kind", "", _KINDS))
    caption = wording.scores_caption(scores)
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
    count = len(table["_panel"].cat.categories)
    columns, width, _ = panel_layout(count)
    bars = int(table.groupby("_panel", observed=True).size().max())
    rows = -(-count // columns)
    pitch = 0.24 if bars <= 20 else 0.17
    height = min(max(HEIGHT if bars > 4 else 3.2, 1.2 + rows * (0.4 + pitch * bars)), 24)
    names = table.drop_duplicates("_bar")
    labels = [wrapped(name, 36, 1) for name in names["_name"]]
    mapping = {"x": "_bar", "y": "estimate"}
    look = {"fill": "#555555" if style.book else style.line, "width": 0.72}
    small = {"axis_text_y": element("text", size=9.5)} if bars > 20 else {}
    return Figure(
        table,
        mapping,
        [Layer("bars", "col", table, mapping, look)],
        [
            Scale("x", "discrete", breaks=list(names["_bar"]), labels=labels),
            Scale("y", "continuous", expand=(0.01, 0, 0.05, 0)),
        ],
        {"x": "", "y": wrapped(wording.scores_label(scores), 70)},
        caption,
        caption_width(width),
        style.theme(panel_grid_major_y=BLANK, axis_title_y=BLANK, **small),
        width,
        height,
        Facets(columns, "free_y") if count > 1 else None,
        flipped=True,
    )


def _largest(table: pd.DataFrame, top: int) -> pd.DataFrame:
    """The rows of the `top` features, and of the `top` pairs, by their mean over the panels."""
    means = table.groupby(["_kind", "_name"], sort=False)["estimate"].transform("mean")
    once = table.assign(_mean=means).drop_duplicates("_name")
    ranked = once.sort_values("_mean", ascending=False, kind="stable").groupby("_kind")
    return table[table["_name"].isin(ranked.head(top)["_name"])]
