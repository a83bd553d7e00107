"""What every result has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.models.outputs import Output
from rangerpdp.plots.content import Split


@dataclass(frozen=True)
class Provenance:
    """How a result was computed."""

    output: Output
    engine: str
    n_rows: int
    seed: int | None
    #: The rows that were used, in words: "all 506 rows", "a sample of 100 of 506 rows".
    rows: str
    #: Whole sentences for the caption.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class Result(ABC):
    """A table of estimates.

    Attributes
    ----------
    data : DataFrame
        The estimates, in long form.
    scale, engine : str
    n_trees : int or None
    n_rows : int
        The number of rows averaged.
    seed : int or None
        None where no seed was given and nothing was random.
    """

    data: pd.DataFrame
    provenance: Provenance

    @property
    def scale(self) -> str:
        return self.provenance.output.scale

    @property
    def engine(self) -> str:
        return self.provenance.engine

    @property
    def n_trees(self) -> int | None:
        return self.provenance.output.n_trees

    @property
    def n_rows(self) -> int:
        return self.provenance.n_rows

    @property
    def seed(self) -> int | None:
        return self.provenance.seed

    @property
    @abstractmethod
    def title(self) -> str:
        """What the result is, in a few words."""

    @abstractmethod
    def plot(self) -> Any:
        """Draw the result."""

    def to_r(self) -> Any:
        """The table as an R `data.frame` (an rpy2 object), with categories as factors."""
        return table_to_r(self.data)

    def summary(self) -> str:
        """Two lines: what the result is, and how it was computed."""
        facts = [self.provenance.rows, f"scale {self.scale}", f"engine {self.engine}"]
        facts += [f"{self.n_trees:,} trees"] if self.n_trees else []
        seeded = self.seed is not None and f"(seed {self.seed})" not in self.provenance.rows
        facts += [f"seed {self.seed}"] if seeded else []
        return f"{self.title}\n{', '.join(facts)}"

    def __repr__(self) -> str:
        notes = "".join(f"{note}\n" for note in self.provenance.notes if note)
        return f"{self.summary()}\n{notes}{self.data.to_string(max_rows=6, index=False)}"

    def __add__(self, addition: Any) -> Any:
        """A notebook shows a result as its plot, so adding to it adds to that plot."""
        return self.plot() + addition

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        return self.plot()._repr_mimebundle_(include, exclude)


def table_to_r(table: pd.DataFrame) -> Any:
    """A table as an rpy2 data frame."""
    from rangerpdp.bridge.dataframes import frame_to_r
    from rangerpdp.bridge.session import expose

    return expose(frame_to_r(table, faithful=True))


def split_on(table: pd.DataFrame, key: str, title: str, *, ordered: bool = False) -> list[Split]:
    """A split on a column of the table, or none if the table lacks that column."""
    if key not in table:
        return []
    column = table[key]
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.remove_unused_categories().cat.categories
        return [
            Split(key, title, {level: str(level) for level in levels}, bool(column.cat.ordered))
        ]
    values = column.unique()
    labels = {value: show_number(value, 4) for value in values}
    if len(set(labels.values())) < len(labels):
        labels = {value: f"{value:.15g}" for value in values}
    return [Split(key, title, labels, ordered)]


def output_split(table: pd.DataFrame, output: Output) -> list[Split]:
    """The split by class, time or quantile, if there are several."""
    title = "quantile" if output.kind == "quantile" else output.target.name
    return split_on(table, "output", title, ordered=True) if len(output.labels) > 1 else []
