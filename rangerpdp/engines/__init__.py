"""Two ways to the same numbers: asking the model about substituted rows, and walking the trees."""

from __future__ import annotations

from collections.abc import Sequence

from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.engines.base import Engine
from rangerpdp.engines.substitute import SubstituteEngine
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import ModelError, Option, one_of
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import NoTreesError

ENGINES = ("auto", "trees", "substitute")


def choose_engine(
    name: str,
    model: Model,
    output: Output,
    rows: Rows,
    threads: int | None,
    axes: Sequence[Axis] = (),
) -> Engine:
    """The engine of that name, or for "auto" the fastest that the model allows."""
    if one_of("engine", name, ENGINES) != "substitute":
        try:
            return tree_engine(model, output, rows, threads, required=name == "trees", axes=axes)
        except NoTreesError as reason:
            if name == "trees":
                raise ModelError(
                    Option("engine", "trees"),
                    f" cannot serve this model: {reason}. Use ",
                    Option("engine", "substitute"),
                    ".",
                ) from None
    return SubstituteEngine(model, output, threads)
