"""One model's estimates as tidy tables and plain metadata: a part of a record, and back.

The arrays are filled from the table `estimates` by its key columns. So a part from which lines
have been dropped gives the groups, labels, rows and grid values that are left.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column, label_of
from rangerpdp.data.frames import Floats, Ints
from rangerpdp.data.grids import shape_of
from rangerpdp.errors import InputError
from rangerpdp.estimates.bands import Interval, Refits
from rangerpdp.estimates.contrast import centring_at
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import Centring, Means
from rangerpdp.estimates.metadata import (
    Plain,
    axis_from_plain,
    axis_to_plain,
    fields,
    picked,
    provenance_from_plain,
    provenance_to_plain,
)
from rangerpdp.estimates.provenance import Provenance, RowsUsed
from rangerpdp.estimates.scores import Measure, Scores
from rangerpdp.estimates.table import Feature, Groups, grid_column, output_column

_MEASURE = ("name", "scaling", "recorded", "loss", "repeats", "own_rows")
_REFITS = ("level", "n_repaired", "simultaneous", "few_trees", "cluster")
_INTERVAL = ("level", "simultaneous", "cluster")


@dataclass(frozen=True, eq=False)
class Part:
    """What JSON can hold, and tables by name."""

    about: Plain
    tables: Mapping[str, pd.DataFrame]


def part_of(estimates: Means | RowCurves | Scores) -> Part:
    """The estimates as a part. Of the reference rows it has only the features that are shown."""
    about = {"provenance": provenance_to_plain(estimates.provenance)}
    if isinstance(estimates, Scores):
        own = {"measure": picked(estimates.measure, _MEASURE), "columns": list(estimates.values)}
        own |= picked(estimates, ("apart", "averaged"))
        return Part(about | own, {"estimates": estimates.table})
    features, groups = estimates.features, estimates.groups
    about |= _about_curves(estimates)
    rows: dict[str, Any] = {f"feature{k + 1}": f.values for k, f in enumerate(features)}
    rows |= {"weight": estimates.weights, "group": groups.codes if groups else None}
    tables: dict[str, pd.DataFrame | None] = {"estimates": estimates.table}
    if isinstance(estimates, RowCurves):
        rows["row"] = estimates.positions
        if estimates.divisors is not None:
            rows |= {f"divisor{k + 1}": v for k, v in enumerate(estimates.divisors[:, 0].T)}
    else:
        about |= picked(estimates, ("method",))
        tables |= {"observed": estimates.observed, "refits": estimates.refit_table("row")}
        if isinstance(estimates.band, Refits):
            about["refits"] = picked(estimates.band, _REFITS)
        if isinstance(estimates.band, Interval):
            about["interval"] = picked(estimates.band, _INTERVAL)
    kept = {name: _dates_as_numbers(t, features) for name, t in tables.items() if t is not None}
    if isinstance(estimates, Means) and estimates.tests is not None:
        kept["tests"] = estimates.tests
    columns = {name: column for name, column in rows.items() if column is not None}
    return Part(about, kept | {"rows": pd.DataFrame(columns)})


def _about_curves(estimates: Means | RowCurves) -> Plain:
    about: Plain = {
        "features": [{"key": f.key, **axis_to_plain(f.axis)} for f in estimates.features],
        "slopes": estimates.slopes,
        "lines": len(estimates.table),
    }
    if groups := estimates.groups:
        labels = {"labels": groups.labels.categories.tolist(), "ordered": groups.labels.ordered}
        about["groups"] = picked(groups, ("name", "rules")) | labels
    if centring := estimates.centring:
        columns = {feature.name: feature.axis.column for feature in estimates.features}
        at = {name: _point(columns[name], value) for name, value in centring.value or ()}
        about["centring"] = picked(centring, ("on", "ratio")) | {"at": at}
    return about


def _point(column: Column, value: Any) -> float:
    """A centring's value, encoded. It has a level as R spells it."""
    if column.discrete:
        return list(map(label_of, column.level_values)).index(value)
    return float(column.encode_values([value])[0])


def _dates_as_numbers(table: pd.DataFrame, features: tuple[Feature, ...]) -> pd.DataFrame:
    """Days or seconds since 1970, which no language takes for another time zone's."""
    dated = [f for f in features if f.axis.column.kind in ("date", "datetime")]
    return table.assign(**{f.key: f.places_in(table) for f in dated}) if dated else table


def estimates_of(part: Part) -> Means | RowCurves | Scores:
    """The inverse of `part_of`."""
    provenance = provenance_from_plain(part.about["provenance"])
    if "measure" in part.about:
        return _scores(part, provenance)
    keys = _Keys(part, provenance)
    return _means(part, keys) if "method" in part.about else _row_curves(part, keys)


class _Labels:
    """The classes, times or quantiles that a table has."""

    def __init__(self, table: pd.DataFrame, provenance: Provenance) -> None:
        self._all = provenance.output.labels
        self.used = np.unique(self.positions(table)) if "output" in table else None
        if self.used is not None:
            output = replace(provenance.output, labels=tuple(self._all[k] for k in self.used))
            provenance = replace(provenance, output=output)
        self.provenance = provenance

    def positions(self, table: pd.DataFrame) -> Ints:
        """Each line's label, among those that the result was computed for."""
        if isinstance(table["output"].dtype, pd.CategoricalDtype):
            return np.asarray(table["output"].cat.codes, dtype=np.intp)
        return _among(self._all, table["output"].astype(float))

    def places(self, table: pd.DataFrame) -> Ints:
        """Each line's label among those that are used, or -1."""
        if self.used is None:
            return np.zeros(len(table), dtype=np.intp)
        return _among(self.used, self.positions(table))


class _Keys:
    """The groups, grids and labels that are left in a part, and where a table's lines lie."""

    def __init__(self, part: Part, provenance: Provenance) -> None:
        about, table, rows = part.about, part.tables["estimates"], part.tables["rows"]
        self.labels, self.groups, self._groups = _Labels(table, provenance), None, None
        self.whole = len(table) == about["lines"]
        if "row" in rows and not self.whole:
            rows = rows[rows["row"].isin(table["row"])]
        if given := about.get("groups"):
            used = self._groups = np.unique(table["group"].cat.codes)
            rows = rows[rows["group"].isin(used)]
            labels = pd.CategoricalDtype([given["labels"][k] for k in used], given["ordered"])
            rules = tuple(given["rules"][k] for k in used) if given["rules"] else ()
            self.groups = Groups(given["name"], labels, _among(used, rows["group"]), rules)
        self.rows = rows
        self.weights = rows["weight"].to_numpy(float) if "weight" in rows else None
        features = []
        for k, plain in enumerate(about["features"]):
            axis, values = axis_from_plain(plain), rows[f"feature{k + 1}"].to_numpy(float)
            feature = Feature(plain["key"], axis, values, self.weights)
            if not self.whole:
                grid = axis.values[np.isin(axis.values, _encoded(feature, table))]
                trimmed = axis.trimmed and len(grid) == len(axis)
                feature = replace(feature, axis=replace(axis, values=grid, trimmed=trimmed))
            features.append(feature)
        self.features = tuple(features)
        self.centring = _centring(about.get("centring"), self.features)

    def group_places(self, table: pd.DataFrame) -> Ints:
        if self._groups is None:
            return np.zeros(len(table), dtype=np.intp)
        return _among(self._groups, table["group"].cat.codes)

    def array(self, table: pd.DataFrame, column: str, *blocks: tuple[Ints, int]) -> Floats:
        """A column as blocks by cells by labels. `blocks` give each line's place, and a count."""
        sizes = shape_of([feature.axis for feature in self.features])
        grids = [_among(f.axis.values, _encoded(f, table)) for f in self.features]
        places = np.array([*(place for place, _ in blocks), *grids, self.labels.places(table)])
        counts, known = [count for _, count in blocks], (places >= 0).all(axis=0)
        n_labels = len(self.labels.provenance.output.labels)
        array = np.full((*counts, *sizes, n_labels), np.nan)
        array[tuple(places[:, known])] = table[column].to_numpy(float)[known]
        return array.reshape(*counts, -1, n_labels)


def _among(values: Any, sought: Any) -> Ints:
    """The position of each of `sought` in `values`, or -1."""
    return np.asarray(pd.Index(values).get_indexer(pd.Index(sought)))


def _encoded(feature: Feature, table: pd.DataFrame) -> Floats:
    values = table[feature.key]
    return feature.axis.column.encode(values) if feature.discrete else values.to_numpy(float)


def _centring(plain: Plain | None, features: tuple[Feature, ...]) -> Centring | None:
    if plain is None or plain["on"] != "value":
        return None if plain is None else Centring(plain["on"])
    columns = {feature.name: feature.axis.column for feature in features}
    return centring_at(
        [(columns[name], float(at)) for name, at in plain["at"].items()], plain["ratio"]
    )


def _means(part: Part, keys: _Keys) -> Means:
    table, n_groups = part.tables["estimates"], len(keys.groups or [0])

    def array(column: str) -> Floats:
        return keys.array(table, column, (keys.group_places(table), n_groups))

    band: Refits | Interval | None = None
    if (refits := part.tables.get("refits")) is not None:
        number = refits["row"].to_numpy(np.intp)
        blocks = (number, number.max() + 1), (keys.group_places(refits), n_groups)
        curves, ends = keys.array(refits, "estimate", *blocks), [array("lower"), array("upper")]
        band = Refits(curves, **part.about["refits"], ends=np.array(ends))
    elif interval := part.about.get("interval"):
        band = Interval(**interval, ends=np.array([array("lower"), array("upper")]))
    estimate = array("estimate")
    return Means(
        part.about["method"],
        keys.labels.provenance,
        keys.features,
        estimate,
        weights=keys.weights,
        groups=keys.groups,
        centring=keys.centring,
        slopes=part.about["slopes"],
        band=band,
        support=np.fmax.reduce(array("support"), axis=-1) if "support" in table else None,
        observed=_observed(part.tables.get("observed"), keys),
        has_gaps=(not keys.whole or "interval" in part.about) and bool(np.isnan(estimate).any()),
        uncorrected=array("uncorrected") if "uncorrected" in table else None,
        mean_curve=array("mean_curve") if "is_own" in table else None,
        is_own=(array("is_own") == 1).any(axis=-1) if "is_own" in table else None,
        tests=_tests(part.tables.get("tests"), keys),
    )


def _tests(table: pd.DataFrame | None, keys: _Keys) -> pd.DataFrame | None:
    if table is None or "output" not in table:
        return table
    kept = table[keys.labels.places(table) >= 0].reset_index(drop=True)
    return kept.assign(output=output_column(keys.labels.provenance.output))


def _observed(table: pd.DataFrame | None, keys: _Keys) -> pd.DataFrame | None:
    """The observed values that belong to what is left, with their keys in Python's types."""
    if table is None:
        return None
    (feature,), output = keys.features, keys.labels.provenance.output
    at, grid = _encoded(feature, table), feature.axis.values
    label, group = keys.labels.places(table), keys.group_places(table)
    on_grid = np.isin(at, grid) if feature.discrete else (at >= grid.min()) & (at <= grid.max())
    kept = (label >= 0) & (group >= 0) & (on_grid | keys.whole)
    columns = {feature.key: grid_column(feature.axis, at[kept])}
    columns |= {"output": output_column(output).take(label[kept])} if "output" in table else {}
    columns |= {"group": keys.groups.column(group[kept])} if keys.groups else {}
    return table[kept].reset_index(drop=True).assign(**columns) if kept.any() else None


def _row_curves(part: Part, keys: _Keys) -> RowCurves:
    table, rows, provenance = part.tables["estimates"], keys.rows, keys.labels.provenance
    values = keys.array(table, "estimate", (_among(rows["row"], table["row"]), len(rows)))
    if values.size > len(table):
        raise InputError(
            "Some of these ICE curves have lost points that others keep, so they have no mean. "
            "Keep or drop whole rows, groups, classes or grid values."
        )
    if len(rows) < provenance.n_rows:
        used = RowsUsed("kept", len(rows), provenance.n_rows, weights=provenance.rows[0].weights)
        provenance = replace(provenance, n_rows=len(rows), rows=(used,))
    divisors = rows.filter(like="divisor").to_numpy(float)[:, None]
    if divisors.size and keys.labels.used is not None:
        divisors = divisors[..., keys.labels.used]
    return RowCurves(
        provenance,
        keys.features[0],
        values,
        pd.DataFrame(),
        rows["row"].to_numpy(np.intp),
        keys.weights,
        keys.groups,
        keys.centring,
        part.about["slopes"],
        divisors if divisors.size else None,
    )


def _scores(part: Part, provenance: Provenance) -> Scores:
    table = part.tables["estimates"]
    labels, names = _Labels(table, provenance), table.filter(["feature", "feature2"])
    key = names.groupby(list(names), sort=False, dropna=False, observed=True).ngroup().to_numpy()
    label, values = labels.places(table), {}
    for column in part.about["columns"]:
        values[column] = np.full((key.max() + 1, label.max() + 1), np.nan)
        values[column][key, label] = table[column]
    return Scores(
        Measure(**fields(part.about["measure"], _MEASURE)),
        labels.provenance,
        names.drop_duplicates(ignore_index=True),
        values,
        **fields(part.about, ("apart", "averaged")),
        has_gaps=values["estimate"].size > len(table),
    )
