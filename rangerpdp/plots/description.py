"""A figure as plain data: everything that a renderer needs, and no decision left to it.

Names are those of the grammar of graphics. Text is literal, and already broken into lines but
for the caption. The figure's size is in inches, and that of text in points. A line of `size` 1
is √π points wide, and a point of `size` s and `stroke` t is (s + t)√π points across.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

#: Two are not in the grammar. "floor" is a rectangle whose `low` and `high` are shares of the
#: panel's height. "strands" is "line", for many thin lines of one colour each. A "label" has
#: no border.
Geom = Literal[
    "blank", "col", "floor", "hline", "label", "line", "linerange", "path", "point", "rect",
    "ribbon", "rug", "segment", "step", "strands", "text",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Layer:
    """One kind of mark."""

    #: What it shows: "mean", "band", "observed", "ticks", ...
    role: str
    geom: Geom
    table: pd.DataFrame
    #: From aesthetic to column. `x_by`, `xmin_by` and `xmax_by` move a mark off its level.
    mapping: dict[str, str]
    #: Aesthetics and parameters that are the same for every mark.
    fixed: dict[str, Any] = field(default_factory=dict)
    #: The mapped aesthetics whose legends show this layer.
    legends: tuple[str, ...] = ()
    #: The fill is the mark's colour after scaling, so it follows a scale that the user adds.
    fill_as_color: bool = False

    def with_table(self, table: pd.DataFrame) -> Layer:
        return replace(self, table=table)


@dataclass(frozen=True)
class Scale:
    """How one aesthetic is scaled, and labelled on its axis or legend."""

    aesthetic: str
    #: The first three are positions. The others map to `values`: "manual" one for each level
    #: of `limits`, "gradient" along colours, and "range" between two numbers.
    kind: Literal["continuous", "discrete", "datetime", "manual", "gradient", "range"]
    #: The title of a legend. Scales with the same title and labels share one.
    title: str | None = None
    limits: list[Any] | None = None
    values: list[Any] | None = None
    #: The ticks; or the most steps between round ones; or None for the usual number.
    breaks: list[Any] | int | None = None
    #: One for each break; or None for numbers with equally many decimals.
    labels: list[str] | None = None
    #: Room at the ends: a share and an amount below, then the same above.
    expand: tuple[float, float, float, float] | None = None
    #: Values beyond the limits count as the nearest limit.
    squish: bool = False
    #: The colour of a missing value.
    missing: str | None = None
    #: Aesthetics that the legend's keys have in place of the layers': one value, or one each.
    keys: dict[str, Any] = field(default_factory=dict)
    #: The labels stand upright.
    turned: bool = False
    #: Positions are the logarithms of the values. Limits and breaks are values.
    log: bool = False
    #: This share of the axis, from its low end, has no ticks: bars stand there, not estimates.
    unticked: float = 0
    #: The levels have an order, so a legend need not list them all.
    ordered: bool = False
    #: The columns of a legend.
    columns: int = 1
    #: In points, the length of a colour bar, or of the keys of lines.
    key_length: float | None = None


@dataclass(frozen=True)
class Facets:
    """A panel for each category of the column `_panel`, which every table has."""

    columns: int
    #: By panel, its heading.
    headings: dict[str, str]
    #: Whether the bottom axis, and the side axis, differ between panels.
    free_bottom: bool = False
    free_side: bool = False
    #: By panel, where each has its own feature along x.
    x_scales: dict[str, Scale] = field(default_factory=dict)


@dataclass(frozen=True)
class Theme:
    """Text and lines, on white. Panels have a frame and plain headings; legends are top right."""

    family: str
    #: Axis titles; ticks and legends; the ticks of the side axis; the caption, set flush left.
    title_size: float
    label_size: float
    side_label_size: float
    caption_size: float
    text_color: str
    caption_color: str
    #: The frame and its ticks.
    frame_color: str
    grid_color: str | None
    #: The grid lines that help in this figure, as they are seen. It holds in any theme.
    grid: Literal["both", "upright", "none"]
    #: Of the frame and the grid, in points.
    line_width: float
    #: The ground of legend keys, for marks that are veils. It holds in any theme.
    key_color: str | None = None


@dataclass(frozen=True, eq=False)
class Figure:
    """A whole figure."""

    #: The table and the mapping that a layer inherits if the user adds one.
    table: pd.DataFrame
    mapping: dict[str, str]
    #: From the back to the front.
    layers: list[Layer]
    scales: list[Scale]
    #: For "x", "y" and "subtitle". An axis that is not here has no title.
    titles: dict[str, str]
    #: On one line, since a page may set it as text. In the figure it breaks at `caption_width`.
    caption: str
    caption_width: int
    theme: Theme
    width: float
    height: float
    facets: Facets | None = None
    #: x runs up the side, and y along the bottom.
    flipped: bool = False
    #: By each name that `labels` could give a text for, the text that it has without one.
    names: dict[str, str] = field(default_factory=dict)
