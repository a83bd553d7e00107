"""Figure files as journals ask for them."""

from __future__ import annotations

import io
import os
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

#: The dots per inch that journals ask of figures with lines and text.
_PRINT_DPI = 600
#: With these, PDF and EPS files embed TrueType fonts, and SVG files keep text as text.
EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


def is_tiff(file: object, kind: str | None) -> bool:
    """Whether a file of that name, or of that stated format, is a TIFF."""
    if kind is None and isinstance(file, str | os.PathLike):
        kind = os.path.splitext(file)[1][1:]
    return (kind or "").lower() in ("tif", "tiff")


def write_tiff(figure: Figure, options: dict[str, Any], dpi: float | None) -> None:
    """Write a compressed TIFF with no alpha channel, which matplotlib's own has."""
    # A page of many panels would take gigabytes at the full resolution.
    dpi = dpi or (_PRINT_DPI if max(figure.get_size_inches()) <= 8 else _PRINT_DPI // 2)
    drawn, extra = io.BytesIO(), options.pop("pil_kwargs", {})
    as_png: dict[str, Any] = {**options, "fname": drawn, "format": "png", "dpi": dpi}
    Figure.savefig(figure, **as_png)
    with Image.open(drawn) as image:
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    settings = {"compression": "tiff_lzw", "dpi": (dpi, dpi), **extra}
    flat.convert("RGB").save(options["fname"], "TIFF", **settings)


class PrintFigure(Figure):
    """A matplotlib figure that is saved as a plot is."""

    def savefig(self, fname: Any, **options: Any) -> None:
        with matplotlib.rc_context(EDITABLE_TEXT):
            if is_tiff(fname, options.get("format")):
                write_tiff(self, {"fname": fname, **options}, options.get("dpi"))
            else:
                super().savefig(fname, **options)
