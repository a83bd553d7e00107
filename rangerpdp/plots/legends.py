"""Legends, and fitting them beside the panels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rangerpdp.plots.axes import label_depth
from rangerpdp.plots.description import Scale
from rangerpdp.plots.page import AXIS, CHARACTERS, Page
from rangerpdp.plots.text import wrapped
from rangerpdp.plots.theme import Style

_LINE_TYPES = ("solid", "dashed", "dotted", "dotdash")
_SHAPES = ("circle", "triangle", "square", "diamond")
#: The slide inches of a legend's line of text, of its key, and of a whole colour bar.
_LINE, _KEY, _BAR = 0.19, 0.25, 1.3


def series_scales(
    title: str,
    levels: list[str],
    colors: list[str],
    style: Style,
    *,
    ordered: bool = False,
    brief: list[str] | None = None,
) -> Iterator[Scale]:
    """The scales that tell curves apart: colours, and in black and white also dashes and shapes."""
    looks = {"color": colors}
    if style.book:
        looks["linetype"] = [_LINE_TYPES[k % 4] for k in range(len(levels))]
        looks["shape"] = [_SHAPES[k % 4] for k in range(len(levels))]
    for aesthetic, values in looks.items():
        yield Scale(
            aesthetic, "manual", title, levels, values, levels, brief or levels, ordered=ordered
        )


def fitted(legends: Sequence[Scale], page: Page) -> list[Scale]:
    """The legends with their text in lines, and thinned or in columns where they are too tall."""
    titled = [
        replace(s, title=wrapped(s.title or "", min(page.legend_width, 16), 5)) for s in legends
    ]
    if page.look.legends_below:
        return [_across(scale, page) if scale.kind == "manual" else scale for scale in titled]
    # Scales of one title share a legend.
    fixed = {
        s.title: _BAR if s.kind == "gradient" else 3 * _KEY * (s.kind == "range") for s in titled
    }
    headings = sum(0.15 + _LINE * len((title or "").splitlines()) for title in fixed)
    room = page.down - headings - sum(fixed.values())
    points = 72 * page.inch

    def fit(scale: Scale) -> Scale:
        if scale.kind == "gradient":
            return replace(scale, key_length=points * float(np.clip(_BAR + room - 0.2, 0.7, 1.8)))
        if scale.kind != "manual":
            return scale
        keys = {
            k: np.multiply(v, page.zoom).tolist() if k == "size" else v
            for k, v in scale.keys.items()
        }
        return replace(_within(scale, room, page.legend_width), keys=keys, key_length=0.32 * points)

    return [fit(scale) for scale in titled]


def with_legends(page: Page, legends: Sequence[Scale]) -> Page:
    """The page, less the room that the legends take."""
    legends = fitted(legends, page)
    if page.look.legends_below:
        rows = (-(-len(s.labels or "..") // s.columns) for s in legends)
        return replace(page, legends_down=max((0.15 + _KEY * count for count in rows), default=0))

    def width(scale: Scale) -> float:
        title = max(map(len, (scale.title or " ").splitlines())) / CHARACTERS
        return max(scale.columns * (0.5 + label_depth(scale)), title) + 0.15

    return replace(page, legends_across=max(map(width, legends), default=0))


def _across(scale: Scale, page: Page) -> Scale:
    """A legend above or below the panels, in as many columns as fit."""
    texts = scale.limits if page.across > 7 else scale.labels
    labels = [wrapped(level, 2 * page.legend_width, 2) for level in texts or []]
    each = 0.5 + label_depth(replace(scale, labels=labels))
    room = page.across - AXIS - len(scale.title or "") / CHARACTERS
    columns = int(np.clip(room // each, 1, len(labels)))
    return replace(scale, labels=labels, columns=columns, key_length=0.32 * 72 * page.inch)


def _within(scale: Scale, room: float, width: int) -> Scale:
    """A legend beside the panels. Where its levels are too long, it has their brief labels."""
    levels, most = scale.limits or [], max(int(room / _KEY), 2)
    every = -(-len(levels) // min(most, 12)) if scale.ordered else 1
    levels, brief = levels[::every], (scale.labels or [])[::every]
    columns = -(-len(levels) // most)
    width, lines = max(width // columns, 8), min(max(int(room / len(levels) / _LINE), 1), 3)
    fits = all(wrapped(level, width).count("\n") < lines for level in levels)
    labels = [wrapped(level, width, lines) for level in (levels if fits else brief)]
    return replace(scale, breaks=levels, labels=labels, columns=columns)
