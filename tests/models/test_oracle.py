"""Every kind of model, fitted in R and in Python, against a brute-force loop in plain R."""

import numpy as np
import pytest
from helpers import ENGINES, close, frame, needs, numbers, r, ranger_takes_missing, stated_levels

import rangerpdp as rp

pytestmark = pytest.mark.filterwarnings("ignore:Setting `distribution")

X = "~ a + b + f + o"
GRIDS = {"a": [1.5, 4.0, 4.05, 9.0], "f": ["low", "mid", "high", "top"]}
PREDICT = "predict(m, x)$predictions"
FORESTS = {
    "regression": ("y", "", {}, PREDICT),
    "log target": ("log(time)", "", {}, PREDICT),
    "order": (
        "y",
        "respect.unordered.factors = 'order'",
        {"respect_unordered_factors": "order"},
        PREDICT,
    ),
    "partition": (
        "y",
        "respect.unordered.factors = 'partition'",
        {"respect_unordered_factors": "partition"},
        PREDICT,
    ),
    "extratrees": ("y", "splitrule = 'extratrees'", {"splitrule": "extratrees"}, PREDICT),
    "weights": ("y", "case.weights = d$e", {"case_weights": "e"}, PREDICT),
    "two classes": ("two", "probability = TRUE", {}, PREDICT + "[, 'Yes']"),
    "three classes": ("three", "probability = TRUE", {}, PREDICT + "[, c('y', 'z', 'x')]"),
    "votes": ("three", "", {"probability": False}, "vote_shares(m, x)"),
}
BOOSTS = {
    "gaussian": ("y", None),
    "laplace": ("y", None),
    "tdist": ("y", None),
    "bernoulli": ("y01", None),
    "adaboost": ("y01", None),
    "huberized": ("y01", None),
    "poisson": ("count", None),
    "multinomial": ("three", None),
    "coxph": ("Surv(time, status)", None),
    "quantile": ("y", ("alpha = 0.8", {"alpha": 0.8})),
    "pairwise": ("y01", ("group = 'query', metric = 'conc'", {"group": "query", "metric": "conc"})),
}


def agree(models, answer, engines=ENGINES, grids=GRIDS, **options):
    for feature, grid in grids.items():
        expected = numbers(f"brute_force(function(x) {answer}, d, '{feature}', grid)", grid=grid)
        for model in models:
            for engine in engines:
                result = rp.partial_dependence(model, feature, grid=grid, engine=engine, **options)
                assert result.engine == engine
                close(result, expected)


@pytest.mark.parametrize("kind", FORESTS)
def test_forests(kind):
    target, in_r, in_python, answer = FORESTS[kind]
    data = frame("d <- simulate()")
    fit = r(f"m <- ranger({target} {X}, d, num.trees = 15, seed = 3 {in_r and ', ' + in_r})")
    loaded = rp.from_r(fit, data, levels=stated_levels(data, "f", "o"))
    fitted = rp.fit_ranger(f"{target} {X}", data, num_trees=15, seed=3, **in_python)
    assert loaded.target.name == fitted.target.name == target
    agree([loaded, fitted], answer)


def test_forest_with_missing_values():
    data = frame("d <- simulate(missing = TRUE)")
    if not ranger_takes_missing():
        model = rp.fit_ranger(f"y {X}", data.dropna(), num_trees=5)
        with pytest.raises(rp.InputError, match=r"missing values.*0\.17"):
            rp.partial_dependence(model, "b", data=data)
        return
    fit = r(f"m <- ranger(y {X}, d, num.trees = 15, seed = 3)")
    agree([rp.from_r(fit, data), rp.fit_ranger(f"y {X}", data, num_trees=15, seed=3)], PREDICT)


def test_partition_mode_refuses_a_missing_level(rows):
    model = rp.fit_ranger(f"y {X}", rows, num_trees=3, respect_unordered_factors="partition")
    with pytest.raises(rp.InputError, match="'f' has 1 missing values"):
        model.predict(rows.assign(f=rows.f.mask(rows.index == 0)))


@pytest.mark.parametrize("name", BOOSTS)
def test_boosting(name):
    target, extra = BOOSTS[name]
    data = frame("d <- simulate(missing = TRUE)")
    in_r = f"list(name = '{name}' {', ' + extra[0] if extra else ''})"
    fit = r(f"set.seed(3); m <- gbm({target} {X}, {in_r}, d, n.trees = 20, interaction.depth = 3)")
    distribution = {"name": name, **extra[1]} if extra else name
    fitted = rp.fit_gbm(
        f"{target} {X}", data, distribution=distribution, n_trees=20, interaction_depth=3, seed=3
    )
    kept = rp.from_r(fit)
    np.testing.assert_array_equal(kept.data["b"], data["b"])
    for scale in ("response", "link"):
        answer = f"matrix(predict(m, x, 20, type = '{scale}'), nrow(x))"
        agree([kept, fitted], answer, scale=scale)


def test_gbm_with_weights_offset_and_held_out_rows():
    data = frame("d <- simulate()")
    formula = f"count {X} + offset(log(e))"
    fit = r(f"""set.seed(3)
        m <- gbm({formula}, 'poisson', d, weights = time, n.trees = 200, train.fraction = 0.7)""")
    fitted = rp.fit_gbm(
        formula,
        data,
        distribution="poisson",
        weights="time",
        n_trees=200,
        train_fraction=0.7,
        seed=3,
    )
    assert (
        rp.partial_dependence(fitted, "a").n_trees == numbers("which.min(m$valid.error)")[0] < 200
    )
    agree([rp.from_r(fit), fitted], "predict(m, x, type = 'response')")
    agree([fitted], "predict(m, x, 7, type = 'response')", n_trees=7)


def test_cross_validated_gbm_is_the_one_that_r_fits():
    data = frame("d <- simulate()")
    r(f"set.seed(3); m <- gbm(y {X}, 'gaussian', d, n.trees = 150, cv.folds = 2, n.cores = 2)")
    fitted = rp.fit_gbm(f"y {X}", data, n_trees=150, cv_folds=2, seed=3)
    agree([fitted], "predict(m, x)")


def test_gbm_fit_matches_columns_by_name_here():
    data = frame("d <- simulate()")
    fit = r("""m <- gbm.fit(d[c('f', 'b', 'a')], d$y, distribution = 'gaussian', n.trees = 20,
        shrinkage = 0.1, verbose = FALSE)""")
    agree([rp.from_r(fit, data)], "predict(m, x[c('f', 'b', 'a')], 20)")


def test_gbm_interaction_terms_use_the_trees():
    data = frame("d <- simulate()")
    fit = r("set.seed(3); m <- gbm(y ~ a:b + f, 'gaussian', d, n.trees = 20)")
    agree(
        [rp.from_r(fit), rp.fit_gbm("y ~ a:b + f", data, n_trees=20, seed=3)], "predict(m, x, 20)"
    )


@pytest.mark.parametrize("family", ["gbm", "ranger"])
def test_terms_that_mix_features_are_substituted(family):
    data = frame("d <- simulate()")
    if family == "gbm":
        formula, answer = "y ~ log(a) + I(a * b) + f", "predict(m, x, 20)"
        fit = r(f"set.seed(3); m <- gbm({formula}, 'gaussian', d, n.trees = 20)")
        fitted = rp.fit_gbm(formula, data, n_trees=20, seed=3)
    else:
        formula, answer = "y ~ a * b + f", "{ x$`a:b` <- x$a * x$b; predict(m, x)$predictions }"
        fit = r(f"m <- ranger({formula}, d, num.trees = 15, seed = 3)")
        fitted = rp.fit_ranger(formula, data, num_trees=15, seed=3)
    agree([rp.from_r(fit, data, levels=stated_levels(data, "f")), fitted], answer, ["substitute"])
    assert rp.partial_dependence(fitted, "a").engine == "substitute"
    with pytest.raises(rp.ModelError, match=r"formula has the .* terms.*engine='substitute'"):
        rp.partial_dependence(fitted, "a", engine="trees")


OTHERS = {
    "lm": ([], "lm(y ~ poly(a, 2) + b * f + o, d)", "predict(m, x)"),
    "glm": ([], "glm(two ~ a + b + f, binomial, d)", "predict(m, x, type = 'response')"),
    "poisson glm": (
        [],
        "glm(count ~ a + f, poisson, d, offset = log(e))",
        "predict(m, x, type = 'response')",
    ),
    "randomForest": (
        ["randomForest"],
        f"randomForest::randomForest(y {X}, d, ntree = 10)",
        "predict(m, x)",
    ),
    "randomForest votes": (
        ["randomForest"],
        "randomForest::randomForest(d[1:4], d$three, ntree = 10)",
        "predict(m, x, type = 'prob')",
    ),
    "parsnip": (
        ["parsnip"],
        "parsnip::fit(parsnip::rand_forest('classification', trees = 9), two ~ log(a) + f, d)",
        "predict(m, x, type = 'prob')$.pred_Yes",
    ),
    "parsnip x y": (
        ["parsnip"],
        "parsnip::fit_xy(parsnip::rand_forest('regression', trees = 9), d[1:4], d$y)",
        "predict(m, x)$.pred",
    ),
    "workflow": (
        ["workflows", "recipes", "parsnip"],
        f"""parsnip::fit(workflows::workflow(
        recipes::step_normalize(recipes::recipe(y {X}, d), a),
        parsnip::rand_forest('regression', trees = 9)), d)""",
        "predict(m, x)$.pred",
    ),
    "caret": (
        ["caret"],
        f"""caret::train(y {X}, d, method = 'ranger', num.trees = 9,
        preProcess = c('center', 'scale'),
        trControl = caret::trainControl('none'), tuneLength = 1)""",
        "predict(m, x)",
    ),
    "caret gbm": (
        ["caret"],
        """caret::train(d[1:4], d$two, method = 'gbm', verbose = FALSE,
        trControl = caret::trainControl('none'), tuneLength = 1)""",
        "predict(m, x, type = 'prob')$Yes",
    ),
}


@pytest.mark.parametrize("kind", OTHERS)
def test_other_models_use_their_own_predict(kind):
    packages, fit, answer = OTHERS[kind]
    needs(*packages)
    data = frame("d <- simulate()")
    as_text = data.astype({"f": str})
    levels = stated_levels(data, "o") if kind == "randomForest" else None  # it stores codes only
    fitted = r(f"m <- {fit}")
    agree(
        [rp.from_r(fitted, rows, levels=levels) for rows in (as_text, data)], answer, ["substitute"]
    )
    assert len(rp.from_r(fitted, levels=levels).predict(data)) == len(data)


def test_glm_link_is_its_own():
    data = frame("d <- simulate()")
    model = rp.from_r(r("m <- glm(two ~ a + f, binomial('probit'), d)"), data)
    agree([model], "predict(m, x)", ["substitute"], scale="link")
    assert rp.partial_dependence(model, "a", scale="link").label == "Mean probit of P(two = Yes)"


def test_forest_link_scales(rows, classifier):
    r("d <- simulate(); clip <- function(p) pmin(pmax(p, 1e-6), 1 - 1e-6)", m=classifier.to_r())
    answer = f"{{ l <- log(clip({PREDICT})); l - rowMeans(l) }}"
    agree([classifier], answer, scale="link")
    binary = rp.fit_ranger(f"two {X}", rows, num_trees=15, seed=1)
    r("m", m=binary.to_r())
    agree([binary], f"qlogis(clip({PREDICT}[, 'Yes']))", scale="link")
    agree([binary], f"(sign({PREDICT}[, 'Yes'] - 0.5) + 1) / 2", scale="label")


@pytest.mark.parametrize("scale", ["response", "cumhaz"])
def test_survival_is_read_from_the_step_function(scale):
    data = frame("d <- simulate()")
    fit = r(f"m <- ranger(Surv(time, status) {X}, d, num.trees = 10, seed = 3)")
    times = [0.0, float(data.time[data.status == 1].iloc[0]), 17.77, data.time.max()]
    fitted = rp.fit_ranger(f"Surv(time, status) {X}", data, num_trees=10, seed=3)
    curve, start = ("survival", 1) if scale == "response" else ("chf", 0)
    r("times", times=times)
    answer = (
        f"cbind({start}, predict(m, x)${curve})[, findInterval(times, m$unique.death.times) + 1]"
    )
    loaded = rp.from_r(fit, data, levels=stated_levels(data, "f", "o"))
    agree([loaded, fitted], answer, times=times, scale=scale)
    assert set(rp.partial_dependence(fitted, "a").data["output"]) < set(data.time[data.status == 1])
    close(fitted.predict(data.head(1)).iloc[0], numbers("predict(m, d[1, ])$survival"))


def test_quantile_forests():
    data = frame("d <- simulate()")
    fit = r(f"set.seed(3); m <- ranger(y {X}, d, num.trees = 25, seed = 3, quantreg = TRUE)")
    fitted = rp.fit_ranger(f"y {X}", data, num_trees=25, seed=3, quantreg=True)
    answer = "predict(m, x, type = 'quantiles', quantiles = c(0.1, 0.75))$predictions"
    loaded = rp.from_r(fit, data, levels=stated_levels(data, "f", "o"))
    agree([loaded, fitted], answer, quantiles=[0.1, 0.75])
    few = [rp.ice(fitted, "f", quantiles=0.5, n_trees=6, engine=engine) for engine in ENGINES]
    close(few[0], few[1].data["estimate"])


@pytest.mark.parametrize(
    ("target", "extra", "by_tree", "options"),
    [
        ("y", "", "p$predictions", {}),
        ("two", ", probability = TRUE", "p$predictions[, 'Yes', ]", {}),
        ("three", "", "(p$predictions == 3)", {"classes": "x"}),
        (
            "Surv(time, status)",
            "",
            "p$chf[, findInterval(20, m$unique.death.times), ]",
            {"times": 20, "scale": "cumhaz"},
        ),
    ],
)
def test_out_of_bag(target, extra, by_tree, options):
    data = frame("d <- simulate()")
    fit = r(f"m <- ranger({target} {X}, d, num.trees = 6, seed = 3, keep.inbag = TRUE{extra})")
    model = rp.from_r(fit, data, levels=stated_levels(data, "f", "o"))
    expected = numbers(f"""sapply(c(2, 8), function(v) {{
        x <- d; x$a <- v; p <- predict(m, x, predict.all = TRUE)
        mean(out_of_bag_mean(m, {by_tree}))
    }})""")
    for engine in ENGINES:
        common = {"grid": [2, 8], "oob": True, "engine": engine, **options}
        result = rp.partial_dependence(model, "a", **common)
        close(result, expected)
        close(rp.ice(model, "a", **common).mean(), expected)
    assert result.n_rows == numbers("length(out_of_bag_mean(m, 1))")[0] < len(data)
    with pytest.raises(rp.InputError, match="in their order"):
        rp.partial_dependence(model, "a", oob=True, data=data.iloc[::-1], **options)


@pytest.mark.parametrize(("name", "target"), [("gaussian", "y"), ("bernoulli", "y01")])
@pytest.mark.parametrize("features", [["a"], ["f"], ["b", "f"]])
def test_traversal_is_plot_gbm(name, target, features):
    frame("d <- simulate(missing = TRUE)")
    model = rp.from_r(
        r(f"m <- gbm({target} {X}, '{name}', d, n.trees = 30, interaction.depth = 4)")
    )
    kind = "response" if name == "bernoulli" else "link"
    r("vars", vars=features)
    expected = frame(
        f"plot(m, vars, continuous.resolution = 9, return.grid = TRUE, type = '{kind}')"
    )
    grid = {feature: list(expected[feature].unique()) for feature in features}
    result = rp.partial_dependence(model, features, grid=grid, estimator="traversal")
    close(result, expected.sort_values(features)["y"])
    assert "traversal" in result.label
