"""Labels: one spelling for each level, and the model's where there is a model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from rangerpdp.cli.tables.cells import Cells
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.cli.tables.spelling import likeness, tidy_names
from rangerpdp.data.columns import Column
from rangerpdp.errors import InputError


def read_text(cells: Cells, known: Column | None) -> pd.Series:
    """Text that nobody has declared a factor. Refused if it would make a poor one."""
    if known is not None:  # the model will match these labels itself
        return _text(cells, cells.spellings)
    count = len(cells.distinct.unique())
    if len(cells) > 4 and count > 0.9 * len(cells):
        raise InputError(
            f"Column {cells.name!r} is text that differs in nearly every row, like an identifier. "
            f"Leave it out with --exclude, or keep it with --factor."
        )
    first: dict[str, str] = {}
    for code, label in enumerate(cells.distinct.to_pylist()):
        if (other := first.setdefault(likeness(label), label)) != label:
            how = "letter case" if other.casefold() == label.casefold() else "how they are typed"
            raise InputError(
                f"Some levels differ only in {how}: {cells[cells.codes == code].where()}, beside "
                f"{other!r}. Spell them alike, or pass the column to --factor to keep them apart."
            )
    return _text(cells, cells.distinct)


def read_factor(cells: Cells, reading: Reading, known: Column | None) -> pd.Series:
    """A column that the model or `--factor` says is a factor."""
    if known is not None:
        labels = model_spellings(cells.spellings.to_pylist(), reading, known)
        return _text(cells, pa.array(labels, pa.large_string()))
    labels = cells.distinct.to_pylist()
    distinct = sorted(set(labels))
    if (values := _values(distinct, reading)).notna().all():
        distinct = [distinct[k] for k in values.argsort(kind="stable")]
    return cells.series(pd.Categorical(labels, distinct)[cells.codes])


def read_categories(series: pd.Series, reading: Reading, known: Column | None) -> pd.Series:
    """A factor that the file itself holds. Its levels keep their order."""
    levels = series.cat.categories
    if len(missing := levels[levels.isin([*reading.na, *reading.na_numbers])]):
        series = series.cat.remove_categories(missing)
    if series.cat.categories.inferred_type != "string":
        return series
    labels = list(series.cat.categories)
    if known is not None:
        labels = model_spellings(labels, reading, known)
    elif len(set(tidied := tidy_names(labels))) < len(labels):
        labels = tidied
    merged = pd.Categorical(labels, list(dict.fromkeys(labels)), ordered=series.cat.ordered)
    return pd.Series(merged.take(series.cat.codes.to_numpy(), allow_fill=True), series.index)


def model_spellings(labels: list[str], reading: Reading, known: Column) -> list[str]:
    """Spell labels as the model does, where only case, spacing or number format differs."""
    same, alike = defaultdict(list), defaultdict(list)
    for level, tidied in zip(known.levels, tidy_names(list(known.levels)), strict=True):
        same[tidied].append(level)
        alike[likeness(tidied)].append(level)
    exact = set(known.levels)

    def spelled(label: str, tidied: str, value: float) -> str:
        if label in exact:
            return label
        if matches := same.get(tidied) or alike.get(likeness(tidied)):
            return matches[0] if len(matches) == 1 else label
        position = None if np.isnan(value) else known.position(value)
        return label if position is None else known.levels[position]

    tidy = tidy_names(labels)
    return list(map(spelled, labels, tidy, _values(tidy, reading)))


def _values(labels: Sequence[str], reading: Reading) -> pd.Series:
    pointed = [label.replace(reading.decimal or ".", ".") for label in labels]
    return pd.to_numeric(pd.Series(pointed, dtype=object), errors="coerce").astype(float)


def _text(cells: Cells, labels: pa.Array) -> pd.Series:
    return cells.series(labels.take(cells.codes).to_pandas().array)
