"""Cases with known answers, and ordinary inputs that are easy to get silently wrong."""

import datetime
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, frame, numbers, r

import rangerpdp as rp


def table_model(predictions, **columns):
    """A model whose row i predicts predictions[i][x]."""
    table = np.array(predictions, dtype=float)
    data = pd.DataFrame({"i": range(len(table)), "x": np.arange(len(table)) % table.shape[1]})
    return rp.from_function(lambda d: table[d.i, d.x], data.assign(**columns))


def test_mean_over_rows():
    model = table_model([(100, 80, 90), (120, 100, 110), (80, 60, 70), (100, 80, 90)])
    close(rp.partial_dependence(model, "x"), [100, 80, 90])


def test_probabilities_at_two_levels():
    table = np.array([(0.1, 0.2), (0.2, 0.3), (0.3, 0.5), (0.4, 0.6)])

    def predict(d):
        yes = table[d.i, (d.level == "v").astype(int)]
        return pd.DataFrame({"no": 1 - yes, "yes": yes})

    model = rp.from_function(predict, pd.DataFrame({"i": range(4), "level": list("uvuv")}))
    result = rp.partial_dependence(model, "level")
    close(result, [0.25, 0.40])
    assert set(result.data["output"]) == {"yes"}


def test_centred_curves():
    model = table_model([(10, 12, 12), (14, 14, 18), (8, 11, 15)])
    close(rp.ice(model, "x").mean(), [32 / 3, 37 / 3, 15])
    centred = rp.ice(model, "x", center=True)
    close(centred.data.query("x == 2")["estimate"], [2, 4, 7])
    close(centred.mean(), [0, 5 / 3, 13 / 3])


def test_label_scale():
    p = np.array([0.2, 0.6, 0.8])
    data = pd.DataFrame({"i": range(3), "x": 1.0})
    model = rp.from_function(lambda d: pd.DataFrame({0: 1 - p[d.i], 1: p[d.i]}), data)
    close(rp.partial_dependence(model, "x"), [1.6 / 3])
    close(rp.partial_dependence(model, "x", scale="label"), [2 / 3])


def test_segments_hidden_by_a_flat_mean():
    model = table_model([(5, 7, 9), (5, 7, 9), (5, 3, 1), (9, 7, 5)], segment=list("AABB"))
    close(rp.partial_dependence(model, "x"), [6, 6, 6])
    split = rp.partial_dependence(model, "x", by="segment")
    close(split, [5, 7, 9, 7, 5, 3])
    assert list(split.data["group"]) == list("AAABBB")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("kind", ["float", "bool"])
@pytest.mark.parametrize("probability", [True, False])
def test_class_order_does_not_follow_the_first_row(engine, first, kind, probability):
    x = np.linspace(-1, 1, 80)[:: -1 if first else 1]
    data = pd.DataFrame({"x": x, "y": (x > 0).astype(kind)})
    model = rp.fit_ranger(
        "y", data, probability=probability, classification=True, num_trees=10, seed=1
    )
    for candidate in (model, rp.from_r(model.to_r(), data)):
        result = rp.partial_dependence(candidate, "x", grid=[-0.9, 0.9], classes=1, engine=engine)
        close(result, [0, 1], 0.05)


def test_three_classes(classifier):
    curves = [rp.partial_dependence(classifier, "a", classes=c).data["estimate"] for c in "xyz"]
    close(sum(curves), np.ones(len(curves[0])))
    assert list(rp.partial_dependence(classifier, "a").data["output"].unique()) == ["y", "z", "x"]
    with pytest.raises(rp.InputError, match=r"Unknown class 'w'.*'y', 'z', 'x'"):
        rp.partial_dependence(classifier, "a", classes="w")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("family", ["ranger", "old ranger", "gbm"])
def test_levels_are_matched_by_label(family, engine, tmp_path):
    order = ["low", "mid", "high"]
    data = frame("""set.seed(1)
        f <- factor(rep(c('low', 'mid', 'high'), 50), c('low', 'mid', 'high'))
        d <- data.frame(f, z = runif(150), y = c(0, 5, 10)[f] + rnorm(150, sd = 0.1))""")
    fit = (
        "gbm(y ~ ., 'gaussian', d, n.trees = 200)"
        if family == "gbm"
        else "ranger(y ~ ., d, mtry = 2)"
    )
    forget = "m$forest$covariate.levels <- NULL;" if family == "old ranger" else ""
    r(f"m <- {fit}; {forget} saveRDS(m, path)", path=str(tmp_path / "m.rds"))
    text, levels = data.astype({"f": str}), None
    if r("inherits(m, 'ranger') && is.null(m$forest$covariate.levels)")[0]:
        for reference in (text, data):
            with pytest.raises(rp.InputError, match=r"stored no levels.*levels=\{'f'"):
                rp.load_model(tmp_path / "m.rds", reference)
        with pytest.raises(rp.InputError, match="more levels than the 2 stated"):
            rp.load_model(tmp_path / "m.rds", text, levels={"f": ["low", "high"]})
        levels = {"f": order}
    for reference in (text, text[text.f != "mid"], text.astype({"f": "category"})):
        model = rp.load_model(tmp_path / "m.rds", reference, levels=levels)
        result = rp.partial_dependence(model, "f", engine=engine)
        assert list(result.data["f"]) == order
        close(result, [0, 5, 10], 0.3)


@pytest.mark.parametrize("mode", ["ignore", "order", "partition"])
def test_unused_and_unseen_levels(mode):
    data = frame("d <- simulate(); d$f <- factor(d$f, c('low', 'never', 'mid', 'high', 'top')); d")
    fit = r(f"ranger(y ~ a + f, d, num.trees = 20, respect.unordered.factors = '{mode}')")
    fitted = rp.fit_ranger("y ~ a + f", data, num_trees=20, respect_unordered_factors=mode)
    loaded = rp.from_r(fit, data, levels={"f": list(data.f.cat.categories)})
    for model in (fitted, loaded, rp.fit_gbm("y ~ a + f", data)):
        assert list(rp.partial_dependence(model, "f").data["f"]) == ["low", "mid", "high", "top"]
        with pytest.raises(rp.InputError, match="'f' has levels that the model never saw: 'new'"):
            rp.partial_dependence(model, "a", data=data.assign(f="new"))


def test_nan_reaches_gbm_as_na():
    data = frame("d <- simulate(missing = TRUE)")
    data["a"] = np.where(data.a.isna(), float("nan"), data.a)
    model = rp.fit_gbm("y ~ a + b", data, n_trees=30, interaction_depth=2, seed=1)
    r("set.seed(1); m <- gbm(y ~ a + b, 'gaussian', d, n.trees = 30, interaction.depth = 2)")
    assert np.isfinite(rp.partial_dependence(model, "a").data).all().all()
    close(model.predict(data), numbers("predict(m, d, 30)"))


def test_missing_values_survive_the_round_trip():
    from rangerpdp.results.base import table_to_r

    table = pd.DataFrame(
        {
            "i": pd.array([1, None, 3], dtype="Int64"),
            "l": pd.array([True, None, False], dtype="boolean"),
            "f": pd.Categorical(["b", None, "a"], ["b", "a"]),
            "d": pd.to_datetime(["2020-02-29", None, "1960-01-01"]).as_unit("us"),
            "x": [0.5, np.nan, np.inf],
        }
    )
    r("t", t=table_to_r(table))
    assert list(r("sapply(t, class)")) == ["integer", "logical", "factor", "Date", "numeric"]
    assert list(r("c(all(is.na(t[2, ])), !is.nan(t$x[2]), t$d[1] == '2020-02-29')")) == [True] * 3
    pd.testing.assert_frame_equal(frame("t"), table)


@pytest.mark.parametrize("engine", ENGINES)
def test_bernoulli_transforms_before_averaging(engine):
    random = np.random.default_rng(1)
    data = pd.DataFrame({"half": np.arange(4000) % 2, "x": random.integers(2, size=4000)})
    data["y"] = random.random(4000) < 1 / (1 + np.exp(4 * data.half))
    model = rp.fit_gbm("y", data, n_trees=200, seed=1)
    close(rp.partial_dependence(model, "x", engine=engine), [0.26, 0.26], 0.025)


def test_poisson_rate_excludes_the_offset():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.integers(2, size=3000), "years": random.uniform(1, 20, 3000)})
    data["claims"] = random.poisson(0.2 * data.years)
    model = rp.fit_gbm("claims ~ x + offset(log(years))", data, distribution="poisson", seed=1)
    result = rp.partial_dependence(model, "x", observed=True)
    close(result, [0.2, 0.2], 0.01)
    close(result.observed["estimate"], [0.2, 0.2], 0.01)
    assert "excluding offset" in result.plot().labels.y.replace("\n", " ")


NAMES = [
    "unit price",
    "leaf.area",
    "class",
    "2nd",
    "estimate",
    "größe",
    "a$b$",
    'stop("x")',
    "a:b",
    "b`t\\",
]


@pytest.mark.parametrize("fit", [rp.fit_ranger, rp.fit_gbm])
def test_awkward_names(fit, tmp_path):
    data = pd.DataFrame(np.random.default_rng(1).random((80, len(NAMES))), columns=NAMES)
    data["2nd"] = np.where(data["2nd"] > 0.5, r"$\frac$", "ü")
    data["net $ y$"] = 10 * data["größe"]
    model = fit("net $ y$", data, seed=1)
    model.save(tmp_path / "m.rds")
    model = rp.load_model(tmp_path / "m.rds", data)
    assert model.features == NAMES
    effects = rp.main_effects(model, grid_size=4, engine="trees")
    close(
        effects.data["estimate"],
        rp.main_effects(model, grid_size=4, engine="substitute").data["estimate"],
    )
    assert np.ptp(effects["größe"].data["estimate"]) > 4
    assert list(effects["estimate"].data.columns) == ["estimate_", "estimate"]
    assert effects["estimate"].plot().labels.x == "estimate"
    figure = effects.plot().draw()
    figure.savefig(tmp_path / "plot.svg")  # typesetting $\frac$ would raise
    assert effects["a$b$"].plot().labels.x == r"a\$b\$"
    assert rp.importance(model).data["feature"][0] == "größe"


def test_dtypes_keep_their_meaning():
    n = np.arange(90)
    data = pd.DataFrame(
        {
            "big": n * 2**33,
            "unsigned": n.astype("uint64") % 7,
            "nullable": pd.array(n % 5, dtype="Int64"),
            "single": pd.array(n % 11 / 4, dtype="Float32"),
            "arrow": pd.array(n % 13 / 2, dtype="float64[pyarrow]"),
            "codes": pd.Categorical(np.array([10, 2, 33])[n % 3]),
            "flag": n % 4 == 0,
            "stamp": pd.Timestamp("2021-01-01") + pd.to_timedelta(n * 10, unit="D"),
            "day": [datetime.date(2020, 1, 1 + k % 28) for k in n],
            "moment": pd.date_range("2021-03-27", periods=90, freq="h", tz="Europe/Berlin"),
            "y": (n % 3 == 2) * 5.0 + n / 30,
        }
    )
    before = data.copy()
    for model in (rp.fit_ranger("y", data, num_trees=20, seed=1), rp.fit_gbm("y", data, seed=1)):
        effects = rp.main_effects(model, engine="trees")
        close(
            effects.data["estimate"], rp.main_effects(model, engine="substitute").data["estimate"]
        )
        kinds = [effect.data[name].dtype.kind for name, effect in effects.items()]
        assert "".join(kinds) == "fffffObMMM"
        assert list(effects["codes"].data["codes"]) == [2, 10, 33]
        assert effects["codes"].data["estimate"].idxmax() == 2
    ticks = effects["stamp"].plot().draw().axes[0].get_xticklabels()
    assert any("2022" in tick.get_text() for tick in ticks)
    pd.testing.assert_frame_equal(data, before)
    with pytest.raises(rp.InputError, match="'codes' holds numbers, but the model was trained on"):
        model.predict(data.astype({"codes": int}))


@pytest.mark.parametrize("make", ["as.Date", "as.POSIXct"])
def test_dates_of_a_model_fitted_in_r_take_its_unit(make):
    r(f"d <- data.frame(t = {make}(as.Date('2020-01-01') + 0:99), y = 0:99); m <- ranger(y ~ t, d)")
    data = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=100)})
    model = rp.from_r(r("m"), data, timezone="UTC" if make == "as.POSIXct" else None)
    close(model.predict(), numbers("predict(m, d)$predictions"))


def test_files_that_hold_no_model(tmp_path):
    r(
        """saveRDS(iris, file.path(dir, 'frame.rds'))
        saveRDS(ranger(Species ~ ., iris, write.forest = FALSE), file.path(dir, 'bare.rds'))
        saveRDS(ranger(Species ~ ., iris), file.path(dir, 'whole.rds'))""",
        dir=str(tmp_path),
    )
    (tmp_path / "cut.rds").write_bytes((tmp_path / "whole.rds").read_bytes()[:500])
    causes = {
        "frame": "data.frame",
        "bare": "write.forest=FALSE",
        "cut": "truncated",
        "no": "no model file",
    }
    for name, cause in causes.items():
        with pytest.raises(rp.RangerPDPError, match=cause):
            rp.load_model(tmp_path / f"{name}.rds")


@pytest.mark.parametrize("engine", ENGINES)
def test_worker_threads(rows, engine):
    def work(_):
        model = rp.fit_ranger("y ~ a + f", rows, num_trees=10, seed=1)
        return rp.partial_dependence(model, "a", engine=engine)

    with ThreadPoolExecutor(4) as pool:
        for result in list(pool.map(work, range(8))):
            close(result, work(0).data["estimate"])


def test_a_users_grid_is_kept_exactly():
    model = rp.from_function(lambda d: 2 * d.x, pd.DataFrame({"x": np.arange(11)}))
    with pytest.warns(rp.RangerPDPWarning, match="x = 99 lies outside the data"):
        result = rp.partial_dependence(model, "x", grid=[1, 2.5, 99])
    assert list(result.data["x"]) == [1, 2.5, 99]
    close(result, [2, 5, 198])


def test_substitution_takes_bounded_memory(monkeypatch):
    data = pd.DataFrame(np.random.default_rng(1).random((50_000, 3)), columns=list("abc"))
    model = rp.from_function(lambda d: d.a * d.b + d.c, data)
    tracemalloc.start()
    result = rp.partial_dependence(model, ["a", "b"], grid_size=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 256e6  # the 20 million stacked rows alone would take 480 MB
    close(result, result.data.a * result.data.b + data.c.mean())
    whole = rp.partial_dependence(model, ["a", "b"], grid_size=20, sample=7)
    monkeypatch.setattr("rangerpdp.models.model.BATCH_BYTES", 30_000)  # less than one row's grid
    close(rp.partial_dependence(model, ["a", "b"], grid_size=20, sample=7), whole.data["estimate"])
