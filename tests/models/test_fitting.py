"""Fits that crash or are interrupted, `fit_r`, and refits that have to be of the same model."""

import numpy as np
import pandas as pd
import pytest
from helpers import close, frame, looped, needs, numbers, python, r

import rangerpdp as rp

COX = "Surv(stime, status) ~ Karn + age"


@pytest.mark.parametrize(
    "settings",
    [
        {"var_monotone": {"Karn": -1, "age": 1}},
        {"shrinkage": 1, "n_trees": 3000, "interaction_depth": 5, "n_minobsinnode": 2},
        {"weights": np.r_[1, 1, np.zeros(135)]},
    ],
)
def test_a_crash_in_gbm_is_an_error(settings):
    veterans = rp.r_data("VA", "MASS")
    with pytest.raises(rp.ModelError, match=r"gbm crashed.*finds no split"):
        rp.fit_gbm(COX, veterans, seed=1, **settings)
    assert rp.fit_gbm(COX, veterans.head(45), n_trees=3, seed=1).features == ["Karn", "age"]


def test_other_fits_that_would_end_the_process_name_their_cause(rows):
    one = pd.DataFrame({"x": np.arange(200.0), "z": np.arange(200) % 7, "y": np.arange(200) == 9})
    with pytest.raises(rp.ModelError, match=r"rarer class of y has only 1 .* cv_folds"):
        rp.fit_gbm("y", one, cv_folds=5, seed=1)
    with pytest.raises(rp.InputError, match="train_fraction must be a share"):
        rp.fit_gbm("y ~ a", rows, train_fraction=80)
    with pytest.raises(rp.InputError, match="no events"):
        rp.fit_ranger("Surv(time, status) ~ a", rows.assign(status=0))


def test_ctrl_c_during_cross_validation_leaves_no_worker(tmp_path):
    data = pd.DataFrame(np.random.default_rng(1).random((3000, 9))).add_prefix("x")
    data.to_csv(tmp_path / "d.csv")
    done = python(f"""
        import glob, os, signal, subprocess, sys, time
        def workers():
            found = []
            for process in glob.glob("/proc/[0-9]*"):
                try:
                    if b"MARK={tmp_path.name}" in open(process + "/environ", "rb").read():
                        line = open(process + "/cmdline", "rb").read()
                        found += [process] * (b"workRSOCK" in line)
                except OSError:
                    pass
            return found
        line = "pd {tmp_path}/d.csv --target x0 --feature x1 --fit gbm --fit-arg n_trees=99999"
        command = subprocess.Popen([sys.executable, "-m", "rangerpdp", *line.split()],
            env={{**os.environ, "MARK": "{tmp_path.name}"}}, stderr=subprocess.PIPE, text=True)
        while len(workers()) < 2 and command.poll() is None:
            time.sleep(0.1)
        time.sleep(1)
        command.send_signal(signal.SIGINT)
        print(command.wait(), "Traceback" in command.stderr.read(), time.sleep(0.3) or workers())
        """)
    assert done.stdout == "130 False []\n"


@pytest.mark.parametrize("kind", [int, bool, str])
@pytest.mark.parametrize("first", [0, 1])
def test_values_for_each_class_go_by_label(kind, first):
    y = np.r_[first, np.arange(199) % 2].astype(kind)
    data, (no, yes) = pd.DataFrame({"x": 1.0, "y": y}), np.unique(y).tolist()
    options = {"probability": True, "num_trees": 20, "seed": 1}
    model = rp.fit_ranger("y", data, sample_fraction={no: 0.1, yes: 0.4}, **options)
    assert model.classes == [no, yes]
    close(model.predict()[yes][:1], 0.8)
    if r("packageVersion('ranger') >= '0.18.0'")[0]:
        # Only a node with 150 rows of "yes" may be split, so that none is.
        data["x"] = np.arange(200.0) % 2 + np.arange(200) / 1000
        data.loc[100:, "y"] = no
        stumps = rp.fit_ranger("y", data, min_node_size={no: 1, yes: 110}, **options)
        assert stumps.predict()[yes].nunique() == 1


def test_fit_r_is_the_call_in_r(rows):
    needs("randomForest", "mgcv")
    r("d <- simulate()")
    forest = rp.fit_r("randomForest::randomForest", "y ~ a + f + o", rows, ntree=9, seed=4)
    r("set.seed(4); m <- randomForest::randomForest(y ~ a + f + o, d, ntree = 9)")
    grids = {"o": ["s", "m", "l"]}
    close(rp.partial_dependence(forest, "o", engine="trees"), looped("predict(m, x)", grids))
    smooth = rp.fit_r("mgcv::gam", "count ~ s(a) + f", rows, family="poisson", weights="e")
    r("m <- mgcv::gam(count ~ s(a) + f, 'poisson', d, weights = e)")
    close(smooth.predict(), numbers("predict(m, d, type = 'response')"))
    for model in (forest, smooth):
        band = rp.partial_dependence(model, "f", bootstrap=8, threads=1).data
        assert np.corrcoef(band["estimate"], band["lower"] + band["upper"])[0, 1] > 0.9
        assert (band["upper"] > band["lower"]).all()
    with pytest.raises(rp.ArgumentError, match="Did you mean 'ntree'"):
        rp.fit_r("randomForest::randomForest", "y ~ a", rows, ntrees=9)
    with pytest.raises(rp.ArgumentError, match="with its package"):
        rp.fit_r("system('ls')", "y ~ a", rows)


def band(model, feature="a"):
    return rp.partial_dependence(model, feature, grid=[2, 8], bootstrap=3, threads=1).data


def test_a_continued_gbm_is_refitted_with_its_weights(rows):
    fit = r("""d <- simulate(); d$w <- ifelse(d$y > d$a / 2, 50, 1)
        gbm.more(gbm(y ~ a + f, 'gaussian', d, weights = w, n.trees = 10), 10)""")
    again = rp.from_r(fit).refit(20).fit(np.arange(len(rows)), 5)
    r("set.seed(5); m <- gbm(y ~ a + f, 'gaussian', d, weights = w, n.trees = 20)")
    close(again.predict(rows), numbers("predict(m, d, 20)"))


@pytest.mark.parametrize(
    ("fit", "change", "message"),
    [
        ("ranger(y ~ a + b, d)", lambda d: d.assign(y=d.y + 0.01), "their y is not what"),
        ("gbm(y ~ a + b, 'gaussian', d)", lambda d: d.assign(y=d.y + 0.01), "their y is not what"),
        ("ranger(y ~ a + b, d)", lambda d: d.assign(a=d.a[::-1].array), "predicts differently"),
        ("gbm(y ~ a, 'gaussian', d, keep.data = FALSE)", lambda d: d.assign(y=-d.y), "differently"),
        ("gbm(y ~ a, 'gaussian', d, e, keep.data = FALSE)", lambda d: d[["a", "y"]], "its case w"),
    ],
)
def test_a_band_from_another_model_is_refused(rows, fit, change, message):
    with pytest.raises(rp.ModelError, match=message):
        band(rp.from_r(r(f"d <- simulate(); {fit}"), change(rows)))


@pytest.mark.parametrize("formula", ["y ~ a + b", "two ~ a + b, probability = TRUE"])
def test_a_shrunk_forest_has_curves_and_no_band(rows, formula):
    if not r("exists('hshrink')")[0]:
        pytest.skip("this ranger has no hshrink")
    fit = r(f"m <- ranger({formula}, data = simulate(), num.trees = 30, node.stats = TRUE)")
    assert "lower" in band(rp.from_r(fit, rows))
    shrunk = rp.from_r(r("hshrink(m, 1); m"), rows)
    assert rp.partial_dependence(shrunk, "a").engine == "trees"
    with pytest.raises(rp.ModelError, match="hshrink"):
        band(shrunk)


def test_a_saved_model_checks_the_rows_that_it_is_given(rows, forest, tmp_path):
    forest.save(tmp_path / "m.rds", include_data=True)
    with pytest.raises(rp.ModelError, match="their y is not what"):
        band(rp.load_model(tmp_path / "m.rds", rows.assign(y=-rows.y)))


def test_gbm_step_is_named_for_its_real_response(rows, tmp_path):
    needs("dismo")
    fit = r("""d <- simulate(); set.seed(1); capture.output(m <- dismo::gbm.step(d, c(1, 3), 6,
        n.folds = 2, learning.rate = 0.02, plot.main = FALSE, silent = TRUE)); m""")
    model = rp.from_r(fit)
    curve = rp.partial_dependence(model, "f", observed=True, bootstrap=3, threads=1)
    assert curve.label == "Mean P(y01 = 1)"
    close(curve, looped("predict(m, x, m$n.trees, 'response')", {"f": list(curve.data["f"])}))
    close(curve.observed["estimate"], rows.groupby("f", observed=True).y01.mean())
    model.save(tmp_path / "m.rds")
    assert r("is.null(readRDS(p)$gbm.call$dataframe)", p=str(tmp_path / "m.rds"))[0]


WRAPPERS = {
    "parsnip": "parsnip::fit(parsnip::rand_forest('regression', trees = 30), log(time) ~ a + f, d)",
    "workflows": """library(recipes); parsnip::fit(workflows::workflow(
        recipe(two ~ a + f + query, d) |> update_role(query, new_role = 'id') |> step_dummy(f),
        parsnip::rand_forest('classification', trees = 30)), d)""",
    "caret": """caret::train(y ~ a + f, d, method = 'ranger', num.trees = 30, preProcess = 'range',
        tuneLength = 1, trControl = caret::trainControl('cv', 2))""",
    "mlr3learners": """library(mlr3learners); l <- mlr3::lrn('regr.ranger', num.trees = 30)
        l$train(mlr3::as_task_regr(d[c('y', 'a', 'f')], target = 'y')); l""",
}


@pytest.mark.parametrize("package", WRAPPERS)
def test_wrappers_are_refitted_by_their_own_recipe(rows, package):
    needs(package)
    fit = r(f"d <- simulate(); set.seed(1); {WRAPPERS[package]}")
    curve = band(rp.from_r(fit, rows))
    close((curve["lower"] + curve["upper"]) / 2, curve["estimate"], 0.45)
    assert (curve["upper"] > curve["lower"]).all()
    other = rp.from_r(fit, frame("transform(simulate(), a = 11 - a, f = rev(f))"))
    if package == "caret":  # it keeps its training rows, and is refitted on those
        close(band(other)[["lower", "upper"]].mean(axis=1), curve["estimate"], 0.45)
        return
    with pytest.raises(rp.ModelError, match="predicts differently"):
        band(other)


def test_a_function_says_how_it_is_refitted(rows):
    def fit(sample):
        slope, intercept = np.polyfit(sample.a, sample.y, 1)
        return lambda d: intercept + slope * d.a

    curve = band(rp.from_function(fit(rows), rows[["a", "y"]], target="y", refit=fit))
    close((curve["lower"] + curve["upper"]) / 2, curve["estimate"], 0.4)
    assert (curve["upper"] > curve["lower"]).all()


def test_a_survival_forest_that_cannot_fit_in_memory_is_refused_with_the_fix():
    random = np.random.default_rng(1)
    patients = pd.DataFrame({"a": random.random(50_000), "time": random.random(50_000), "dead": 1})
    with pytest.raises(rp.InputError, match=r"would need about \d+ GB.*time_interest=100"):
        rp.fit_ranger("Surv(time, dead) ~ a", patients)
    coarse = patients.head(2_000).assign(time=lambda rows: rows.time.round(1))
    assert rp.fit_ranger("Surv(time, dead) ~ a", coarse, num_trees=5).features == ["a"]


def test_a_sum_of_names_reads_as_r_reads_it(rows):
    assert rp.fit_gbm("y ~ b + a + b + y", rows, n_trees=5).features == ["b", "a"]


def test_a_very_wide_gbm_is_the_one_that_its_terms_give():
    wide = pd.DataFrame(np.random.default_rng(0).random((60, 502))).add_prefix("x ")
    wide.insert(9, "the y", wide["x 501"] + 2 * wide["x 3"])
    by_dot = rp.fit_gbm("the y", wide, n_trees=5, seed=1)
    by_terms = rp.fit_gbm("the y", wide, n_trees=5, seed=1, weights=np.ones(60))
    assert by_dot.features == by_terms.features
    close(by_dot.predict(), by_terms.predict())
    assert by_dot.predict().std() > 0
