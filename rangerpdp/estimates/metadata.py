"""The plain metadata of a record: what its columns, its quantity and its rows were.

The keys here are the stored format. They stay as they are when a class or a field is renamed.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.grids import Axis
from rangerpdp.estimates.provenance import Provenance, RowsUsed
from rangerpdp.estimates.vocabulary import Vocabulary
from rangerpdp.models.links import Link, Scale
from rangerpdp.models.outputs import Output, Target
from rangerpdp.models.transformation import Transformation

Plain = dict[str, Any]

_COLUMN = ("name", "kind", "levels", "ordered", "level_type", "timezone", "whole", "from_numbers")
_TARGET = ("name", "quantity", "is_score", "named", "omits_offset", "holds_rates", "reweighted")
_SCALE = ("unit", "wording", "mean_wording", "linear", "like_response")
_OUTPUT = ("scale", "n_trees", "kind", "labels", "exposure")
_ROWS = ("choice", "count", "total", "seed", "weights")
_PROVENANCE = ("engine", "n_rows", "seed", "notes")


@dataclass(frozen=True)
class SpentFunction:
    """Stands for a function that has been applied. Two are equal if their fingerprints are."""

    fingerprint: str = ""
    name: str | None = field(default=None, compare=False)

    @property
    def __name__(self) -> str | None:
        return self.name

    def __call__(self, values: Any) -> NoReturn:
        raise TypeError("A record holds a function's results, and not the function.")


def picked(thing: Any, names: tuple[str, ...]) -> Plain:
    """Some attributes of an object."""
    return {name: getattr(thing, name) for name in names}


def fields(plain: Plain, names: tuple[str, ...]) -> Plain:
    """What was `picked`, with its sequences as tuples again."""
    return {n: tuple(plain[n]) if isinstance(plain[n], list) else plain[n] for n in names}


def column_to_plain(column: Column) -> Plain:
    return picked(column, _COLUMN)


def column_from_plain(plain: Plain) -> Column:
    return Column(**fields(plain, _COLUMN))


def axis_to_plain(axis: Axis) -> Plain:
    return column_to_plain(axis.column) | picked(axis, ("values", "trimmed", "step"))


def axis_from_plain(plain: Plain) -> Axis:
    grid = np.array(plain["values"], dtype=np.float64)
    return Axis(0, column_from_plain(plain), grid, plain["trimmed"], plain["step"])


def provenance_to_plain(provenance: Provenance) -> Plain:
    output, link = provenance.output, provenance.output.target.link
    transform = None
    if output.transform:
        function = output.transform.function
        fingerprint = "exp" if function is np.exp else getattr(function, "fingerprint", None)
        transform = {"fingerprint": fingerprint or repr(function), "name": output.transform.name}
    return picked(provenance, _PROVENANCE) | {
        "output": picked(output, _OUTPUT) | picked(output.rule, _SCALE),
        "target": picked(output.target, _TARGET) | picked(link, ("offset", "signed")),
        "units": {name: scale.unit for name, scale in link.scales.items()},
        "transform": transform,
        "rows": [picked(used, _ROWS) for used in provenance.rows],
        "vocabulary": picked(provenance.vocabulary, ("columns", "levels")),
        "titles": dict(provenance.vocabulary.titles),
    }


def provenance_from_plain(plain: Plain) -> Provenance:
    scales = {name: Scale(SpentFunction(), unit) for name, unit in plain["units"].items()}
    link = Link(scales, **fields(plain["target"], ("offset", "signed")))
    transform = None
    if given := plain["transform"]:
        transform = Transformation(
            np.exp if given["fingerprint"] == "exp" else SpentFunction(**given)
        )
    output = Output(
        Target(link=link, **fields(plain["target"], _TARGET)),
        rule=Scale(SpentFunction(), **fields(plain["output"], _SCALE)),
        transform=transform,
        **fields(plain["output"], _OUTPUT),
    )
    return Provenance(
        output,
        rows=tuple(RowsUsed(**used) for used in plain["rows"]),
        vocabulary=Vocabulary(
            **fields(plain["vocabulary"], ("columns", "levels")),
            titles=tuple(plain.get("titles", {}).items()),
        ),
        **fields(plain, _PROVENANCE),
    )
