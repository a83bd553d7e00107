"""A result, turned into its record and back."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import rangerpdp as rp
from rangerpdp.estimates.parts import Part
from rangerpdp.results.record import Record, record_of, result_of

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "x": RANDOM.uniform(1, 9, 60).round(1),
        "row": RANDOM.integers(0, 4, 60),
        "f": pd.Categorical(RANDOM.choice([3, 1, 2], 60), [3, 1, 2]),
        "on": RANDOM.random(60) < 0.5,
        "at": pd.date_range("2024-03-30", periods=60, freq="h", tz="Europe/Paris"),
    }
)
ROWS["y"] = 5 + ROWS.x * ROWS.on + RANDOM.normal(size=60)


def refit(rows):
    level = rows.y.mean()
    return lambda d: level + d.x * d.on + d.row * (d.f == 1) + d["at"].dt.hour / 24


MODEL = rp.from_function(refit(ROWS), ROWS, target="y", refit=refit)
FOREST = rp.from_python(
    RandomForestClassifier(5, random_state=0).fit(ROWS[["x", "row"]], ROWS.f), ROWS, target="f"
)
BAND = {"bootstrap": 20, "threads": 1, "band": "simultaneous", "grid_size": 4}
pd_ = rp.partial_dependence
RESULTS = {
    "curve": lambda: pd_(MODEL, "x", by="f", observed=True, support=True, weights="y", **BAND),
    "ratio": lambda: pd_(
        MODEL, "f", reference=1, contrast="ratio", observed=True, bootstrap=4, threads=1
    ),
    "time": lambda: pd_(MODEL, "at", reference=True, observed=True, grid_size=4),
    "surface": lambda: pd_(MODEL, ["row", "on"], transform="exp", reference={"on": False}),
    "classes": lambda: pd_(FOREST, "x", scale="clr", grid_size=4).centered(),
    "steps": lambda: pd_(FOREST, "row", grid="steps", classes=2, transform=np.sqrt),
    "ale": lambda: rp.ale(MODEL, "x", by="x", **BAND),
    "ice": lambda: rp.ice(MODEL, "x", by="on", sample=20, reference=3, contrast="ratio"),
    "slopes": lambda: rp.ice(FOREST, "x", grid_size=4).derivative(),
    "main effects": lambda: rp.main_effects(MODEL, grid_size=3, by="on"),
    "subgroups": lambda: rp.subgroups(MODEL, "x", grid_size=3),
    "compared": lambda: rp.compare({"PD": pd_(MODEL, "f"), "ALE": rp.ale(MODEL, "f")}),
    "importance": lambda: rp.importance(FOREST, "spread"),
    "interactions": lambda: rp.interactions(MODEL),
}


def plain(record):
    """Through JSON, which takes no object of ours."""
    as_text = (json.dumps(p.about, default=lambda array: array.tolist()) for p in record.parts)
    parts = [Part(json.loads(t), p.tables) for t, p in zip(as_text, record.parts, strict=True)]
    return Record(record.kind, parts)


def same(table, other):
    pd.testing.assert_frame_equal(table, other, check_categorical=False, check_dtype=False)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_record_holds_the_whole_result(kind):
    result = RESULTS[kind]()
    again = result_of(plain(record_of(result)))
    assert repr(again) == repr(result)
    assert again.tables().keys() == result.tables().keys()
    for name, table in result.tables().items():
        same(again.tables()[name], table)
    for layer, other in zip(again.plot().layers, result.plot().layers, strict=True):
        same(layer.geom.data, other.geom.data)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_subset_has_the_lines_that_are_left(kind):
    result = RESULTS[kind]()
    table = result.data
    for key in table.columns.intersection(["group", "output", "model", "feature", "x", "row"]):
        lines = np.flatnonzero(table[key] != table[key].iloc[0])
        if len(lines):
            left = result_of(plain(record_of(result)).subset(lines))
            same(left.data.astype(str), table.iloc[lines].reset_index(drop=True).astype(str))
            assert left.plot().layers


def test_what_goes_with_a_subset_is_that_of_its_lines():
    curve = RESULTS["curve"]()
    left = result_of(record_of(curve).subset(np.flatnonzero(curve.data["group"] == 2)))
    same(left.observed, curve.observed.query("group == 2").reset_index(drop=True))
    same(left.refits, curve.refits.query("group == 2").reset_index(drop=True))
    found = RESULTS["subgroups"]()
    left = result_of(record_of(found).subset(np.flatnonzero(found.data["group"] == 2)))
    assert left.rules["rule"].tolist() == [found.rules["rule"][1]]
    assert left.members.index.equals(found.members.index[found.members == 2])


def test_ice_curves_that_are_left_have_their_own_mean_unless_they_are_ragged():
    curves = rp.ice(MODEL, "x", grid=[2, 4])
    mean = result_of(record_of(curves).subset(np.arange(10))).mean()
    same(mean.data, pd_(MODEL, "x", grid=[2, 4], data=ROWS.head(5)).data)
    assert "5 of 60 rows" in mean.summary()
    with pytest.raises(rp.InputError, match="have lost points"):
        result_of(record_of(curves).subset(np.arange(9)))
