"""What the page computes for awkward choices, without a browser."""

import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.exploring import setting
from rangerpdp.exploring.segments import Condition
from rangerpdp.exploring.views import Choice, case_view, curve_view


def choice(feature="a", models=("",), **more):
    return Choice((feature,), models, 0, "response", **more)


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        (Condition("tenth", ends=("0.7", "")), lambda k: k >= 7),
        (Condition("tenth", ends=("0.3", "0.3")), lambda k: k == 3),
        (Condition("day", ends=("2020-01-05", "")), lambda k: k >= 4),
        (Condition("half", levels=(1,)), lambda k: k >= 5),
    ],
)
def test_a_segment_has_its_rows_and_its_call_agrees(condition, kept):
    k = pd.Series(np.arange(100) % 10)
    rows = pd.DataFrame({"a": np.arange(100.0) % 3, "k": k, "tenth": (k / 10).astype("float32")})
    rows["day"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(k, "D")).dt.date
    rows["half"] = pd.cut(k, 2)
    model = rp.from_function(lambda d: d.a + d.k, rows[["a", "k"]])
    view = curve_view(setting.explore(model, {}, data=rows), choice(conditions=(condition,)))
    own = view.result.data.query("model == 'Segment'")
    close(own.estimate, own.a + k[kept(k)].mean())
    scope = {"rp": rp, "model": model, "rows": rows}
    exec(view.code("Python"), scope)
    close(scope["result"].data.estimate, view.result.data.estimate)


def test_what_a_segment_cannot_show_is_left_out_and_said(forest):
    narrow = (Condition("f", levels=(3,)), Condition("a", ends=("5", "")))
    asked = choice("f", switches=frozenset({"support", "center"}), color="o", conditions=narrow)
    view = curve_view(setting.explore(forest, {}, sample=100), asked)
    assert "of 100 sampled rows. Those are too few" in " ".join(view.notes)
    assert 'reference={"f": "top"}' in view.code("Python")
    view = curve_view(setting.explore(forest, {}), choice(color="f", conditions=narrow))
    assert "lacks some groups of f" in " ".join(view.notes)


def test_a_feature_that_one_model_lacks(forest, rows):
    small = rp.fit_ranger("y ~ a", rows, num_trees=5, seed=1)
    both, names = setting.explore({"A": forest, "B": small}, {}), ("A", "B")
    assert curve_view(both, choice("b", names)).notes == ("B does not use this feature.",)
    table = case_view(both, choice("b", names), 4, {"b": "1"}).result.data.query("is_own")
    row = rows.iloc[[3]].assign(b=1.0)
    close(table.estimate, [forest.predict(row).item(), small.predict(row).item()])
