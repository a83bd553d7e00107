"""The flags that say how a saved model is to be read, and the files of Python models."""

import io

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from helpers import close, looped, needs, numbers, r
from sklearn import compose, ensemble, linear_model, pipeline, preprocessing

GRID = {"a": [2.0, 8.0]}
PD = "pd d.csv --feature a --grid 2,8 --model"


def curve(run, line):
    code, out, err = run(line)
    assert code == 0, err
    return pd.read_csv(io.StringIO(out))


def refusal(run, line):
    code, _, err = run(line)
    assert code == 2, err
    return " ".join(err.split())


def save(fit, tmp_path):
    r(f"d <- simulate(); m <- {fit}; saveRDS(m, path)", path=str(tmp_path / "m.rds"))


def test_your_own_predict(run, tmp_path):
    save("lm(log(e) ~ a + f, d)", tmp_path)
    table = curve(run, f"{PD} m.rds --predict function(fit,x)exp(predict(fit,x))+x$b")
    close(table["estimate"], looped("exp(predict(m, x)) + x$b", GRID))
    assert "--predict must be an R function" in refusal(run, f"{PD} m.rds --predict 1")
    assert "--predict goes with --model" in refusal(
        run, "pd d.csv --target y --feature a --predict f"
    )


def test_a_package_that_the_formula_needs(run, tmp_path):
    needs("MASS")
    save("{ ginv <- MASS::ginv; lm(y ~ I(a * c(ginv(2))), d) }", tmp_path)
    expected = looped("predict(m, x)", GRID)
    r("rm(ginv)")
    assert "ginv" in refusal(run, f"{PD} m.rds")
    close(curve(run, f"{PD} m.rds --package MASS")["estimate"], expected)
    assert "nosuch is not installed" in run(f"{PD} m.rds --package nosuch")[2]


@pytest.mark.parametrize("fit", ["ranger(y ~ t + day, d)", "rpart::rpart(y ~ t + day, d)"])
def test_timestamps_wait_for_their_zone(run, tmp_path, fit):
    needs("rpart")
    r(
        f"""d <- data.frame(t = as.POSIXct('2024-01-01', 'America/New_York') + 3600 * 1:99,
            day = as.Date('2020-01-01') + 1:99 %% 7, y = 1:99 + 9 * 1:99 %% 7)
        write.csv(d, file.path(path, 'd.csv'), row.names = FALSE)
        saveRDS(m <- {fit}, file.path(path, 'm.rds'))""",
        path=str(tmp_path),
    )
    line = "pd d.csv --model m.rds --feature day --grid 2020-01-03"
    assert "--timezone" in refusal(run, line)
    expected = numbers("""own <- predict(m, transform(d, day = as.Date('2020-01-03')))
        mean(if (is.list(own)) own$predictions else own)""")
    close(curve(run, f"{line} --timezone America/New_York")["estimate"], expected)


def test_the_target_of_a_fit_through_x_and_y(run, tmp_path):
    save("ppr(as.matrix(d[c('b', 'a')]), (y <- d$y)[TRUE], nterms = 1)", tmp_path)
    r("m$call$y <- quote(y); saveRDS(m, path)")
    assert "Mean predicted response" in run(f"{PD} m.rds")[2]
    table = curve(run, f"{PD} m.rds --target y")
    close(table["estimate"], looped("predict(m, as.matrix(x[c('b', 'a')]))", GRID))
    assert "Mean predicted y" in run(f"{PD} m.rds --target y")[2]


@pytest.mark.parametrize("name", ["m.json", "m.txt", "m.joblib", "bare.joblib"])
def test_the_files_of_python_models(run, rows, tmp_path, name):
    x = rows[["f", "b", "a"]].rename(columns={"b": "b b"})
    rows[["a", "b", "f", "y"]].rename(columns={"b": "b b"}).to_csv("d.csv", index=False)
    dummies = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["f"]), remainder="passthrough"
    )
    light = lgb.LGBMRegressor(n_estimators=5, verbose=-1, min_data_per_group=3)
    estimator = {
        "m.json": xgb.XGBRegressor(n_estimators=5, enable_categorical=True),
        "m.joblib": pipeline.make_pipeline(dummies, ensemble.RandomForestRegressor(3)),
    }.get(name, light)
    estimator.fit(x, rows.y)
    if name.endswith("joblib"):
        joblib.dump(estimator, name)
    else:
        getattr(estimator, "booster_", estimator).save_model(name)
    table = curve(run, f"{PD} {name} --target y")
    close(table["estimate"], [estimator.predict(x.assign(a=a)).mean() for a in GRID["a"]], 1e-5)
    assert "Mean predicted y" in run(f"{PD} {name} --target y")[2]
    assert "--timezone is for models from R" in refusal(run, f"{PD} {name} --timezone UTC")


def test_what_a_booster_does_not_record_has_flags(run, rows):
    x, margin = rows[["a", "b"]], np.full(len(rows), 5.0)
    rows[["a", "b", "e", "y"]].to_csv("few.csv", index=False)
    boost = xgb.XGBRegressor(n_estimators=9).fit(x, rows.y, base_margin=margin)
    boost.save_model("m.json")

    def estimate(flags):
        code, table, _ = run(f"pd few.csv --model m.json --feature a --grid 5 {flags}")
        assert code == 0
        return [float(table.splitlines()[1].split(",")[1])]

    close(estimate(""), boost.predict(x.assign(a=5.0), base_margin=0 * margin).mean(), 1e-5)
    close(estimate("--no-margin"), boost.predict(x.assign(a=5.0)).mean(), 1e-5)
    close(estimate("--no-margin --missing 5"), boost.predict(x.assign(a=np.nan)).mean(), 1e-5)
    joblib.dump(linear_model.Ridge().fit(x, rows.y, sample_weight=rows.e**4), "ridge.joblib")
    rows.assign(w=rows.e**4)[["a", "b", "w", "y"]].to_csv("few.csv", index=False)
    line = "pd few.csv --model ridge.joblib --target y --feature a --bootstrap 2 --threads 1"
    assert "state them with --case-weights" in run(line)[2]
    assert run(f"{line} --case-weights w")[0] == 0
