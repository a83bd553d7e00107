"""The options of `distill`, checked against the model's features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from rangerpdp.data.rows import Rows
from rangerpdp.effects.distillation.cuts import MOST_PIECES, whole_banding
from rangerpdp.effects.distillation.joint import Key
from rangerpdp.effects.distillation.search import Wishes
from rangerpdp.errors import ArgumentError, InputError, LimitError, Option, unknown, whole_number

BANDS = 10
#: The most cells that are fitted together.
_MOST_CELLS = 10_000
_DIRECTIONS = {"increasing": 1, "decreasing": -1, "1": 1, "-1": -1}


def wishes_of(
    rows: Rows, names: list[str], bands: Any, breaks: Any, monotone: Any, min_share: float | None
) -> Wishes:
    """What may be done with the named features."""

    def by_position(option: str, given: Any, example: object) -> dict[int, Any]:
        if not isinstance(given, Mapping | None):
            problem = " names its features: "
            raise ArgumentError(Option(option), problem, Option(option, {names[0]: example}), ".")
        for name in (given or {}).keys() - set(names):
            raise InputError(unknown(f"feature in {option}:", name, names))
        return {rows.index(name): value for name, value in (given or {}).items()}

    if not isinstance(least := min_share or 0, int | float) or not 0 <= least <= 0.5:
        raise InputError(Option("min_share"), f" must be from 0 to 0.5, not {min_share!r}.")
    each = by_position("bands", bands, BANDS) if isinstance(bands, Mapping) else {}
    positions, cuts, directions = [rows.index(name) for name in names], {}, {}
    most = {j: whole_number("bands", each.get(j, BANDS if each else bands), 2) for j in positions}
    if max(most.values()) > MOST_PIECES:
        raise LimitError(Option("bands"), f" can be at most {MOST_PIECES}.")
    for j, given in by_position("breaks", breaks, [...]).items():
        column = rows.schema[j]
        if column.discrete:
            raise InputError(
                Option("breaks"), f" is for numbers and dates, and {column.name!r} has levels."
            )
        listed = given if np.iterable(given) and not isinstance(given, str) else [given]
        cuts[j] = np.unique(column.encode_values(listed))
    for j, given in by_position("monotone", monotone, "increasing").items():
        column = rows.schema[j]
        if str(given) not in _DIRECTIONS:
            raise InputError(
                unknown(f"direction of {column.name!r}:", given, list(_DIRECTIONS)[:2])
            )
        if column.kind == "factor" and not column.ordered:
            problem = f" needs an order, and the levels of {column.name!r} have none."
            raise InputError(Option("monotone"), problem)
        directions[j] = _DIRECTIONS[str(given)]
    whole = {
        j: whole_banding(rows.schema[j], rows.columns[j], cuts.get(j, np.empty(0)))
        for j in positions
    }
    return Wishes(whole, most, frozenset(cuts), directions, least)


def pairs_of(rows: Rows, wishes: Wishes, pairs: Any) -> int | list[Key]:
    """How many pairs to seek, or those that the user has named."""
    keys: int | list[Key]
    if not np.iterable(pairs):
        keys = count = whole_number("pairs", pairs, least=0)
    elif all(
        np.iterable(pair) and not isinstance(pair, str) and len({*pair}) == 2 for pair in pairs
    ):
        keys = list(dict.fromkeys(tuple(map(rows.index, pair)) for pair in pairs))
        count = len(keys)
        for j in {j for key in keys for j in key}:
            if j in wishes.directions or j not in wishes.whole:
                why = "has to be monotone" if j in wishes.whole else "is not among the features"
                raise InputError(Option("pairs"), f" names {rows.schema[j].name!r}, which {why}.")
    else:
        example = Option("pairs", [["age", "region"]])
        raise ArgumentError(Option("pairs"), " takes a number, or pairs of names: ", example, ".")
    widest = max(max(wishes.most[j], len(b.cuts) + 1) for j, b in wishes.whole.items())
    if count * widest**2 > _MOST_CELLS:
        problem = f"These pairs could have more than {_MOST_CELLS:,} cells. Lower "
        raise LimitError(problem, Option("pairs"), " or ", Option("bands"), ".")
    return keys
