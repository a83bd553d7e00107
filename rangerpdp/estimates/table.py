"""Arrays over a grid as tidy tables."""

from __future__ import annotations

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.data.rows import Rows
from rangerpdp.estimates.provenance import Provenance
from rangerpdp.models.outputs import Output

#: The columns that hold a result's numbers, and with them those that tell its curves apart.
VALUES = ("estimate", "lower", "upper", "uncorrected", "mean_curve", "is_own", "support")
RESERVED = ("output", "group", "model", "row", *VALUES, "modelled")


@dataclass(frozen=True)
class Feature:
    """A feature of a result: its column in the table, its grid, and where the data lie."""

    key: str
    axis: Axis
    #: The feature's encoded value in each reference row.
    values: Floats
    #: Each of those rows' weight, such as its exposure. None where all count alike.
    weights: Floats | None = None
    #: The values are a tally: each one's weight is the number of rows that it stands for.
    counted: bool = False
    #: In a comparison, where each further set of rows starts among the values. Sets may overlap.
    starts: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return self.axis.column.name

    @property
    def discrete(self) -> bool:
        return self.axis.column.discrete

    def places_in(self, table: pd.DataFrame) -> Floats:
        """The feature's column of a table, encoded. Its numbers need not be the model's own."""
        column, values = self.axis.column, table[self.key]
        return values.to_numpy(np.float64) if column.kind == "numeric" else column.encode(values)


@dataclass(frozen=True)
class Groups:
    """The reference rows, divided by a column."""

    name: str
    labels: pd.CategoricalDtype
    #: Each row's position among the labels.
    codes: Ints
    #: Where the groups were found and not given, the condition that defines each.
    rules: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels.categories)

    def column(self, codes: Ints | None = None) -> pd.Categorical:
        """The labels for `codes`; by default each label once."""
        codes = np.arange(len(self)) if codes is None else codes
        return pd.Categorical.from_codes(codes, dtype=self.labels)


def features_of(
    axes: Sequence[Axis], rows: Rows, weights: Floats | None = None
) -> tuple[Feature, ...]:
    """Give each axis its column name in the table: its own, unless the table needs that."""
    names = [axis.column.name for axis in axes]
    features = []
    for axis, name in zip(axes, names, strict=True):
        key = name
        while key in RESERVED or (key != name and key in names):
            key += "_"
        features.append(Feature(key, axis, rows.columns[axis.index].copy(), weights))
    return tuple(features)


def grid_column(axis: Axis, values: Floats | None = None) -> Any:
    """Encoded values, by default the grid's, as a column whose categories are the grid's."""
    decoded = axis.column.decode(axis.values if values is None else values)
    if axis.column.kind != "factor":
        return decoded
    return decoded.set_categories(decoded.categories[axis.values.astype(np.intp)])


def output_column(output: Output) -> Any:
    """Each class, time or quantile once."""
    labels = list(output.labels)
    return pd.Categorical(labels, labels) if output.kind == "class" else np.array(labels)


def tidy(
    features: Sequence[Feature], output: Output, blocks: dict[str, Any], **values: Floats
) -> pd.DataFrame:
    """A long table from arrays of blocks by cells by labels.

    `blocks` holds the columns that describe each block, such as its group or row.
    """
    n_blocks, _, n_labels = next(iter(values.values())).shape
    sizes = [n_blocks, n_labels, *(len(feature.axis) for feature in features)]

    def expand(column: Any, dimension: int) -> Any:
        inner, outer = math.prod(sizes[dimension + 1 :]), math.prod(sizes[:dimension])
        source = column if isinstance(column, np.ndarray) else np.arange(len(column))
        spread = np.broadcast_to(source[:, None], (outer, len(source), inner)).flatten()
        return spread if source is column else column.take(spread)

    columns = {f.key: expand(grid_column(f.axis), 2 + k) for k, f in enumerate(features)}
    if output.kind != "value":
        columns["output"] = expand(output_column(output), 1)
    columns |= {key: expand(column, 0) for key, column in blocks.items()}
    columns |= {key: array.transpose(0, 2, 1).flatten() for key, array in values.items()}
    return pd.DataFrame(columns, copy=False)


def free_name(name: str, taken: Container[str]) -> str:
    """A name for a column that only some tables have, and that gives way to a feature's."""
    while name in taken:
        name += "_"
    return name


def with_quantity(table: pd.DataFrame, provenance: Provenance) -> pd.DataFrame:
    """Say in the table itself where shares of labels stand in for probabilities."""
    if not provenance.labels_only:
        return table
    said = pd.Index([provenance.output.rule.unit])
    column = pd.Categorical.from_codes(np.zeros(len(table), dtype=np.int8), said)
    return table.assign(**{free_name("quantity", table.columns): column})


def stack(tables: Mapping[str, pd.DataFrame], leading: Sequence[str]) -> pd.DataFrame:
    """One table, with each part's name in `model`, and the `leading` columns first."""
    stacked = pd.concat([t.assign(model=name) for name, t in tables.items()], ignore_index=True)
    stacked["model"] = pd.Categorical(stacked["model"], list(tables))
    if "group" in stacked and stacked["group"].dtype != "category":
        stacked["group"] = pd.Categorical(stacked["group"], stacked["group"].unique())
    order = dict.fromkeys([*leading, *RESERVED, *stacked.columns])
    return stacked[[name for name in order if name in stacked]]
