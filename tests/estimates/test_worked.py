import numpy as np
import pandas as pd
from helpers import close

import rangerpdp as rp

DATA = pd.DataFrame({"x": [1.0, 2, 2], "z": [1.0, 2, 6], "g": ["v", "u", "v"]})
MODEL = rp.from_function(lambda d: d.x * d.z, DATA)


def test_the_last_line_is_the_weighted_mean():
    table = rp.ice(MODEL, "x", weights=[2, 1, 1]).table(own=True)
    assert list(table.index) == [0, 1, 2, "mean"]
    assert list(table.columns) == ["own value", "weight", 1, 2]
    close(np.ravel(table[[1, 2]]), [1, 2, 2, 4, 6, 12, 2.5, 5])
    close(table["own value"], [1, 2, 2, np.nan])


def test_each_group_ends_in_its_own_mean():
    table = rp.ice(MODEL, "x", by="g").table()
    assert list(table.index) == [("u", 1), ("u", "mean"), ("v", 0), ("v", 2), ("v", "mean")]
    close(table[1], [2, 2, 1, 6, 3.5])


def test_each_class_has_its_own_columns(classifier):
    curves = rp.ice(classifier, "f", sample=4)
    table, mean = curves.table(own=True), curves.mean().data
    assert list(table.index[:-1]) == list(curves.data["row"].unique())
    close(table["y"].loc["mean"], mean.loc[mean["output"] == "y", "estimate"])
