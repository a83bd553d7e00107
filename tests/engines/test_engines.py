"""The tree engine against substitution."""

import dataclasses
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import close, python, r, ranger_takes_missing
from hypothesis import given, settings
from hypothesis import strategies as st

import rangerpdp as rp
from rangerpdp.effects.request import Request

FEATURES = ["tied", "smooth", "few", "many", "rank", "flag"]


def simulate(seed, n, missing):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "tied": random.integers(5, size=n).astype(float),
            "smooth": random.normal(size=n),
            "few": pd.Categorical(random.choice(list("cab"), n), list("cab")),
            "many": random.choice(list("abcdefg"), n),
            "rank": pd.Categorical(random.choice(list("smx"), n), list("smx"), ordered=True),
            "flag": random.random(n) < 0.4,
        }
    )
    signal = (
        data.tied * data.flag + data.smooth + data.many.isin(list("adf")) * 2 + (data.few == "a")
    )
    data["y"] = signal + random.normal(size=n)
    data["y2"] = (data.y > data.y.median()).astype(int)
    data["y3"] = pd.qcut(data.y, 3, labels=list("vuw"))
    data["count"] = random.poisson(np.exp(signal / 4))
    data["query"] = np.arange(n) % 6
    for name in missing:
        data[name] = data[name].mask(random.random(n) < 0.15)
    return data


@st.composite
def forests(draw):
    target, extra = draw(
        st.sampled_from(
            [
                ("y", {}),
                ("y", {"quantreg": True}),
                ("y2", {"probability": True}),
                ("y3", {}),
                ("y3", {"probability": False}),
                ("Surv(count + 1, y2)", {}),
            ]
        )
    )
    mode = draw(st.sampled_from(["ignore", "order", "partition"]))
    shape = draw(st.sampled_from([{}, {}, {"max_depth": 1}, {"min_node_size": 1000}]))
    missing = ["tied", "smooth"] + ["few"] * (mode != "partition")
    can_miss = ranger_takes_missing() and "Surv" not in target and "quantreg" not in extra
    data = simulate(
        draw(st.integers(0, 99)), 60, missing if can_miss and draw(st.booleans()) else []
    )
    settings = {"num_trees": draw(st.integers(1, 8)), "respect_unordered_factors": mode}
    formula = f"{target} ~ {' + '.join(FEATURES)}"
    return rp.fit_ranger(formula, data, seed=1, **settings, **extra, **shape)


@st.composite
def boosts(draw):
    targets = {"gaussian": "y", "laplace": "y", "tdist": "y", "quantile": "y", "poisson": "count"}
    targets |= dict.fromkeys(["bernoulli", "adaboost", "huberized", "pairwise"], "y2")
    targets |= {"multinomial": "y3", "coxph": "Surv(count + 1, y2)"}
    name = draw(st.sampled_from(list(targets)))
    extra = {"quantile": {"alpha": 0.3}, "pairwise": {"group": "query", "metric": "ndcg"}}
    missing = ["tied", "smooth", "many", "rank"] * draw(st.booleans())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Setting `distribution")
        return rp.fit_gbm(
            f"{targets[name]} ~ {' + '.join(FEATURES)}",
            simulate(draw(st.integers(0, 99)), 70, missing),
            distribution={"name": name, **extra.get(name, {})},
            n_trees=draw(st.integers(1, 12)),
            interaction_depth=draw(st.integers(1, 5)),
            n_minobsinnode=draw(st.sampled_from([1, 3] if name == "coxph" else [1, 3, 16])),
            seed=1,
        )


@pytest.mark.parametrize("models", [forests(), boosts()], ids=["ranger", "gbm"])
@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_engines_agree(models, source):
    model, draw = source.draw(models), source.draw
    features = draw(st.lists(st.sampled_from(FEATURES), min_size=1, max_size=3, unique=True))
    scales = ["response", "cumhaz" if model.target.times else "link"] + ["label"] * bool(
        model.classes
    )
    options = {
        "scale": draw(st.sampled_from(scales)),
        "n_trees": draw(st.integers(1, model.target.max_trees)),
        "weights": draw(st.sampled_from([None, np.arange(len(model.data)) % 4])),
        "by": draw(st.sampled_from([None, None, "rank"])),
        "grid": {},
    }
    if model.target.has_quantiles:
        options["quantiles"] = [0.2, 0.5]
    for name in features:
        values = list(rp.partial_dependence(model, name, grid="steps").data[name].unique())
        options["grid"][name] = draw(st.permutations(values))[:5]  # on thresholds, in any order

    def both(function, *args):
        found = [function(model, *args, engine=e, **options) for e in ("trees", "substitute")]
        pd.testing.assert_frame_equal(found[0].data, found[1].data, rtol=0, atol=1e-10)

    both(rp.partial_dependence, features)
    options["grid"] = options["grid"][features[0]]
    both(rp.ice, features[0])


@pytest.fixture(scope="module")
def deep():
    """More rows than a block holds, and trees deep enough for the rows to be reordered."""
    data = simulate(1, 2100, [])
    formula = f"y ~ {' + '.join(FEATURES)}"
    return rp.fit_ranger(formula, data, num_trees=20, mtry=4, min_node_size=1, seed=1)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("oob", [False, True])
def test_many_blocks_on_any_number_of_threads(deep, threads, oob):
    options = {"weights": "count", "oob": oob}
    expected = rp.ice(deep, "tied", engine="substitute", **options)
    close(rp.ice(deep, "tied", threads=threads, **options), expected.data["estimate"])
    close(
        rp.partial_dependence(deep, "tied", threads=threads, **options),
        expected.mean().data["estimate"],
    )


@pytest.mark.parametrize(("family", "side"), [("forest", -1), ("boost", 1)])
def test_steps_are_the_exact_function(family, side, request):
    model = request.getfixturevalue(family)
    steps = rp.partial_dependence(model, "b", grid="steps")
    points, values = steps.data["b"].to_numpy(), steps.data["estimate"].to_numpy()
    close(rp.partial_dependence(model, "b", grid="steps", engine="substitute"), values)
    between = rp.partial_dependence(model, "b", grid=(points[1:] + points[:-1]) / 2)
    close(between, values[1:] if side < 0 else values[:-1])
    (layer,) = [x for x in steps.plot().layers if type(x.geom).__name__ == "geom_step"]
    assert layer.geom.params["direction"] == ("vh" if side < 0 else "hv")


@pytest.mark.parametrize("change", ["threshold", "values", "children"])
def test_trees_that_differ_from_r_are_not_used(rows, change, monkeypatch):
    model = rp.fit_ranger("y ~ a + f", rows, num_trees=5, seed=1)
    export = model.ensemble

    def as_a_future_ranger(*wanted):
        trees = export(*wanted)
        wrong = {
            "threshold": np.nextafter(trees.threshold, -np.inf),
            "values": trees.values + 1e-6,
            "children": trees.children * 2,
        }
        return dataclasses.replace(trees, **{change: wrong[change]})

    monkeypatch.setattr(model, "ensemble", as_a_future_ranger)
    with pytest.warns(rp.RangerPDPWarning, match="do not reproduce the model's predictions"):
        assert rp.partial_dependence(model, "a").engine == "substitute"
    with pytest.raises(rp.ModelError, match="do not reproduce"):
        rp.partial_dependence(model, "a", engine="trees")


def test_shrinking_the_live_forest_leaves_the_model_alone(rows):
    if not r("exists('hshrink')")[0]:
        pytest.skip("this ranger has no hshrink")
    model = rp.from_r(
        r("m <- ranger(y ~ a + b, simulate(), num.trees = 5, node.stats = TRUE)"), rows
    )
    before = rp.partial_dependence(model, "a")
    r("hshrink(m, 50)")
    close(rp.partial_dependence(model, "a", engine="substitute"), before.data["estimate"])


def test_first_compilation_says_so_and_needs_no_writable_cache():
    done = python(
        """
        import numba.core.caching, rangerpdp as rp
        numba.core.caching.CacheImpl._locator_classes.clear()  # as when no folder is writable
        model = rp.fit_gbm("Sepal.Length", rp.r_data("iris"), seed=1)
        print(rp.partial_dependence(model, "Species").engine)
        """
    )
    assert done.stdout == "trees\n"
    assert done.stderr.count("compiling the tree engine") == 1


@pytest.mark.parametrize("scale", ["response", "cumhaz"])
def test_many_times_in_any_order_keep_only_the_rises_of_the_hazard(rows, scale):
    data = rows.assign(time=rows.time + np.arange(len(rows)) / 1000)
    model = rp.fit_ranger("Surv(time, status) ~ a + b + f", data, num_trees=12, seed=1)
    known = np.array(model.target.times)
    times = np.random.default_rng(0).permutation(
        [0, *known[::2], *(known[:5] + 1e-6), data.time.max()]
    )
    options = {"times": times, "scale": scale}
    for compute in (
        lambda **engine: rp.main_effects(model, grid_size=4, **options, **engine),
        lambda **engine: rp.partial_dependence(model, "f", oob=True, **options, **engine),
        lambda **engine: rp.ice(model, "f", sample=5, **options, **engine),
        lambda **engine: rp.interactions(model, ["a", "f"], sample=20, **options, **engine),
    ):
        close(compute(engine="trees").data.estimate, compute(engine="substitute").data.estimate)
    (layout,) = model.cache.values()
    assert layout.values.shape[1] < len(times) / 3
    assert Request.prepare(model, options).engine.linear_time == (scale == "cumhaz")


@pytest.mark.parametrize("threads", [1, 3])
def test_a_forest_too_large_for_the_cache_gives_the_same_in_pieces(threads, monkeypatch):
    data = simulate(0, 1300, [])
    model = rp.fit_ranger(f"y3 ~ {' + '.join(FEATURES)}", data, num_trees=150, seed=1)
    options = {"weights": np.arange(1300.0), "threads": threads}

    def answers():
        yield rp.partial_dependence(model, ["smooth", "many"], oob=True, **options)
        yield rp.partial_dependence(model, "tied", threads=threads)
        yield rp.interactions(model, ["smooth", "tied"], **options)

    whole = list(answers())
    monkeypatch.setattr("rangerpdp.engines.tree.walker._CACHED_NODES", 9_000)
    monkeypatch.setattr("rangerpdp.engines.tree.walker._TASK_NODES", 9_000)
    for in_pieces, expected in zip(answers(), whole, strict=True):
        close(in_pieces, expected.data.estimate)
