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


def draw_ranking(
    table: pd.DataFrame, splits: Sequence[Split], words: Words, *, theme: str, own_order: bool
) -> p9.ggplot:
    """Horizontal bars of `estimate` by `_name`, the largest on top.

    Panels share one order of names, or with `own_order` each is sorted by itself.
    """
    style = style_of(theme)
    table = table.assign(_panel=panel_labels(table, splits).remove_unused_categories())
    panel = table["_panel"].cat.codes.astype(str) if own_order else ""
    table["_bar"] = panel + ":" + table["_name"].astype(str)
    order = (
        table.groupby("_bar", sort=False)["estimate"].mean().iloc[::-1].sort_values(kind="stable")
    )
    table["_bar"] = pd.Categorical(table["_bar"], order.index)
    count = len(table["_panel"].cat.categories)
    columns, width, _ = panel_layout(count)
    bars = int(table.groupby("_panel", observed=True).size().max())
    rows = -(-count // columns)
    pitch = 0.24 if bars <= 25 else 0.15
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
    if bars > 25:
        plot += p9.theme(axis_text_y=p9.element_text(size=8.5))
    if count > 1:
        plot += p9.facet_wrap("_panel", ncol=columns, scales="free_y" if own_order else "fixed")
    return plot
