"""The flags of a figure, as options of `save`."""

from __future__ import annotations

import re
from typing import Any

from rangerpdp.cli.inputs import Arguments
from rangerpdp.errors import InputError

_SIZE = re.compile(r"(\d*\.?\d+) *[x×] *(\d*\.?\d+) *(mm|cm|in)")


def figure_options(arguments: Arguments) -> dict[str, Any]:
    """The options of those flags that were given."""
    options = {
        name: arguments[name] for name in ("theme", "dpi") if arguments.get(name) is not None
    }
    options |= {name: True for name in ("log_x", "log_y") if arguments.get(name)}
    options |= {"kind": "forest"} if arguments.get("forest") else {}
    for label in arguments["label"] or ():
        name, equals, text = label.partition("=")
        if not equals:
            raise InputError(f"--label takes NAME=TEXT, as in 'age=Age (years)', not {label!r}.")
        options.setdefault("labels", {})[name] = text
    if (size := arguments.get("size")) is not None:
        if not (parsed := _SIZE.fullmatch(size.lower())):
            raise InputError(f"--size takes a size such as 85x60mm or 6x4in, not {size!r}.")
        options |= {"width": float(parsed[1]), "height": float(parsed[2]), "units": parsed[3]}
    return options
