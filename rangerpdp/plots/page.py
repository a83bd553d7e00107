"""The size of a figure, and how much text fits on it.

Room is measured in slide inches: those of a figure whose text has the sizes of `TEXT`. A small
page has smaller text, so it holds more slide inches than real ones.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rangerpdp.errors import warn
from rangerpdp.plots.description import Layer, Theme
from rangerpdp.plots.look import Look
from rangerpdp.plots.text import axis_title, wrapped
from rangerpdp.plots.theme import FAINT, INK, Style

WIDTH, HEIGHT, TALLEST = 8.0, 4.8, 24.0
#: Points, on a slide.
TEXT = {"title": 13.0, "label": 11.0, "caption": 9.4}
#: Text shrinks with the page, down to tick labels of 7 points and a caption of 6.
_SMALLEST = 0.64
#: The characters of a tick label in an inch, and the inches of one line of them.
CHARACTERS, LINE = 11, 0.16
#: The inches that an axis takes with its title, and a panel's heading.
AXIS, HEADING = 0.85, 0.35


@dataclass(frozen=True)
class Page:
    """The sheet that one figure is drawn on."""

    look: Look
    width: float
    height: float
    #: The size of marks and text, as a share of that on a slide.
    zoom: float
    caption: str
    #: The slide inches that legends take beside the panels, and above or below them.
    legends_across: float = 0
    legends_down: float = 0

    @classmethod
    def of(cls, look: Look, width: float, height: float, caption: str) -> Page:
        """The page for a figure that on a slide would have this width and height."""
        real = look.size or (width, height)
        zoom = max(float(np.sqrt(real[0] * real[1] / (width * height))), _SMALLEST)
        zoom = min(zoom, look.largest_text / TEXT["title"])
        return cls(look, *real, zoom, caption if look.caption else "")

    def points(self, text: str) -> float:
        """The size of one kind of text."""
        return self.look.text_sizes.get(text, TEXT[text] * self.zoom)

    @property
    def inch(self) -> float:
        """A slide inch, in real ones."""
        largest = max(self.points(text) / TEXT[text] for text in ("title", "label"))
        return largest * self.look.letter_width

    @property
    def across(self) -> float:
        return self.width / self.inch

    @property
    def wide(self) -> float:
        """The width of all panels together."""
        return self.across - AXIS - 0.2 - self.legends_across

    @property
    def down(self) -> float:
        """The height of the panels with their axes."""
        lines = len(wrapped(self.caption, self.caption_width).splitlines())
        return (
            (self.height - lines * 1.3 * self.points("caption") / 72) / self.inch
            - 0.2
            - self.legends_down
        )

    @property
    def caption_width(self) -> int:
        return int(self.width * 72 / (0.56 * self.look.letter_width * self.points("caption")))

    @property
    def legend_width(self) -> int:
        """The most characters in a line of a legend."""
        return int(np.clip(self.across * 2.8, 8, 22))

    def grown(self, down: float) -> Page:
        """A page with that much height above its caption, unless the user has fixed its size."""
        if self.look.size or down <= self.down:
            return self
        return replace(self, height=min(self.height + (down - self.down) * self.inch, TALLEST))

    def columns(self, count: int, usual: int) -> int:
        """How many panels go side by side: on a page of fixed size, as makes them largest."""
        if not self.look.size:
            return usual
        return max(
            range(1, count + 1),
            key=lambda n: min((self.across - AXIS) / n / 1.15, (self.down - 0.3) / -(-count // n)),
        )

    def require_room(self, fits: bool, what: str) -> None:
        """Warn if a page of fixed size is too small to show something legibly."""
        if self.look.size and not fits:
            warn(
                f"{self.width * 25.4:.0f} × {self.height * 25.4:.0f} mm is too small for {what}. "
                "Make the figure larger, or show fewer."
            )

    def marks(self, layers: list[Layer]) -> list[Layer]:
        """The layers, with their marks at the page's size."""
        return [
            replace(
                layer,
                fixed={
                    name: value * self.zoom if name in ("size", "stroke") else value
                    for name, value in layer.fixed.items()
                },
            )
            for layer in layers
        ]

    def theme(self, style: Style, grid: Literal["both", "upright", "none"] = "both") -> Theme:
        """The page's text and lines."""
        return Theme(
            family=style.family,
            title_size=self.points("title"),
            label_size=self.points("label"),
            side_label_size=self.points("label"),
            caption_size=self.points("caption"),
            text_color=INK,
            caption_color=FAINT,
            frame_color=INK if style.book else "#B8B8B8",
            grid_color=None if style.book else "#ECECEC",
            grid=grid,
            line_width=0.7 * self.zoom,
        )


def title_along(text: str, inches: float) -> str:
    """An axis title, in lines no longer than the axis."""
    return axis_title(text, max(int((inches + 0.2) * 9.3), 8))


def panel_layout(count: int, most_columns: int = 100) -> tuple[int, float, float]:
    """The number of columns, and the figure's width and height on a slide, for `count` panels."""
    if count == 1:
        return 1, WIDTH, HEIGHT
    columns = 2 if count in (2, 4) else 3 if count <= 9 and count not in (7, 8) else 4
    columns = max(columns, int(np.sqrt(count)))
    width, columns = min(4.5 + 2 * columns, 20), min(columns, most_columns)
    rows = -(-count // columns)
    return columns, width, min(max(HEIGHT, 1.2 + 2.3 * rows), TALLEST)
