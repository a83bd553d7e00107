import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.plots.effects import effect_figure


def simulate(n, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.uniform(-1, 1, (n, 4)), columns=list("xabc"))
    rows["f"] = pd.Categorical(random.choice(list("pqrst"), n))
    return rows, random.normal(0, 0.5, n)


def forest_of(truth, n, seed):
    rows, noise = simulate(n, seed)
    return rp.fit_ranger("y", rows.assign(y=truth(rows) + noise), num_trees=100, seed=seed)


def rules_of(slope, rows, **options):
    model = rp.from_function(lambda d: d.x * slope(d), rows)
    return rp.subgroups(model, "x", **options).rules["rule"].tolist()


PLANTED = {
    "numeric": lambda d: np.where(d.c > 0.2, 3, 0),
    "levels": lambda d: np.where(d.f.isin(["p", "s"]), 3, 0),
    "both": lambda d: np.where(d.c > 0, np.where(d.f.isin(["q", "t"]), 6, 2), -2),
    "two numbers": lambda d: np.where(d.c > 0, np.where(d.b > 0, 6, 2), -2),
}


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("numeric", ["c ≤ 0.2", "c > 0.2"]),
        ("levels", ["f in {p, s}", "f in {q, r, t}"]),
        ("both", ["c ≤ 0", "c > 0 and f in {p, r, s}", "c > 0 and f in {q, t}"]),
    ],
)
def test_exact_groups_explain_everything(name, rules):
    rows = simulate(600, 0)[0].round(1)
    result = rp.subgroups(rp.from_function(lambda d: d.a + d.x * PLANTED[name](d), rows), "x")
    assert result.rules["rule"].tolist() == rules
    assert result.explained == pytest.approx(1)
    assert result.rules["share"].tolist() == pytest.approx(
        result.members.value_counts(normalize=True, sort=False).tolist()
    )
    assert result.data["rule"].unique().tolist() == rules
    (legend,) = (s for s in effect_figure(result.estimates).scales if s.aesthetic == "color")
    assert [label.split(" (n=")[0] for label in legend.limits] == rules


@pytest.mark.parametrize("name", PLANTED)
def test_a_forest_gives_up_its_planted_groups(name):
    forest = forest_of(lambda d: d.a + d.x * PLANTED[name](d), 2000, 7)
    result, planted = rp.subgroups(forest, "x"), PLANTED[name](forest.data)
    table = pd.crosstab(planted, result.members.to_numpy())
    assert table.shape[0] == table.shape[1]
    assert table.max(axis=1).sum() > 0.95 * 2000
    by = rp.partial_dependence(forest, "x", by="g", data=forest.data.assign(g=result.members))
    close(result, by.data["estimate"])
    close(result, rp.subgroups(forest, "x", engine="substitute").data["estimate"])


def test_a_forest_of_an_additive_truth_has_none():
    def truth(d):
        return 2 * d.x + d.a**2 + np.sin(3 * d.b) + (d.f == "p")

    results = [rp.subgroups(forest_of(truth, 500, seed), "x") for seed in range(101, 121)]
    none = [result for result in results if result.rules["rule"].tolist() == ["all rows"]]
    assert len(none) >= 19
    assert none[0].explained == 0


def test_a_threshold_is_placed_among_all_of_many_rows():
    rows = simulate(20_000, 2)[0]
    assert rules_of(lambda d: d.c > 0.237, rows) == ["c ≤ 0.237", "c > 0.237"]


def test_rounding_error_is_no_group():
    rows = simulate(300, 0)[0]
    assert rules_of(lambda d: 0, rows) == ["all rows"]
    model = rp.from_function(lambda d: (1e6 + d.x) - d.x + (d.a > 0) * 1e-9, rows)
    assert len(rp.subgroups(model, "x").rules) == 1


def test_depth_share_and_weights_bound_the_search():
    rows = pd.DataFrame({"x": [0.0, 1] * 10, "a": np.arange(20.0)})

    def steps(d):
        return (d.a > 9) * 3.0 + (d.a > 14)

    assert rules_of(steps, rows) == ["a ≤ 9", "9 < a ≤ 14", "a > 14"]
    assert rules_of(steps, rows, depth=1) == rules_of(steps, rows, min_share=0.3)
    assert rules_of(steps, rows, depth=1) == ["a ≤ 9", "a > 9"]
    assert rules_of(steps, rows, weights=np.where(rows.a > 14, 0, 1)) == ["a ≤ 9", "a > 9"]


def test_missing_values_dates_and_many_levels():
    rows = simulate(600, 1)[0].round(1)
    gaps = rows.assign(c=rows.c.where(rows.a > -0.5))
    assert rules_of(lambda d: ~(d.c > 0.2), gaps) == ["c ≤ 0.2 or missing", "c > 0.2"]
    assert rules_of(lambda d: d.c.isna(), gaps.drop(columns="a")) == [
        "c is not missing",
        "c is missing",
    ]
    days = rows.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index % 30, "D"))
    assert rules_of(lambda d: d.day > "2024-01-12", days)[0] == "day ≤ 2024-01-12"
    many = rows.assign(g=pd.Categorical(rows.index % 20))
    assert rules_of(lambda d: d.g.isin([0, 7, 19]), many)[0] == "g in {0, 7, 19}"


def test_several_classes_share_one_set_of_groups(classifier):
    result = rp.subgroups(classifier, "a")
    assert len(result.data) == 3 * len(result.rules) * result.data["a"].nunique()


@pytest.mark.parametrize("options", [{"depth": 0}, {"min_share": 0}, {"min_share": 0.6}])
def test_refusals(forest, options):
    with pytest.raises(rp.InputError, match=next(iter(options))):
        rp.subgroups(forest, "a", **options)
