"""The look of every figure, and the handling of users' text in it."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import plotnine as p9
from matplotlib import colormaps
from matplotlib.colors import to_hex

from rangerpdp.errors import one_of

#: Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
WIDTH, HEIGHT = 8.0, 4.8
INK, FAINT = "#222222", "#5C5C5C"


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
        shares = np.linspace(0, 0.7 if self.book else 0.88, count)
        return [to_hex(colormaps[self.cmap](share)) for share in shares]

    def theme(self, width: float = WIDTH, height: float = HEIGHT) -> Any:
        """A complete plotnine theme."""
        family = "DejaVu Serif" if self.book else "DejaVu Sans"
        blank = p9.element_blank()
        base: Any = p9.theme_bw(base_size=13, base_family=family)
        # Its stated angle of 0 would undo the turning of one panel's crowded labels.
        base.themeables["text"].theme_element.properties.pop("rotation", None)
        return base + p9.theme(
            figure_size=(width, height),
            dpi=150,
            text=p9.element_text(color=INK),
            axis_text=p9.element_text(color=INK, size=11),
            axis_ticks_major=p9.element_line(color=INK if self.book else "#B0B0B0"),
            axis_ticks_minor=blank,
            panel_border=p9.element_rect(color=INK if self.book else "#C8C8C8", size=0.7),
            panel_grid_major=blank if self.book else p9.element_line(color="#ECECEC"),
            panel_grid_minor=blank,
            panel_spacing_x=0.02,
            panel_spacing_y=0.035,
            axis_title_y=p9.element_text(margin={"r": 8, "unit": "pt"}),
            strip_background=blank,
            strip_text=p9.element_text(size=12),
            legend_key=blank,
            legend_title=p9.element_text(size=11),
            legend_text=p9.element_text(size=10.5),
            plot_caption=p9.element_text(
                color=FAINT, size=9, ha="left", ma="left", linespacing=1.3
            ),
            plot_title=p9.element_text(ha="left"),
            plot_caption_position="plot",
            plot_margin=0.018,
        )


_STYLES = {
    "slide": Style(book=False, line=OKABE_ITO[0], accent=OKABE_ITO[1], cmap="viridis"),
    "book": Style(book=True, line="#000000", accent="#000000", cmap="gray"),
}


def style_of(theme: str) -> Style:
    """The style with that name."""
    return _STYLES[one_of("theme", theme, _STYLES)]


def plain(text: object, width: int = 0, lines: int | None = None) -> str:
    """Text that matplotlib will not typeset as maths, wrapped to `width` if given."""
    text = str(text)
    if width:
        wrapped = textwrap.wrap(text, width, break_on_hyphens=False)
        if lines and len(wrapped) > lines:  # long names tend to differ at the end
            last = " ".join(wrapped[lines - 1 :])
            wrapped[lines - 1 :] = [f"{last[: width // 2]}…{last[-(width // 2) :]}"]
        text = "\n".join(wrapped)
    return text.replace("$", r"\$")


def axis_title(text: str, width: int) -> str:
    """A title that, if it is too long for one line, breaks at its last comma where it can."""
    head, comma, tail = text.rpartition(", ")
    if len(text) <= width or not comma or len(head) > width:
        return plain(text, width)
    return f"{plain(head, width)},\n{plain(tail, width)}"


def with_title(plot: p9.ggplot, title: str) -> p9.ggplot:
    """The plot under a title."""
    return plot + p9.labs(title=plain(title))


def without_caption(plot: p9.ggplot) -> tuple[p9.ggplot, str]:
    """The plot with no caption, and that caption as plain text."""
    text = str(plot.labels.caption).replace("\n", " ").replace(r"\$", "$")
    return plot + p9.theme(plot_caption=p9.element_blank()), text


def caption(text: str, width: float) -> str:
    """A caption wrapped for a figure `width` inches wide."""
    return plain(text, int(width * 14))


def panel_layout(count: int, most_columns: int = 100) -> tuple[int, float, float]:
    """The number of columns, and the figure's width and height, for `count` panels."""
    if count == 1:
        return 1, WIDTH, HEIGHT
    columns = 2 if count in (2, 4) else 3 if count <= 9 and count not in (7, 8) else 4
    columns = max(columns, int(np.sqrt(count)))
    width, columns = min(4.5 + 2 * columns, 20), min(columns, most_columns)
    rows = -(-count // columns)
    return columns, width, min(max(HEIGHT, 1.2 + 2.3 * rows), 24)
