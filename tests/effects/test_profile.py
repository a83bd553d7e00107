import io

import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.results.record import record_of, result_of


@pytest.mark.parametrize("family", ["forest", "boost", "classifier", "survival"])
def test_each_point_is_the_models_own_prediction(family, rows, request):
    model = request.getfixturevalue(family)
    options = {"times": [20]} if family == "survival" else {}
    for name, effect in rp.profile(model, rows.iloc[[5]], ["a", "f"], **options).items():
        grid = effect.data[name].drop_duplicates()
        changed = rows.iloc[[5] * len(grid)].assign(**{name: grid.array})
        table = effect.data.sort_values(name, kind="stable")
        close(table.estimate, np.ravel(model.predict(changed, **options)))
        assert set(table[table.is_own][name]) == {rows[name][5]}
        mean = rp.partial_dependence(model, name, grid=grid, **options).data
        close(effect.data.mean_curve, mean.estimate)


def test_a_case_can_be_given_in_any_way_and_changed(forest, rows):
    changed = rows.iloc[[5]].assign(a=7.25, f="top")
    cases = [changed, changed.iloc[0], changed.iloc[0].to_dict()]
    tables = [rp.profile(forest, case, support=False).data for case in cases]
    tables.append(rp.profile(forest, 5, changes={"a": 7.25, "f": "top"}, support=False).data)
    for table in tables:
        close(table[table.is_own].estimate, forest.predict(changed).repeat(len(forest.features)))


def test_values_that_such_a_row_never_has_are_faded():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"age": random.uniform(20, 65, 400)})
    data["years"] = (data.age - 20) * random.uniform(0.3, 1, 400)
    model = rp.from_function(lambda d: d.age + d.years, data)
    result = rp.profile(model, {"age": 30, "years": np.float64(7)}, ["years"], grid=[6, 30])
    assert result.data.support.tolist()[:2] == [1, 0]
    assert "Faded: implausible for this case" in " ".join(result.plot().labels.caption.split())
    assert "support" not in rp.profile(model, 0, data=data[:20]).data


def test_a_missing_value_has_no_mark():
    data = pd.DataFrame({"x": np.arange(40.0), "z": np.arange(40.0) % 3})
    model = rp.from_function(lambda d: d.x.fillna(-5) + d.z, data)
    table = rp.profile(model, 4, changes={"x": None}).data
    assert table[table.is_own][["feature", "estimate"]].to_numpy().tolist() == [["z", -4]]


def test_it_survives_its_record(classifier):
    result = rp.profile(classifier, 5, top=2)
    pd.testing.assert_frame_equal(result_of(record_of(result)).data, result.data)


def test_the_command_counts_from_one(forest, rows, run):
    forest.save("m.rds")
    rows.to_csv("rows.csv", index=False)
    code, out, err = run("profile rows.csv --model m.rds --case 6 --feature a --set f=top")
    assert code == 0, err
    table = pd.read_csv(io.StringIO(out))
    close(table[table.is_own].estimate, forest.predict(rows.iloc[[5]].assign(f="top")))
    assert "--case is not among the 120 rows" in run("profile rows.csv --model m.rds --case 0")[2]


def test_mistakes(forest, rows):
    for case, options, message in (
        (rows[:2], {}, "must be one row"),
        ("x", {}, "one row or its position"),
        (0, {"changes": {"a": [1, 2]}}, "one value for each"),
        (120, {}, "not among the 120 rows"),
        (0, {"changes": {"aa": 1}}, "Unknown feature"),
        (0, {"changes": {"f": "none"}}, "Unknown level"),
    ):
        with pytest.raises(rp.InputError, match=message):
            rp.profile(forest, case, **options)
    with pytest.raises(rp.InputError, match="cannot be centred"):
        rp.profile(forest, 0, support=False).centered()
