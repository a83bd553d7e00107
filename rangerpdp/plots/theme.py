"""The look of every figure."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from rangerpdp.errors import one_of
from rangerpdp.plots.description import Theme

#: Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
WIDTH, HEIGHT = 8.0, 4.8
INK, FAINT = "#222222", "#5C5C5C"
BLANK = {"kind": "blank"}


def element(kind: str, **properties: Any) -> dict[str, Any]:
    """An element of a theme."""
    return {"kind": kind, **properties}


@dataclass(frozen=True)
class Style:
    """The colours of one theme."""

    book: bool
    line: str
    #: The mean, where it is drawn over thin lines.
    accent: str
    cmap: str

    def colors(self, count: int, ordered: bool) -> list[str]:
        """One colour for each of `count` curves."""
        if self.book:
            return [("#000000", "#808080")[k // 4 % 2] for k in range(count)]
        if count <= len(OKABE_ITO) and not (ordered and count > 2):
            return list(OKABE_ITO[:count])
        return self.ramp(count)

    def ramp(self, count: int) -> list[str]:
        """Colours from low to high, without the ones too pale for a line."""
        return self._sampled(0.7 if self.book else 0.88, count)

    def shades(self) -> list[str]:
        """Colours from low to high, for a heat map."""
        return ["#303030", "#F0F0F0"] if self.book else self._sampled(1, 256)

    def _sampled(self, end: float, count: int) -> list[str]:
        return [to_hex(color) for color in colormaps[self.cmap](np.linspace(0, end, count))]

    @property
    def family(self) -> str:
        return "DejaVu Serif" if self.book else "DejaVu Sans"

    def theme(self, **changes: dict[str, Any]) -> Theme:
        """The theme, with some further elements."""
        elements = {
            "text": element("text", color=INK),
            "axis_text": element("text", color=INK, size=11),
            "axis_ticks_major": element("line", color=INK if self.book else "#B0B0B0"),
            "axis_ticks_minor": BLANK,
            "panel_border": element("rect", color=INK if self.book else "#C8C8C8", size=0.7),
            "panel_grid_major": BLANK if self.book else element("line", color="#ECECEC"),
            "panel_grid_minor": BLANK,
            "axis_title_y": element("text", margin={"r": 8, "unit": "pt"}),
            "strip_background": BLANK,
            "strip_text": element("text", size=12),
            "legend_key": BLANK,
            "legend_title": element("text", size=11),
            "legend_text": element("text", size=10.5),
            "plot_caption": element(
                "text", color=FAINT, size=9, ha="left", ma="left", linespacing=1.3
            ),
            "plot_title": element("text", ha="left"),
        }
        settings = {
            "dpi": 150,
            "panel_spacing_x": 0.02,
            "panel_spacing_y": 0.035,
            "plot_caption_position": "plot",
            "plot_margin": 0.018,
        }
        return Theme(self.family, 13, elements | changes, settings)


_STYLES = {
    "slide": Style(book=False, line=OKABE_ITO[0], accent=OKABE_ITO[1], cmap="viridis"),
    "book": Style(book=True, line="#000000", accent="#000000", cmap="gray"),
}


def style_of(theme: str) -> Style:
    """The style with that name."""
    return _STYLES[one_of("theme", theme, _STYLES)]


def panel_layout(count: int, most_columns: int = 100) -> tuple[int, float, float]:
    """The number of columns, and the figure's width and height, for `count` panels."""
    if count == 1:
        return 1, WIDTH, HEIGHT
    columns = 2 if count in (2, 4) else 3 if count <= 9 and count not in (7, 8) else 4
    columns = max(columns, int(np.sqrt(count)))
    width, columns = min(4.5 + 2 * columns, 20), min(columns, most_columns)
    rows = -(-count // columns)
    return columns, width, min(max(HEIGHT, 1.2 + 2.3 * rows), 24)
