"""A model as tables. Where the model is a table, that is the oracle."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from helpers import close
from scipy.special import expit
from sklearn import linear_model

import rangerpdp as rp
from rangerpdp.results.record import record_of, result_of


def draw(size, seed=0):
    random = np.random.default_rng(seed)
    d = pd.DataFrame({"age": random.integers(18, 80, size), "x": random.random(size)})
    d["near_x"], d["z"] = d.x + random.normal(0, 0.05, size), random.normal(size=size)
    d["f"] = random.choice(list("abcde"), size, p=[0.1, 0.15, 0.15, 0.4, 0.2])
    d["years"] = random.uniform(0.1, 1, size)
    d.loc[random.random(size) < 0.05, "z"] = np.nan
    return d


def table(d):
    steps = 1.0 * (d.age < 25) + 0.3 * (d.age >= 60) + 0.5 * (d.x >= 0.35) - 2 * (d.x >= 0.9)
    levels = d.f.map({"a": 0, "b": 0.2, "c": 0.2, "d": -0.4, "e": 0.01}).astype(float)
    return steps + levels + 0.7 * d.z.isna() + 0.2 * (d.z >= 1)


def paired(d):
    return table(d) + (d.age < 40) * (d.f == "d")


ROWS, NEW = draw(3000), draw(3000, 1)
INVERSE = {"identity": np.asarray, "log": np.exp, "logit": expit}


def distilled(linear, link="identity", **more):
    def classes(d):
        return pd.DataFrame({"no": expit(-linear(d)), "yes": expit(linear(d))})

    model = rp.from_function(classes if link == "logit" else linear, ROWS)
    return rp.distill(model, transform="exp" if link == "log" else None, **more)


def lines(result, feature):
    return result.data[result.data.feature == feature]


@pytest.mark.parametrize("link", INVERSE)
def test_a_model_that_is_a_table_is_recovered(link):
    found = distilled(table, link)
    assert found.link == link
    assert list(found.data.feature.unique()) == ["age", "x", "z", "f"]
    assert lines(found, "age").band.tolist() == ["< 25", "25 to < 60", "≥ 60"]
    assert lines(found, "x").start.tolist()[1:] == [0.35, 0.9]
    assert lines(found, "z").missing.tolist() == [False, False, True]
    assert lines(found, "f").band.tolist() == ["a", "b, c", "b, c", "d", "e"]
    shown = np.asarray if link == "identity" else np.exp
    close(lines(found, "age").estimate, shown([1, 0, 0.3]), 1e-6)
    close(found.data.groupby("feature").share.sum(), [1] * 4)
    close(found.predict(NEW), INVERSE[link](table(NEW)), 1e-6)
    close([found.base], shown(0.5 - 0.4), 1e-6)
    assert found.explained > 0.999


@pytest.mark.parametrize("link", INVERSE)
def test_a_planted_pair_is_found_first_and_no_other(link):
    found = distilled(paired, link, pairs=3)
    assert found.stages.stage.tolist() == ["curves", "tables", "age × f"]
    assert found.stages.adds[2] > 0.03
    close(found.predict(NEW), INVERSE[link](paired(NEW)), 1e-5)


def test_a_pair_of_features_without_effects_of_their_own():
    found = distilled(lambda d: 1.0 * ((d.x >= 0.5) ^ (d.age >= 49)), pairs=1)
    assert found.stages.explained.round(1).tolist() == [0, 0, 1]


def test_correlated_features_do_not_count_twice():
    def product(d):
        return (d.x * d.near_x) * 4

    found = distilled(product, bands=30)
    assert np.corrcoef(found.predict(NEW), product(NEW))[0, 1] > 0.995
    assert np.polyfit(found.predict(NEW), product(NEW), 1)[0] == pytest.approx(1, abs=0.02)


def smooth(d):
    return np.sin(9 * d.x) + d.age / 30 + d.x * d.z.fillna(0)


def test_the_users_breaks_shares_directions_and_references():
    found = distilled(
        smooth,
        bands={"age": 4},
        breaks={"z": [-1, 0.25, 50]},
        min_share=0.15,
        monotone={"x": "decreasing", "z": "increasing"},
        reference={"age": 20},
    )
    age, x, z = (lines(found, name) for name in ("age", "x", "z"))
    assert len(age) == 4
    assert age.estimate.iloc[0] == 0
    assert min(age.share.min(), x.share.min()) >= 0.15
    assert x.estimate.is_monotonic_decreasing
    assert z.start.tolist()[1:4] == [-1, 0.25, 50]
    assert z.estimate[~z.missing].is_monotonic_increasing
    assert x.estimate[x.share.idxmax()] == 0


def test_what_is_explained_holds_on_new_rows():
    found = distilled(smooth, bands=5, pairs=1)
    kept = 1 - np.mean((found.predict(NEW) - smooth(NEW)) ** 2) / np.var(smooth(NEW))
    assert found.explained == pytest.approx(kept, abs=0.025)
    assert found.stages.explained[0] > found.stages.explained[1] + 0.02
    few, noise = ROWS.head(60), lambda d: np.sin(1e5 * d.x)
    found = rp.distill(rp.from_function(noise, few), breaks={"x": np.arange(1, 20) / 20})
    assert found.explained < 0 < np.corrcoef(found.predict(few), noise(few))[0, 1]


@pytest.fixture(scope="module")
def rates():
    rows = ROWS.assign(f=ROWS.f.astype("category"))
    rows["n"] = np.random.default_rng(1).poisson(rows.years * np.exp(paired(ROWS)))
    booster = lgb.LGBMRegressor(objective="poisson", n_estimators=30, num_leaves=6, verbose=-1)
    booster.fit(rows[["age", "x", "z", "f"]], rows.n / rows.years, sample_weight=rows.years)
    model = rp.from_python(booster, rows, target="n")
    return rows.assign(expected=model.predict() * rows.years), model


def test_the_total_of_a_rate_is_the_models(rates):
    rows, model = rates
    found = rp.distill(model, exposure="years", monotone={"z": "increasing"})
    close(lines(found, "f").share, rows.groupby("f", observed=True).years.sum() / rows.years.sum())
    for tables in (found, rp.distill(model, exposure="years", pairs=2)):
        assert tables.predict(rows) @ rows.years == pytest.approx(rows.expected.sum(), rel=1e-9)


def by_workbook(path, rows):
    """What someone would do who has nothing but the file."""
    sheets = pd.read_excel(path, sheet_name=None, dtype={"level": str, "level2": str})
    values = np.full(len(rows), sheets["base"].base[0])
    for name in sheets.keys() - {"about", "base", "explained", "estimates"}:
        hits = np.zeros(len(rows))
        for _, line in sheets[name].iterrows():
            applies = np.ones(len(rows), dtype=bool)
            for mark in ("", "2")[: 1 + ("feature2" in line)]:
                column = rows[line["feature" + mark]]
                applies &= column.isna() == line["missing" + mark]
                if pd.notna(level := line.get("level" + mark)):
                    applies &= column == level
                if pd.notna(start := line.get("start" + mark)):
                    applies &= column >= start
                if pd.notna(end := line.get("end" + mark)):
                    applies &= column < end
            values, hits = np.where(applies, values * line.estimate, values), hits + applies
        assert (hits == 1).all()
    return values


def test_the_workbook_alone_reproduces_predict(rates, tmp_path):
    found = rp.distill(rates[1], exposure="years", pairs=2)
    found.save(tmp_path / "tariff.xlsx")
    close(by_workbook(tmp_path / "tariff.xlsx", NEW), found.predict(NEW), 1e-12)
    found.save(tmp_path / "tariff.csv")
    assert pd.read_csv(tmp_path / "tariff.csv").estimate[0] == pytest.approx(found.base)


def test_dates_are_cut_at_days(tmp_path):
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=700)})
    model = rp.from_function(lambda d: 1.0 * (d.day >= "2024-11-17"), rows)
    found = rp.distill(model, transform="exp")
    assert found.data.band.tolist() == ["< 2024-11-17", "≥ 2024-11-17"]
    found.save(tmp_path / "days.xlsx")
    close(by_workbook(tmp_path / "days.xlsx", rows), found.predict(rows))


def test_what_the_tables_lack_is_an_error():
    found = rp.distill(rp.from_function(table, ROWS), data=ROWS[ROWS.f != "e"].dropna())
    whole = NEW.dropna()
    for rows, words in (
        (whole, "levels 'e'"),
        (whole.assign(f="q"), "'q'"),
        (NEW.assign(f="a"), "missing values"),
    ):
        with pytest.raises(rp.InputError, match=words):
            found.predict(rows)
    assert len(found.predict(whole.assign(f="a").drop(columns="near_x"))) == len(whole)


def test_a_model_without_effects_is_its_base():
    found = distilled(lambda d: 0 * d.x + 3, pairs=1)
    assert (len(found.data), found.base) == (0, pytest.approx(3))
    close(found.predict(NEW.head(2)), [3, 3])


def test_a_glm_with_an_offset_gives_its_own_rates():
    cells, formula = rp.r_data("Insurance", "MASS"), "Claims ~ District + Group + Age"
    fit = rp.fit_r("stats::glm", f"{formula} + offset(log(Holders))", cells, family="poisson")
    close(rp.distill(fit, exposure="Holders").predict(cells), fit.predict() / cells.Holders, 1e-8)


def test_one_class_has_to_be_chosen(classifier):
    with pytest.raises(rp.InputError, match="Choose one with classes="):
        rp.distill(classifier)
    found = rp.distill(classifier, classes=(label := classifier.classes[0]))
    assert found.predict(classifier.data).mean() == pytest.approx(
        classifier.predict()[label].mean()
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bands": 1}, "at least 2"),
        ({"breaks": {"f": ["a"]}}, "has levels"),
        ({"breaks": {"agee": [1]}}, "Did you mean 'age'"),
        ({"monotone": {"f": "increasing"}}, "needs an order"),
        ({"monotone": {"x": "up"}}, "increasing"),
        ({"monotone": {"x": 1}, "pairs": [("x", "age")]}, "has to be monotone"),
        ({"pairs": ["x", "age"]}, "pairs of names"),
        ({"pairs": 500}, "cells"),
        ({"min_share": 0.7}, "from 0 to 0.5"),
        ({"reference": 30}, "which feature"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises(rp.InputError, match=words):
        distilled(table, **options)


def test_its_figures_and_its_record(rates):
    rows, model = rates
    found = rp.distill(model, exposure="years", pairs=[("age", "f")], breaks={"age": [25, 40]})
    again = result_of(record_of(found))
    pd.testing.assert_frame_equal(again.data, found.data)
    close(again.predict(NEW), found.predict(NEW), 0)
    by_band = rows.groupby(pd.cut(rows.age, [0, 24, 39, 99]), observed=True)
    drawn = [layer.geom.data for layer in found.plot(features="age").layers]
    heights = [marks.estimate for marks in drawn if len(marks) == 3 and "estimate" in marks]
    for name in ("n", "expected"):
        means = (by_band[name].sum() / by_band.years.sum()).to_numpy()
        assert any(np.allclose(each, means / means[2]) for each in heights)
    assert len(found.plot(pair=["f", "age"]).data) == found.stages.cells.diff().iloc[-1]
    found.plot(log_y=True).draw()


def test_relativities_show_the_modelled_means_beside_the_observed(rates):
    rows, model = rates
    found = rp.partial_dependence(model, "f", exposure="years", reference="d", contrast="ratio")
    by_level = rows.groupby("f", observed=True)
    means = by_level.expected.sum() / by_level.years.sum()
    close(found.observed.modelled, means / means["d"])
    assert "Triangles" in found.plot().labels.caption


def test_from_the_shell(run, tmp_path):
    rows = ROWS[["age", "x"]]
    rows.to_csv("rows.csv", index=False)
    pd.to_pickle(linear_model.LinearRegression().fit(rows, rows.age / 10), "fit.pkl")
    code, out, said = run("distill rows.csv --model fit.pkl --breaks age=30,50 --reference age=20")
    assert code == 0, said
    assert [line.split(",")[0] for line in out.splitlines()] == ["feature", "(base)", *["age"] * 3]
    assert "the tables keep" in said
    line = "distill d.csv --target y --fit-arg num_trees=9 --monotone b=increasing --breaks a=5"
    assert run(f"{line} -o t.xlsx")[0] == 0
    assert "a" in pd.read_excel(tmp_path / "t.xlsx", sheet_name=None)
