"""A figure's theme in plotnine's terms, and what a theme of the user's own says about a figure."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import plotnine as p9
from matplotlib.colors import to_hex, to_rgba

from rangerpdp.errors import ArgumentError, Option
from rangerpdp.plots.description import Figure, Theme
from rangerpdp.plots.look import Look
from rangerpdp.plots.plotnine_internals import use_settings
from rangerpdp.plots.saving import EDITABLE_TEXT

_TEXTS = {"title": "axis_title_x", "label": "axis_text_x", "caption": "plot_caption"}
#: The text size of a plotnine theme for which none was chosen.
_USUAL = 11


def chosen_theme(theme: Any) -> tuple[str, list[p9.theme]]:
    """The option `theme` as the name of one of our styles, and any theme of the user's own."""
    if theme is None:
        theme = p9.theme_get() if p9.options.get_option("current_theme") else "slide"
    if isinstance(theme, str):
        return theme, []
    if not isinstance(theme, p9.theme):
        problem = " takes 'slide', 'book', or a plotnine theme such as theme_minimal()."
        raise ArgumentError(Option("theme"), problem)
    return "slide", [theme]


def theme_of(figure: Figure, own: p9.theme | None = None) -> p9.theme:
    """The figure's theme; or the user's complete one, with what the figure cannot do without."""
    described = figure.theme
    theme: p9.theme = _whole(described) if own is None else _adapted(own, described)
    if isinstance(
        text := getattr(theme.themeables.get("text"), "theme_element", None), p9.element_text
    ):
        # Its stated angle of 0 would undo the turning of one panel's crowded labels.
        text.properties.pop("rotation", None)
    use_settings(theme, EDITABLE_TEXT)
    needs: dict[str, Any] = {"figure_size": (figure.width, figure.height)}
    seen = {"x": "y", "y": "x"} if figure.flipped else {"x": "x", "y": "y"}
    blank = [f"axis_title_{seen[name]}" for name in seen if name not in figure.titles]
    blank += {"both": [], "upright": ["panel_grid_major_y", "panel_grid_minor_y"]}.get(
        described.grid, ["panel_grid_major", "panel_grid_minor"]
    )
    needs |= {name: p9.element_blank() for name in blank}
    if any(scale.turned for scale in figure.scales):
        needs["axis_text_x"] = p9.element_text(rotation=90)
    if described.side_label_size != described.label_size:
        needs["axis_text_y"] = p9.element_text(size=described.side_label_size)
    if described.key_color:
        needs["legend_key"] = p9.element_rect(fill=described.key_color, color="#808080")
    theme += p9.theme(**needs)
    return theme


def _whole(theme: Theme) -> Any:
    text, line, blank = p9.element_text, p9.element_line, p9.element_blank()
    size, width = theme.title_size, theme.line_width
    return p9.theme_bw(base_size=size, base_family=theme.family) + p9.theme(
        text=text(color=theme.text_color),
        axis_text=text(color=theme.text_color, size=theme.label_size),
        axis_ticks_major=line(color=theme.frame_color, size=width),
        axis_ticks_minor=blank,
        panel_border=p9.element_rect(color=theme.frame_color, size=width),
        panel_grid_major=line(color=theme.grid_color, size=width) if theme.grid_color else blank,
        panel_grid_minor=blank,
        axis_title_x=text(margin={"t": 0.4 * size, "unit": "pt"}),
        axis_title_y=text(margin={"r": 0.6 * size, "unit": "pt"}),
        strip_background=blank,
        strip_text=text(size=(size + theme.label_size) / 2),
        legend_key=blank,
        legend_title=text(size=theme.label_size),
        legend_text=text(size=theme.label_size),
        plot_caption=text(color=theme.caption_color, size=theme.caption_size, ha="left"),
        plot_title=text(ha="left"),
        **_settings(theme),
    )


def _settings(theme: Theme) -> dict[str, Any]:
    return {
        "dpi": 150,
        "panel_spacing_x": 0.02,
        "panel_spacing_y": 0.035,
        "plot_caption_position": "plot",
        "plot_margin": 0.018,
        "legend_box_spacing": 0.018,
        "legend_key_size": 1.4 * theme.label_size,
        "legend_justification_right": "top",
    }


def _adapted(own: p9.theme, described: Theme) -> Any:
    """The user's theme, with the figure's settings where it has only plotnine's usual ones."""
    theme, usual = deepcopy(own), p9.theme_gray(own.getp(("text", "size"), _USUAL))
    settings = {
        name: value
        for name, value in _settings(described).items()
        if own.getp(name) in (None, usual.getp(name))
    }
    caption: dict[str, Any] = {}
    if own.getp(("plot_caption", "ha")) == usual.getp(("plot_caption", "ha")):
        caption["ha"] = "left"
    if _has_usual_text(own):
        caption["size"] = described.caption_size
        for part in theme.themeables.values():
            element = part.theme_element
            if isinstance(element, p9.element_text) and "size" in element.properties:
                element.properties["size"] *= described.title_size / _USUAL
    if not own.themeables.is_blank("plot_caption"):
        settings["plot_caption"] = p9.element_text(**caption)
    return theme + p9.theme(**settings)


def _text_sizes(theme: p9.theme) -> dict[str, float]:
    sizes = {kind: theme.getp((name, "size")) for kind, name in _TEXTS.items()}
    return {kind: float(size) for kind, size in sizes.items() if isinstance(size, int | float)}


def _has_usual_text(theme: p9.theme) -> bool:
    usual = _text_sizes(p9.theme_gray(_USUAL))
    sizes = _text_sizes(theme)
    return sizes.get("title") == _USUAL and all(sizes[k] in (_USUAL, usual[k]) for k in sizes)


def settled(look: Look, themes: Sequence[p9.theme]) -> Look:
    """The look, after the user has added these themes in turn."""
    plain, merged = look, p9.theme()
    for theme in themes:
        size = theme.getp("figure_size")
        # A complete theme has a size even if nobody chose one.
        if size and not (theme.complete and tuple(size) == tuple(p9.options.figure_size)):
            look = replace(look, size=(float(size[0]), float(size[1])))
        if theme.complete:
            look = replace(plain, size=look.size)
        if theme.complete and _has_usual_text(theme):
            look = replace(look, largest_text=_USUAL)
        else:
            look = replace(look, text_sizes={**look.text_sizes, **_text_sizes(theme)})
        merged = merged + theme
    look = replace(look, legends_below=merged.getp("legend_position") in ("top", "bottom"))
    family = str(merged.getp(("text", "family"))).lower()
    wide = "mono" in family or "courier" in family
    return replace(look, panel=_panel_color(merged) or look.panel, letter_width=1.13 if wide else 1)


def _panel_color(theme: p9.theme) -> str | None:
    """The first of the backgrounds behind the marks that is not clear."""
    behind = {"panel_background": "axes.facecolor", "plot_background": "figure.facecolor"}
    for name, setting in behind.items():
        if theme.themeables.is_blank(name):
            continue
        fill = theme.getp((name, "facecolor")) or theme.rcParams.get(setting)
        if fill is None and not theme.complete:
            return None
        if fill is not None and to_rgba(fill)[3] > 0:
            return to_hex(fill)
    return None
