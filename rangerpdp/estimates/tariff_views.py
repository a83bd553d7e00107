"""A tariff in words, as mean curves for its figures, and as a part of a record."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.estimates.banding import MISSING, Banding
from rangerpdp.estimates.means import Centring, Means
from rangerpdp.estimates.metadata import (
    column_from_plain,
    column_to_plain,
    provenance_from_plain,
    provenance_to_plain,
)
from rangerpdp.estimates.parts import Part
from rangerpdp.estimates.table import RESERVED, Feature, free_name, grid_column
from rangerpdp.estimates.tariff import Table, Tariff

_ARRAYS = ("values", "shares", "observed", "modelled", "tally")


def title(tariff: Tariff) -> str:
    return f"Tables of {tariff.provenance.output.quantity()}"


def label(tariff: Tariff) -> str:
    """What a table's estimates are."""
    quantity = tariff.provenance.output.quantity()
    said = {"identity": "Term added to", "log": "Factor on", "logit": "Factor on the odds of"}
    return f"{said[tariff.link]} {quantity}"


def rule(tariff: Tariff) -> str:
    """How the tables give a prediction."""
    base = f"the base, {tariff.shown(tariff.intercept):.6g},"
    if tariff.link == "identity":
        return f"To {base} add each table's estimate."
    odds = " That gives the odds; the probability is odds / (1 + odds)." * (tariff.link == "logit")
    return f"Multiply {base} by each table's estimate.{odds}"


def kept(tariff: Tariff) -> str:
    """How much of the model the tables keep."""
    what = "variance" if tariff.link == "identity" else "deviance"
    return (
        f"On rows that did not choose the bands, the tables keep {tariff.explained[-1]:.1%} of "
        f"the {what} of the model's predictions, and unbanded curves {tariff.explained[0]:.1%}."
    )


def as_means(tariff: Tariff, table: Table) -> Means:
    """A table as a curve: steps along a number, and otherwise a value for each level or cell."""
    provenance = replace(tariff.provenance, notes=(*tariff.provenance.notes, kept(tariff)))
    centring, estimates = (
        Centring("base", ratio=tariff.link != "identity"),
        tariff.shown(table.values),
    )
    if table.bandings[1:]:
        note = "The pair's table applies on top of those of its two features."
        provenance = replace(provenance, notes=(*provenance.notes, note))
        cells = np.unravel_index(np.flatnonzero(table.shares), [len(b) for b in table.bandings])
        features = tuple(
            _levels(banding, _unbroken(banding), at.astype(float), table.shares[table.shares > 0])
            for banding, at in zip(table.bandings, cells, strict=True)
        )
        return Means("tables", provenance, features, estimates[None, :, None], centring=centring)
    (banding,), (places, weights) = table.bandings, table.tally
    column, bands = banding.column, banding.lines()[0]
    if column.discrete:
        names = [MISSING if np.isnan(place) else column.show(place) for place in places]
        feature = _levels(banding, names, np.arange(float(len(places))), weights)
        drawn, marked = bands, feature.axis.values
    else:
        grid = np.unique(np.r_[places[:1], banding.cuts, places[-1:]])
        axis = Axis(0, column, grid, step="right")
        feature, drawn = (
            Feature(free_name(column.name, RESERVED), axis, places, weights),
            banding.codes(grid),
        )
        within = banding.codes(places)
        totals, sizes = (
            np.bincount(within, a, banding.n_known) for a in (places * weights, weights)
        )
        marked = np.divide(totals, sizes, out=np.full(len(sizes), np.nan), where=sizes > 0)
        if banding.has_missing:
            note = f"Where {column.name} is missing: {estimates[-1]:.3g}."
            provenance = replace(provenance, notes=(*provenance.notes, note))
    feature = replace(feature, counted=not provenance.rows[0].weights)
    means = Means(
        "tables", provenance, (feature,), estimates[drawn][None, :, None], centring=centring
    )
    return replace(means, observed=_beside(tariff, table, feature, marked))


def _unbroken(banding: Banding) -> list[str]:
    """The bands' labels, of which no sign is parted from its number at the end of a line."""
    return [re.sub("([<≥]) ", "\\1\N{NO-BREAK SPACE}", text) for text in banding.labels()]


def _levels(banding: Banding, names: list[str], places: Floats, weights: Floats) -> Feature:
    column = Column(banding.column.name, "factor", tuple(pd.Index(names).astype(str)))
    axis = Axis(0, column, np.arange(float(len(names))))
    return Feature(free_name(column.name, RESERVED), axis, places, weights)


def _beside(tariff: Tariff, table: Table, feature: Feature, places: Floats) -> pd.DataFrame:
    """Each band's observed and modelled mean, against its own in the base band."""

    banding = table.bandings[0]
    in_base = banding.lines()[0] == table.base
    weights = (table.tally[1] if banding.column.discrete else table.shares)[in_base]

    def against_base(means: Floats) -> Floats:
        known = ~np.isnan(means[in_base])
        base = np.average(means[in_base][known], weights=weights[known]) if known.any() else np.nan
        if tariff.link == "identity":
            return np.asarray(means - base)[: len(places)]
        with np.errstate(all="ignore"):
            ratios = means / base * ((1 - base) / (1 - means) if tariff.link == "logit" else 1)
        return np.where(np.isfinite(ratios), ratios, np.nan)[: len(places)]

    columns = {"estimate": against_base(table.observed), "modelled": against_base(table.modelled)}
    beside = pd.DataFrame({feature.key: grid_column(feature.axis, places), **columns})
    return beside.dropna(subset=feature.key)


def part_of(tariff: Tariff) -> Part:
    """All of a tariff, with its table for those who read the record."""
    tables = [
        {
            "bandings": [
                column_to_plain(b.column)
                | {"cuts": b.cuts, "groups": b.groups, "missing": b.has_missing}
                for b in table.bandings
            ],
            "base": table.base,
            **{name: getattr(table, name) for name in _ARRAYS},
        }
        for table in tariff.tables
    ]
    about: dict[str, Any] = {
        "link": tariff.link,
        "intercept": tariff.intercept,
        "explained": tariff.explained,
    }
    about |= {"provenance": provenance_to_plain(tariff.provenance), "tables": tables}
    return Part(about, {"estimates": tariff.table})


def tariff_of(part: Part) -> Tariff:
    """The inverse of `part_of`."""

    def table_of(plain: dict[str, Any]) -> Table:
        bandings = tuple(
            Banding(
                column_from_plain(b),
                np.array(b["cuts"], float),
                np.array(b["groups"], np.intp),
                b["missing"],
            )
            for b in plain["bandings"]
        )
        arrays: Any = {n: np.array(plain[n], float) for n in _ARRAYS}
        return Table(bandings, base=plain["base"], **arrays)

    about = part.about
    provenance, tables = provenance_from_plain(about["provenance"]), map(table_of, about["tables"])
    return Tariff(
        provenance, about["link"], about["intercept"], tuple(tables), tuple(about["explained"])
    )
