"""The colours of every figure, on a light or a dark panel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import is_color_like, to_hex, to_rgb

from rangerpdp.errors import InputError, Option, one_of
from rangerpdp.plots.look import Look

#: Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
#: Its hues, light enough for a dark panel.
_ON_DARK = ("#7CCBFA", "#FFAE57", "#5FE3B5", "#F7A8D6", "#F0E442", "#C3B5FF", "#FFFFFF", "#C4C4C4")
INK, FAINT = "#222222", "#5C5C5C"


@dataclass(frozen=True)
class Style:
    """The colours of marks."""

    #: Black and white.
    book: bool
    panel: str
    #: The user's colour for a single curve.
    chosen: str | None = None

    @classmethod
    def of(cls, look: Look) -> Style:
        """The style that was asked for."""
        if look.color is not None and not is_color_like(look.color):
            problem = " is no colour. Give a name such as 'firebrick', or a code such as '#B22222'."
            raise InputError(Option("color", look.color), problem)
        book = one_of("theme", look.theme, ("slide", "book")) == "book"
        return cls(book, look.panel, None if look.color is None else to_hex(look.color))

    @property
    def dark(self) -> bool:
        return float(np.dot(to_rgb(self.panel), (0.3, 0.59, 0.11))) < 0.55

    @property
    def ink(self) -> str:
        return "#FFFFFF" if self.dark else "#000000" if self.book else INK

    @property
    def line(self) -> str:
        """A single curve."""
        return self.chosen or self.colors(2, ordered=False)[0]

    @property
    def accent(self) -> str:
        """The mean, where it is drawn over thin lines."""
        return self.chosen or self.colors(2, ordered=False)[1]

    @property
    def family(self) -> str:
        return "DejaVu Serif" if self.book else "DejaVu Sans"

    def grey(self, strength: float) -> str:
        """A colour between the panel's, at 0, and the ink's, at 1."""
        panel, ink = np.array(to_rgb(self.panel)), np.array(to_rgb(self.ink))
        return to_hex(tuple(panel + strength * (ink - panel)))

    def colors(self, count: int, ordered: bool) -> list[str]:
        """One colour for each of `count` curves."""
        if self.book:
            return [self.grey((1, 0.5)[k // 4 % 2]) for k in range(count)]
        if count <= len(OKABE_ITO) and not (ordered and count > 2):
            return list((_ON_DARK if self.dark else OKABE_ITO)[:count])
        return self.ramp(count)

    def ramp(self, count: int) -> list[str]:
        """Colours from low to high, without the ones in which a line would be lost."""
        if self.book:
            return [self.grey(strength) for strength in np.linspace(1, 0.3, count)]
        if self.dark:
            return _sampled("Spectral_r", 0.08, 0.85, count)
        return _sampled("viridis", 0, 0.8, count)

    def shades(self) -> list[str]:
        """Colours from low to high, for a heat map."""
        return ["#505050", "#E0E0E0"] if self.book else _sampled("viridis", 0, 1, 32)


def _sampled(name: str, start: float, end: float, count: int) -> list[str]:
    return [to_hex(color) for color in colormaps[name](np.linspace(start, end, count))]
