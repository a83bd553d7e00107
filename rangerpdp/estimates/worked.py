"""ICE curves as the worked table of a lecture."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.estimates.curves import RowCurves


def worked_table(curves: RowCurves, *, own: bool) -> pd.DataFrame:
    """Rows by grid values, with the mean below the rows of each group."""
    feature, labels, groups = curves.feature, curves.provenance.output.labels, curves.groups
    column, means = feature.axis.column, curves.mean().estimate
    heads: pd.Index[Any] = pd.Index(list(column.decode(feature.axis.values)), name=feature.name)
    if len(labels) > 1:
        heads = pd.MultiIndex.from_product([list(labels), heads], names=["output", feature.name])
    values = np.concatenate([curves.values, means]).transpose(0, 2, 1)
    table = pd.DataFrame(values.reshape(len(values), -1), columns=heads)
    if own:
        facts = {"own value": column.decode(feature.values), "weight": curves.weights}
        for place, (name, fact) in enumerate(facts.items()):
            if fact is not None:
                table.insert(place, (name, "") if len(labels) > 1 else name, pd.Series(fact))
    rows = pd.Index([*curves.positions.tolist(), *["mean"] * len(means)], name="row")
    if groups is None:
        return table.set_axis(rows)
    codes = np.r_[groups.codes, np.arange(len(groups))]
    table.index = pd.MultiIndex.from_arrays([groups.column(codes), rows], names=["group", "row"])
    return table.iloc[np.argsort(codes, kind="stable")]
