"""Two ways to the same numbers: asking R about substituted rows, and walking the trees."""

from __future__ import annotations

from rangerpdp.data.rows import Rows
from rangerpdp.engines.base import Engine
from rangerpdp.engines.substitute import SubstituteEngine
from rangerpdp.engines.tree.export import tree_engine
from rangerpdp.errors import ModelError, one_of
from rangerpdp.models.model import Model
from rangerpdp.models.outputs import Output
from rangerpdp.trees.ensemble import NoTreesError

ENGINES = ("auto", "trees", "substitute")


def choose_engine(
    name: str, model: Model, output: Output, rows: Rows, threads: int | None
) -> Engine:
    """The engine of that name, or for "auto" the fastest that the model allows."""
    if one_of("engine", name, ENGINES) != "substitute":
        try:
            return tree_engine(model, output, rows, threads, required=name == "trees")
        except NoTreesError as reason:
            if name == "trees":
                raise ModelError(
                    f"engine='trees' cannot serve this model: {reason}. Use engine='substitute'."
                ) from None
    return SubstituteEngine(model, output, threads)
