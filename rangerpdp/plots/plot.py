"""The ggplot that `.plot()` returns, which is laid out anew when its size or theme changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import matplotlib
import plotnine as p9
from plotnine.facets.facet import facet
from plotnine.scales.scale import scale

from rangerpdp.plots.added_facets import in_each_panel, with_own_axes
from rangerpdp.plots.description import Figure
from rangerpdp.plots.look import Look
from rangerpdp.plots.plotnine_internals import forget_drawing, share_of_page
from rangerpdp.plots.render import draw
from rangerpdp.plots.render_theme import chosen_theme, settled
from rangerpdp.plots.saving import save_figure


@dataclass(frozen=True)
class _Design:
    """How to describe the figure. Copies of a plot share it, since it holds the whole result."""

    describe: Callable[..., Figure]
    look: Look

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Plot(p9.ggplot):
    """A ggplot whose text sizes, line breaks and colours follow its page and its background."""

    def __init__(self, design: _Design, themes: Sequence[p9.theme] = ()) -> None:
        self._design = design
        self._additions: list[Any] = deepcopy(list(themes))
        self._lay_out()

    def _themes(self) -> list[p9.theme]:
        return [part for part in self._additions if isinstance(part, p9.theme)]

    def _lay_out(self, size: tuple[float, float] | None = None) -> None:
        themes = self._themes()
        complete = next((theme for theme in reversed(themes) if theme.complete), None)
        self._look = settled(self._design.look, themes)
        figure = self._design.describe(look=replace(self._look, size=size or self._look.size))
        facets = [part for part in self._additions if isinstance(part, facet)]
        plot = draw(in_each_panel(figure, facets[-1]) if facets else figure, complete)
        kept = plot.theme
        for part in deepcopy(self._additions):
            if isinstance(part, scale):  # plotnine has warned once that it replaces another
                plot.scales[:] = [s for s in plot.scales if part.aesthetics[0] not in s.aesthetics]
            if not isinstance(part, p9.theme):
                plot += with_own_axes(part, figure) if isinstance(part, facet) else part
        last = max((k for k, theme in enumerate(themes) if theme.complete), default=-1)
        for theme in themes[last + 1 :]:
            kept += theme
        vars(self).update(vars(plot))

    def draw(self, *, show: bool = False) -> Any:
        """As `ggplot.draw`. Among other plots, it is laid out for its part of the page."""
        if (share := share_of_page(self)) != (1, 1):
            width, height = self.theme.getp("figure_size")
            self._lay_out((width * share[0], height * share[1]))
            self.theme += p9.theme(figure_size=(width, height))
        return super().draw(show=show)

    def __iadd__(self, other: Any) -> Self:  # type: ignore[misc]
        for part in other if isinstance(other, Sequence) else [other]:
            added = deepcopy(part)
            super().__iadd__(part)
            self._additions.append(added)
            restyled = isinstance(part, p9.theme) and (
                part.complete or settled(self._design.look, self._themes()) != self._look
            )
            if restyled or isinstance(part, facet):
                forget_drawing(self)
                self._lay_out()
        return self

    def save(self, *args: Any, **options: Any) -> None:
        """As `ggplot.save`, but quiet, whole or not at all, and with TIFFs that journals take."""
        options.setdefault("verbose", False)
        view = self.save_helper(*args, **options)
        with matplotlib.rc_context(self.theme.rcParams):
            save_figure(view.figure, tiff_dpi=options.get("dpi"), **view.kwargs)


def plot(describe: Callable[..., Figure], theme: Any, **options: Any) -> p9.ggplot:
    """The plot of a function that describes a figure for a `look`."""
    name, own = chosen_theme(theme)
    return Plot(_Design(describe, Look(name, **options)), own)
