"""How a result was computed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Literal

from rangerpdp.estimates.vocabulary import Vocabulary
from rangerpdp.models.outputs import Output


@dataclass(frozen=True)
class RowsUsed:
    """Which of the reference rows went into a result."""

    #: "nodes" and "stored" use no rows: they read the trees' weights, or what the fit recorded.
    choice: Literal["all", "sample", "kept", "out of bag", "nodes", "stored"]
    count: int = 0
    total: int = 0
    #: The seed of a sample.
    seed: int | None = None
    #: The column that holds the weights, or whether there are any.
    weights: str | bool = False


@dataclass(frozen=True)
class Provenance:
    """The quantity, and the means by which it was computed."""

    output: Output
    engine: str
    n_rows: int
    seed: int | None
    #: One entry, or in a comparison each that differs.
    rows: tuple[RowsUsed, ...]
    #: Remarks for the reader, as whole sentences. They are only ever shown.
    notes: tuple[str, ...] = ()
    vocabulary: Vocabulary = Vocabulary()  # noqa: RUF009 (it is frozen)

    @property
    def labels_only(self) -> bool:
        """Whether probabilities were asked for, and the model has only its labels to give."""
        output = self.output
        label = output.target.link.scales.get("label")
        return output.scale != "label" and label is not None and output.rule.unit == label.unit

    def among(self, every: Sequence[Provenance]) -> Provenance:
        """The record of a comparison of `every`, whose quantity is named as this one's."""
        trees, seeds = {p.output.n_trees for p in every}, {p.seed for p in every}
        return Provenance(
            replace(self.output, n_trees=trees.pop() if len(trees) == 1 else None),
            " and ".join(dict.fromkeys(p.engine for p in every)),
            max(p.n_rows for p in every),
            seeds.pop() if len(seeds) == 1 else None,
            tuple(dict.fromkeys(rows for p in every for rows in p.rows)),
            tuple(dict.fromkeys(note for p in every for note in p.notes)),
            reduce(or_, (p.vocabulary for p in every)),
        )
