"""Text in figures: wrapping it, and writing numbers on axes."""

from __future__ import annotations

import textwrap
from typing import Any


def wrapped(text: object, width: int, lines: int | None = None) -> str:
    """Text in lines of `width` characters, and shortened if it takes more than `lines`."""
    parts = [
        part
        for line in str(text).splitlines()
        for part in textwrap.wrap(line, max(width, 2), break_on_hyphens=False)
    ]
    if lines and len(parts) > lines:  # long names tend to differ at the end
        rest = " ".join(str(text).split())
        for part in parts[: lines - 1]:
            rest = rest.removeprefix(" ".join(part.split())).lstrip()
        tail = width // 2 if width >= 16 else 2
        parts[lines - 1 :] = [f"{rest[: max(width - tail - 1, 1)]}…{rest[-tail:]}"]
    return "\n".join(parts)


def axis_title(text: str, width: int) -> str:
    """A title that, if it is too long for one line, breaks at its last comma where it can."""
    head, comma, tail = text.rpartition(", ")
    if len(text) <= width or not comma or len(head) > width:
        return wrapped(text, width)
    return f"{wrapped(head, width)},\n{wrapped(tail, width)}"


def literal(text: str) -> str:
    """Text that matplotlib will not typeset as maths."""
    return text.replace("$", r"\$")


def number_labels(values: Any) -> list[str]:
    """Tick labels with equally many decimals, and separators from five digits up."""
    grouping = "," if max((abs(value) for value in values), default=0) >= 1e4 else ""
    short = [format(value + 0.0, f"{grouping}.10g") for value in values]
    if any("e" in label for label in short):
        return short
    decimals = max((len(label.partition(".")[2]) for label in short), default=0)
    return [format(value + 0.0, f"{grouping}.{decimals}f") for value in values]
