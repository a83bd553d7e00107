"""Stata and SPSS files, whose columns are codes with labels and dates are counts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.cli.tables.levels import model_spellings
from rangerpdp.cli.tables.settings import Reading
from rangerpdp.data.columns import Column, label_of
from rangerpdp.errors import InputError, listing, warn

#: The display formats of dates, with their origin and their unit in microseconds. pyreadstat
#: itself knows only a few spellings of each, and leaves the others as plain numbers.
_CLOCKS = (
    (r"%-?t?d", "1960-01-01", 86_400e6),
    (r"%-?t[cC]", "1960-01-01", 1e3),
    (r"[AEJS]?DATE|YMDHMS|QYR|MOYR|WKYR", "1582-10-14", 1e6),
)


@dataclass(frozen=True)
class Labelled:
    """A column of codes, and what some of them stand for."""

    name: str
    codes: pd.Series
    labels: Mapping[Any, str]


def read_labelled(
    path: Path, reading: Reading
) -> tuple[list[Labelled | pd.Series], dict[str, str]]:
    """The file's columns and their variable labels. Codes that it declares missing are missing."""
    import pyreadstat

    is_stata = path.suffix.lower() == ".dta"
    read = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    try:
        table, about = read(str(path), encoding=reading.encoding, disable_datetime_conversion=True)
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {path.name} as {'a Stata' if is_stata else 'an SPSS'} file ({error}). "
            "If its text is at fault, name the --encoding."
        ) from error
    table.index += 1
    columns: list[Labelled | pd.Series] = []
    for name, series in table.items():
        shown = about.original_variable_types[name] or ""
        if clock := next((clock for form, *clock in _CLOCKS if re.match(form, shown)), None):
            columns.append(_dates(series, *clock))
        elif labels := about.variable_value_labels.get(name):
            columns.append(Labelled(name, series.infer_objects(), labels))
        else:
            columns.append(series.infer_objects())
    return columns, about.column_names_to_labels


def _dates(counts: pd.Series, origin: Any, unit: Any) -> pd.Series:
    elapsed = np.round(counts.to_numpy(dtype=float, na_value=np.nan) * unit).astype("m8[us]")
    return pd.Series(np.datetime64(origin, "us") + elapsed, counts.index, name=counts.name)


def apply_labels(column: Labelled, reading: Reading, known: Column | None) -> pd.Series:
    """A factor in the order of the codes; or the codes, if they are measurements."""
    named = [code for code, label in column.labels.items() if label in reading.na]
    codes = column.codes.mask(column.codes.isin(["", *named, *reading.na, *reading.na_numbers]))
    positions, present = pd.factorize(codes, sort=True)
    labelled = {code: column.labels[code] for code in present if column.labels.get(code)}
    labels = [labelled.get(code, label_of(code)) for code in present]
    if known is not None and known.kind == "factor":
        # The model may have been fitted on factor(codes).
        lacking = not set(model_spellings(labels, reading, known)) <= set(known.levels)
        if lacking and all(known.position(code) is not None for code in present):
            return codes
    elif not labelled:
        return codes
    elif known is not None and not known.takes_labels:
        if known.open_as and len(labelled) == len(present):
            warn(
                f"Column {column.name!r} is read as its codes, since the model stored no levels "
                "for it. If it was a factor in training, state them with --levels."
            )
        return codes
    elif len(labelled) < len(present) and _may_be_measured(column.name, present, reading):
        shown = listing(f"{label_of(code)} = {label}" for code, label in labelled.items())
        warn(
            f"Column {column.name!r} is read as numbers, since only some of its values have "
            f"labels: {shown}. Pass a label to --na if it means missing, or the column to "
            "--factor if it holds categories."
        )
        return codes
    factor = pd.Categorical(labels, list(dict.fromkeys(labels)))
    return pd.Series(factor.take(positions, allow_fill=True), codes.index)


def _may_be_measured(name: str, codes: pd.Index, reading: Reading) -> bool:
    return codes.inferred_type != "string" and name not in reading.factors
