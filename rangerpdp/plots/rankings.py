"""Bars for importance and interaction strength."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
import plotnine as p9
from plotnine import aes

from rangerpdp.plots.arrange import panel_labels
from rangerpdp.plots.axes import number_labels
from rangerpdp.plots.content import Split, Words
from rangerpdp.plots.theme import HEIGHT, caption, panel_layout, plain, style_of

#: More bars than this go in two columns, to fit a slide.
_ONE_COLUMN = 30


def draw_ranking(
    table: pd.DataFrame, splits: Sequence[Split], words: Words, *, theme: str
) -> p9.ggplot:
    """Horizontal bars of `estimate` by `_name`, the largest on top in each panel."""
    style = style_of(theme)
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
    plot: p9.ggplot = (
        p9.ggplot(table, aes("_bar", "estimate"))
        + p9.geom_col(fill="#555555" if style.book else style.line, width=0.72)
        + p9.coord_flip()
        + p9.scale_x_discrete(
            labels=lambda bars: [plain(str(b).split(":", 1)[1], 36, 1) for b in bars]
        )
        + p9.scale_y_continuous(labels=number_labels, expand=(0.01, 0, 0.05, 0))
        + p9.labs(x="", y=plain(words.quantity, 70), caption=caption(words.caption, width))
        + style.theme(width, height)
        + p9.theme(panel_grid_major_y=p9.element_blank(), axis_title_y=p9.element_blank())
    )
    if bars > 20:
        plot += p9.theme(axis_text_y=p9.element_text(size=9.5))
    if count > 1:
        plot += p9.facet_wrap("_panel", ncol=columns, scales="free_y")
    return plot
