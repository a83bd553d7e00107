"""A result as the parts of its R data frame."""

from __future__ import annotations

from typing import Any

import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.errors import RangerPDPError, RangerPDPWarning, silenced
from rangerpdp.hosted.figures import figure_of
from rangerpdp.hosted.messages import condition
from rangerpdp.hosted.storage import stored
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.record import KINDS
from rangerpdp.results.subgroups import Subgroups

_FACTS = (
    "title", "label", "features", "scale", "engine", "n_trees", "n_rows", "seed", "measure",
    "scaling", "n_repaired", "explained", "observed", "refits", "rules", "tests",
    "base", "link", "stages",
)  # fmt: skip


def answer(result: Any) -> dict[str, Any]:
    """The table, what goes with it, and the usual figure: R must draw that without Python."""
    try:
        with silenced(RangerPDPWarning):
            figure = figure_of(result, {}, {})
    except RangerPDPError as problem:  # the table is of use all the same
        figure = {"error": condition(problem)}
    table = frame_to_r(data := result.data, faithful=True)
    return {
        "table": table,
        "class": [f"rp_{name}" for name, kind in KINDS.items() if isinstance(result, kind)],
        "heading": repr(result) if isinstance(result, MainEffects) else result.heading(),
        "details": _details(result),
        "figure": figure,
        "state": stored(
            result, lambda own: table if own is data else frame_to_r(own, faithful=True)
        ),
    }


def _details(result: Any) -> dict[str, Any]:
    if isinstance(result, MainEffects):
        each = {name: _details(effect) for name, effect in result.items()}
        first = next(iter(each.values()))
        shared = {
            name: value
            for name, value in first.items()
            if all(own.get(name) == value for own in each.values())
        }
        tables = {
            table: {name: own[table] for name, own in each.items() if table in own}
            for table in ("observed", "refits")
        }
        if result.tests is not None:
            shared["tests"] = frame_to_r(result.tests, faithful=True)
        return shared | {"features": list(each)} | {k: v for k, v in tables.items() if v}
    facts = {name: getattr(result, name, None) for name in _FACTS}
    facts["quantity"] = result.provenance.output.quantity()
    if isinstance(result, Subgroups):
        members = result.members
        facts["members"] = pd.DataFrame({"row": members.index + 1, "group": members.array})
    return {
        name: frame_to_r(value, faithful=True) if isinstance(value, pd.DataFrame) else value
        for name, value in facts.items()
        if value is not None
    }
