"""Figure files as journals ask for them, written whole or not at all."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from PIL import Image

from rangerpdp.io.files import whole_file

#: The dots per inch that journals ask of figures with lines and text.
_PRINT_DPI = 600
#: With these, PDF and EPS files embed TrueType fonts, and SVG files keep text as text.
EDITABLE_TEXT: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}


def save_figure(figure: Figure, fname: Any, *, tiff_dpi: float | None, **options: Any) -> None:
    """As `savefig`, but a file that is named appears whole or not at all."""
    named = isinstance(fname, str | os.PathLike)
    kind = options.pop("format", None) or (Path(fname).suffix[1:] if named else "")
    if not kind:
        kind = figure.canvas.get_default_filetype()
        fname = f"{os.fspath(fname).rstrip('.')}.{kind}" if named else fname

    def write(file: Any) -> None:
        if kind.lower() in ("tif", "tiff"):
            _write_tiff(figure, file, options, tiff_dpi)
        else:
            Figure.savefig(figure, file, format=kind, **options)

    # A device or a pipe cannot be replaced, and a PGF file has its images in files beside it.
    if not named or Path(fname).is_char_device() or Path(fname).is_fifo() or kind == "pgf":
        write(fname)
        return
    # In memory first: when the disk is full, the PDF and TIFF writers fail in ways of their own.
    write(drawn := io.BytesIO())
    with whole_file(fname) as draft:
        draft.write_bytes(drawn.getbuffer())


def _write_tiff(figure: Figure, file: Any, options: dict[str, Any], dpi: float | None) -> None:
    """Write a compressed TIFF with no alpha channel, which matplotlib's own has."""
    # A page of many panels would take gigabytes at the full resolution.
    dpi = dpi or (_PRINT_DPI if max(figure.get_size_inches()) <= 8 else _PRINT_DPI // 2)
    drawn, extra = io.BytesIO(), options.pop("pil_kwargs", {})
    as_png: dict[str, Any] = {**options, "format": "png", "dpi": dpi}
    Figure.savefig(figure, drawn, **as_png)
    with Image.open(drawn) as image:
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    settings = {"compression": "tiff_lzw", "dpi": (dpi, dpi), **extra}
    flat.convert("RGB").save(file, "TIFF", **settings)


class PrintFigure(Figure):
    """A matplotlib figure that is saved as a plot is."""

    def savefig(self, fname: Any, **options: Any) -> None:
        with matplotlib.rc_context(EDITABLE_TEXT):
            save_figure(self, fname, tiff_dpi=options.get("dpi"), **options)
