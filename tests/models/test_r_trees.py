"""Small tree models from R's packages against their own predict, at and beside their thresholds."""

import numpy as np
import pytest
from helpers import close, frame, needs, numbers, r
from hypothesis import given, settings
from hypothesis import strategies as st

import rangerpdp as rp

COLUMNS = ["a", "b", "f", "o", "zeros"]
X = "d[c('a', 'b', 'f', 'o', 'zeros')]"


@st.composite
def random_forests(draw):
    y = draw(st.sampled_from(["y", "two", "three"]))
    given = draw(st.sampled_from([f"{X}, d${y}", f"{y} ~ a + b + f + o + zeros, d"]))
    extra = draw(st.sampled_from(["nodesize = 1", "maxnodes = 2", "corr.bias = TRUE"]))
    answer = "predict(m, x)" if y == "y" else "predict(m, x, type = 'prob')"
    return f"randomForest::randomForest({given}, ntree = 9, {extra})", answer, False


@st.composite
def rparts(draw):
    y = draw(st.sampled_from(["y", "two", "three", "cbind(e, count)"]))
    a = draw(st.sampled_from(["a", "log(a)", "I(-a)"]))
    control = f"usesurrogate = {draw(st.integers(0, 2))}, maxdepth = {draw(st.integers(1, 4))}"
    fit = f"rpart::rpart({y} ~ {a} + b + f + o + zeros, d, minsplit = 6, cp = 0, {control})"
    return fit, "predict(m, x)", draw(st.booleans())


@st.composite
def xgboosts(draw):
    y = draw(st.sampled_from(["y", "two", "three", "count, objective = 'count:poisson'"]))
    extras = ["max_cat_to_onehot = 9", "max_cat_to_onehot = 1", "num_parallel_tree = 2"]
    extra = draw(st.sampled_from([*extras, "eval_set = 0.3, early_stopping_rounds = 1"]))
    fit = f"xgboost::xgboost({X}, d${y}, nrounds = 5, nthreads = 1, verbosity = 0, {extra})"
    return fit, "predict(m, x)", draw(st.booleans())


@st.composite
def lightgbms(draw):
    y, objective = draw(
        st.sampled_from(
            [
                ("d$y", "'regression'"),
                ("d$count", "'poisson'"),
                ("d$y01", "'binary'"),
                ("as.integer(d$three) - 1", "'multiclass', num_class = 3"),
            ]
        )
    )
    extra = draw(
        st.sampled_from(["cat_smooth = 1", "zero_as_missing = TRUE", "use_missing = FALSE"])
    )
    fit = f"""lightgbm::lgb.train(list(objective = {objective}, {extra}, min_data_in_leaf = 3,
        min_data_per_group = 3, verbose = -1, num_threads = 1),
        lightgbm::lgb.Dataset(as.matrix({X}), label = {y}, categorical_feature = 3:4), 4)"""
    return fit, "predict(m, as.matrix(x))", draw(st.booleans())


MODELS = {
    "randomForest": random_forests(),
    "rpart": rparts(),
    "xgboost": xgboosts(),
    "lightgbm": lightgbms(),
}


@pytest.mark.parametrize("package", MODELS)
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_the_trees_are_the_model(package, source):
    needs(package)
    fit, answer, missing = source.draw(MODELS[package])
    coded = "d[c('f', 'o')] <- lapply(d[c('f', 'o')], as.double);" * (package == "lightgbm")
    data = frame(f"""d <- simulate(70, {source.draw(st.integers(1, 99))}, {str(missing).upper()})
        d$zeros <- d$count %% 4 - 1; {coded} {X}""")
    levels = {name: list(data[name].cat.categories) for name in data.select_dtypes("category")}
    model = rp.from_r(r(f"m <- {fit}"), data, levels=levels)

    feature = source.draw(st.sampled_from(COLUMNS))
    grid = levels.get(feature)
    if grid is None:
        steps = rp.partial_dependence(model, feature, grid="steps").data[feature].unique()
        steps = steps[:: 1 + len(steps) // 4]
        beside = [np.nextafter(steps, -9e9), steps, np.nextafter(steps, 9e9)]
        grid = np.unique(np.clip(beside, data[feature].min(), data[feature].max())).tolist()
    curves = rp.ice(model, feature, grid=grid, engine="trees")
    own = numbers(
        f"""lapply(grid, function(value) {{
            x <- {X}; x[['{feature}']][] <- value; own <- as.matrix({answer})
            t(if (ncol(own) == 2) own[, 2] else own)
        }})""",
        grid=grid,
    )
    tolerance = 2e-6 * np.abs(own).max() if package == "xgboost" else 1e-10
    close(curves, own.reshape(len(grid), -1).T, tolerance)
