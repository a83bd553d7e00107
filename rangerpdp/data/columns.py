"""What a model's columns are, and how their values become numbers and back.

Every engine works on float64 columns with NaN for a missing value. A factor is the position
of its label in `Column.levels`, a logical 0 or 1, a date days since 1970 and a date-time
seconds since 1970.
"""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rangerpdp.data.frames import Floats, standardize
from rangerpdp.errors import InputError, Option, listing, unknown

Kind = Literal["numeric", "factor", "logical", "date", "datetime"]
LevelType = Literal["str", "int", "float", "bool"]

#: The key in a table's `attrs` for factors made from value labels: by column, each label's number.
VALUE_LABELS = "rangerpdp.value_labels"
#: The key there for the names of the columns that were Dates in R.
R_DATES = "rangerpdp.dates"
#: The key there for Stata's and SPSS's variable labels, by column. `pandas.read_spss` sets it too.
VARIABLE_LABELS = "column_names_to_labels"

_MICROSECONDS = {"date": 86_400e6, "datetime": 1e6}
_HOLDS = {
    "numeric": "numbers",
    "factor": "text or categories",
    "logical": "booleans",
    "date": "dates",
    "datetime": "date-times",
}
_CONVERT = {
    "numeric": "pandas.to_numeric",
    "factor": "its labels as text, or .astype('category') if these values are the labels",
    "logical": ".astype('boolean')",
    "date": "pandas.to_datetime",
    "datetime": "pandas.to_datetime",
}


def label_of(value: object) -> str:
    """Spell a value as R would in a factor level."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return f"{value:.15g}"
    return str(value)


@dataclass(frozen=True)
class Column:
    """One column as the model knows it."""

    name: str
    kind: Kind = "numeric"
    levels: tuple[str, ...] = ()
    ordered: bool = False
    level_type: LevelType = "str"
    timezone: str | None = None
    #: Levels that the model lists but may never have seen in training.
    doubtful: tuple[str, ...] = ()
    #: The model re-sorted the levels, so their own order has to come from the data.
    resorted: bool = False
    #: Set where the model records only "not a factor". The data then decide the kind, and
    #: timestamps take this unit ("any": the data have to say which).
    open_as: Literal["date", "datetime", "any"] | None = None
    #: Such a column may also be a factor, because the model matches its values by label.
    takes_labels: bool = False
    #: Why the model cannot take a missing value here, if it cannot.
    no_missing: str | None = None
    #: The model takes whole numbers only.
    whole: bool = False
    #: A factor that the model makes of numbers, which are therefore taken as its labels.
    from_numbers: bool = False

    @classmethod
    def infer(cls, series: pd.Series, *, keep_unused: bool = False) -> Column:
        """Describe a column from its values."""
        name, series = str(series.name), standardize(series)
        dtype = series.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            values = (series if keep_unused else series.cat.remove_unused_categories()).cat
            levels = tuple(label_of(value) for value in values.categories)
            if len(set(levels)) < len(levels):
                raise InputError(
                    f"Column {name!r} has different categories that read alike. Rename them."
                )
            types: dict[str, LevelType] = {"integer": "int", "floating": "float", "boolean": "bool"}
            level_type = types.get(values.categories.inferred_type, "str")
            return cls(name, "factor", levels, bool(dtype.ordered), level_type)
        if isinstance(dtype, pd.DatetimeTZDtype):
            return cls(name, "datetime", timezone=str(dtype.tz))
        if dtype.kind == "M":
            known = series.dropna()
            return cls(name, "date" if known.eq(known.dt.normalize()).all() else "datetime")
        return cls(name, "logical" if dtype.kind == "b" else "numeric")

    @property
    def discrete(self) -> bool:
        """Whether the column has levels instead of a range."""
        return self.kind in ("factor", "logical")

    @property
    def level_values(self) -> list[Any]:
        """The levels as the user's data spell them."""
        if self.kind == "logical":
            return [False, True]
        if self.level_type == "bool":
            return [level == "TRUE" for level in self.levels]
        parse = {"str": str, "int": int, "float": float}[self.level_type]
        return [parse(level) for level in self.levels]

    def resolve(self, series: pd.Series) -> Column:
        """Fill in from the data what the model did not record."""
        if self.resorted and isinstance(series.dtype, pd.CategoricalDtype):
            listed = [label_of(value) for value in series.cat.categories]
            order = dict.fromkeys([*listed, *self.levels])
            return replace(self, levels=tuple(level for level in order if level in self.levels))
        if self.open_as is None:
            return self
        if self.from_numbers:  # the model takes any value here as a label
            given = Column.infer(series.astype("category"))
            return replace(given, from_numbers=given.level_type != "str")
        given = Column.infer(series if self.takes_labels else as_numbers(series))
        if given.kind == "factor" and self.takes_labels:
            return given
        if given.kind == "factor":
            raise InputError(
                f"Column {self.name!r} holds text or categories, but the model stored no levels "
                "for it. If it was a factor (ranger before 0.15 does not store levels), state "
                "them in their training order on loading the model: ",
                Option("levels", {self.name: [...]}),
                ". If it was numeric, convert it with pandas.to_numeric.",
                column=self.name,
            )
        if given.kind not in _MICROSECONDS:
            return replace(self, kind=given.kind, timezone=None, open_as=None)
        # A plain date is a Date, and so are midnights if the model counts in days.
        zone, kind = self.timezone or given.timezone, self.open_as
        if kind == "any" and self.name in series.attrs.get(R_DATES, ()):
            kind = "date"
        elif kind == "any":
            kind = "datetime" if zone or series.dtype.kind == "M" else "date"
        if kind == "datetime" and zone is None:
            either = self.open_as == "any" and given.kind == "date"
            raise InputError(
                f"The model does not record whether {self.name!r} was a Date or a POSIXct, which R "
                "counts in days and in seconds. For a Date, pass it as .dt.date. For a POSIXct, "
                "state its zone"
                if either
                else f"The timestamps in {self.name!r} have no time zone, and the model records "
                "none. State the zone that they are in",
                " on loading the model: ",
                Option("timezone", "America/New_York"),
                ".",
                column=self.name,
            )
        return replace(self, kind=kind, timezone=zone if kind == "datetime" else None, open_as=None)

    def snap(self, values: Floats) -> Floats:
        """The nearest values that the model takes."""
        return np.round(values) if self.whole else values

    def _require_whole(self, values: Floats) -> None:
        if self.whole and len(broken := values[np.isfinite(values) & (values != np.round(values))]):
            raise InputError(
                f"The model takes only whole numbers for {self.name!r}, not {broken[0]:g}.",
                column=self.name,
            )

    def position(self, value: object) -> int | None:
        """Find a level by its label; a number also matches a label that spells it."""
        label = label_of(value)
        if label in self.levels:
            return self.levels.index(label)
        if isinstance(value, numbers.Real | np.bool_):
            spelled = pd.to_numeric(pd.Series(self.level_values), errors="coerce")
            if len(hits := np.flatnonzero(spelled == float(value))) == 1:
                return int(hits[0])
        elif self.level_type == "bool" and label.upper() in self.levels:
            return self.levels.index(label.upper())
        return None

    def encode(self, series: pd.Series) -> Floats:
        """Turn a column of data into numbers, refusing a type or level that the model lacks."""
        series = standardize(series if self.kind == "factor" else as_numbers(series))
        series = series.astype("category") if self.from_numbers else series
        dtype = series.dtype
        values: Floats
        if self.kind == "factor" and isinstance(dtype, pd.CategoricalDtype):
            values = self._codes(series)
        elif self.kind in _MICROSECONDS and dtype.kind == "M":
            values = self._elapsed(series)
        elif (self.kind, dtype.kind) == ("numeric", "f"):
            values = np.asarray(series, dtype=np.float64)
        elif (self.kind, dtype.kind) == ("logical", "b"):
            values = np.asarray(series.astype(np.float64))
        elif series.isna().all():
            values = np.full(len(series), np.nan)
        else:
            raise InputError(
                f"Column {self.name!r} holds {_HOLDS[Column.infer(series).kind]}, but the model "
                f"was trained on {_HOLDS[self.kind]}. Use {_CONVERT[self.kind]}.",
                column=self.name,
            )
        if self.no_missing and (missing := int(np.isnan(values).sum())):
            raise InputError(
                f"Column {self.name!r} has {missing:,} missing values, and {self.no_missing}. "
                "Fill them or drop those rows.",
                column=self.name,
            )
        self._require_whole(values)
        return values

    def encode_values(self, values: Iterable[Any]) -> Floats:
        """Turn values that a user typed, such as a grid, into numbers."""
        given = list(values)
        if self.kind == "factor":
            codes = [self.position(value) for value in given]
            if None in codes:
                bad = given[codes.index(None)]
                raise InputError(unknown(f"level of {self.name!r}:", bad, self.level_values))
            return np.array(codes, dtype=np.float64)
        try:
            if self.kind in _MICROSECONDS:
                if any(isinstance(value, numbers.Real) for value in given):
                    raise TypeError
                stamps = pd.Series([pd.Timestamp(value) for value in given])
                encoded = self._elapsed(stamps)
            else:
                encoded = np.array([float(value) for value in given])
        except (TypeError, ValueError, AttributeError):
            encoded = np.array([np.nan])
        valid = np.isin(encoded, (0, 1)) if self.kind == "logical" else np.isfinite(encoded)
        if not valid.all():
            raise InputError(
                f"Values for {self.name!r} must be {_HOLDS[self.kind]}, none of them missing or "
                f"infinite; got {listing(given)}.",
                column=self.name,
            )
        self._require_whole(encoded)
        return encoded

    def decode(self, values: Floats) -> Any:
        """Turn numbers back into an array of the column's own type."""
        if self.kind == "numeric":
            return values
        if self.kind == "factor":
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            dtype = pd.CategoricalDtype(self.level_values, ordered=self.ordered)
            return pd.Categorical.from_codes(codes, dtype=dtype)
        if self.kind == "logical":
            missing = np.isnan(values)
            return pd.arrays.BooleanArray(values == 1, missing) if missing.any() else values == 1
        stamps = pd.DatetimeIndex(np.round(values * _MICROSECONDS[self.kind]).astype("M8[us]"))
        return stamps.tz_localize("UTC").tz_convert(self.timezone) if self.timezone else stamps

    def recode(self, values: Floats, codes: Mapping[str, int]) -> Floats:
        """Turn a factor's encoded values into a model's own codes for the same labels."""
        table: Floats = np.array([*(codes[level] for level in self.levels), np.nan])
        return table[np.nan_to_num(values, nan=-1).astype(np.intp)]

    def show(self, value: float) -> str:
        """Write one encoded value for a reader."""
        if self.discrete:
            return str(self.level_values[int(value)])
        if self.kind == "numeric":
            return show_number(value)
        stamp = self.decode(np.array([value]))[0]
        return str(stamp.strftime("%Y-%m-%d" if self.kind == "date" else "%Y-%m-%d %H:%M"))

    def show_apart(self, values: Floats) -> list[str]:
        """Write several values, at full length if their short forms would coincide."""
        names = [self.show(value) for value in values]
        return names if len(set(names)) == len(names) else [str(v) for v in self.decode(values)]

    def _codes(self, series: pd.Series) -> Floats:
        categories, codes = series.cat.categories, series.cat.codes.to_numpy()
        index = {level: code for code, level in enumerate(self.levels)}
        positions = [
            index.get(value) if value in index else self.position(value) for value in categories
        ]
        recoded: Floats = np.array([*positions, None], dtype=np.float64)[codes]
        if (unseen := np.isnan(recoded) & (codes >= 0)).any():
            raise InputError(
                f"Column {self.name!r} has levels that the model never saw: "
                f"{listing(categories[np.unique(codes[unseen])].tolist())}. It knows "
                f"{listing(self.level_values)}. Recode or drop those rows, or refit with them.",
                column=self.name,
            )
        return recoded

    def _elapsed(self, series: pd.Series) -> Floats:
        if series.dt.tz is not None and self.kind == "date":
            series = series.dt.tz_localize(None)  # the day on the wall, whatever it is in UTC
        if series.dt.tz is not None and self.timezone is None:
            raise InputError(
                f"Column {self.name!r} had no time zone in training. "
                "Drop it with .dt.tz_localize(None)."
            )
        if self.timezone and series.dt.tz is None:  # clock times in the training zone
            local = series.dt.tz_localize(self.timezone, ambiguous="NaT", nonexistent="NaT")
            if local.count() < series.count():
                raise InputError(
                    f"Column {self.name!r} has clock times that are ambiguous or skipped in "
                    f"{self.timezone}. Give them their zone with .dt.tz_localize."
                )
            series = local
        if self.timezone:
            series = series.dt.tz_convert(None)
        stamps = series.to_numpy(dtype="M8[us]")
        return np.where(np.isnat(stamps), np.nan, stamps.view(np.int64) / _MICROSECONDS[self.kind])


def as_numbers(series: pd.Series) -> pd.Series:
    """A factor that was made from value labels as its numbers, for a model that took those."""
    numbers = series.attrs.get(VALUE_LABELS, {}).get(series.name)
    if numbers is None or not isinstance(series.dtype, pd.CategoricalDtype):
        return series
    return series.map(numbers).astype(np.float64)


def show_number(value: float, digits: int = 3) -> str:
    """Round to significant digits, but never within the whole part."""
    if abs(value) >= 10 ** (digits - 1) and abs(value) < 1e15:
        return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"
