import select
import subprocess
import sys
import textwrap
import time
import warnings

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import ENGINES, close, numbers, python, r, stated_levels

import rangerpdp as rp
from rangerpdp.effects.axes import axes_of
from rangerpdp.effects.bootstrap import BandOptions, Bootstrap, resample
from rangerpdp.effects.request import Request
from rangerpdp.io.progress import silent
from rangerpdp.models.capabilities import Refit


def test_bootstrap_is_seeded_whatever_the_workers(classifier):
    options = {"bootstrap": 6, "grid": [2, 8], "by": "two", "classes": "x"}
    serial = rp.partial_dependence(classifier, "a", threads=1, seed=1, **options)
    spawned = rp.partial_dependence(classifier, "a", threads=2, seed=1, **options)
    pd.testing.assert_frame_equal(serial.data, spawned.data)
    curves = serial.refits["estimate"].to_numpy().reshape(6, 4)
    close(serial.data["lower"], np.quantile(curves, 0.025, axis=0))
    assert (serial.data["upper"] > serial.data["lower"]).all()
    centred = serial.centered()
    close(
        centred.refits.groupby(["refit", "group"], observed=True).estimate.diff().dropna(),
        np.diff(curves)[:, ::2],
    )
    close(
        centred.data["upper"],
        np.quantile(centred.refits["estimate"].to_numpy().reshape(6, 4), 0.975, axis=0),
    )
    other = rp.partial_dependence(classifier, "a", threads=1, seed=2, **options)
    assert (other.data["lower"] != serial.data["lower"]).any()


@pytest.mark.parametrize(
    "fit",
    [
        "ranger(two ~ a + f, d, num.trees = 7, mtry = 2, max.depth = 2, "
        "probability = TRUE, sample.fraction = 0.4)",
        "gbm(count ~ a + f + offset(log(e)), 'poisson', d, n.trees = 7, "
        "shrinkage = 0.3, interaction.depth = 2)",
    ],
)
def test_refits_use_the_settings_of_a_model_from_r(rows, fit):
    model = rp.from_r(
        r(f"d <- simulate(); m <- {fit}"), rows.astype({"f": str}), levels=stated_levels(rows, "f")
    )
    again = model.refit(model.target.default_trees).fit(np.arange(len(rows)), 5)
    seeded = fit[:-1] + ", seed = 5)" if "ranger" in fit else fit
    expected = numbers(f"""set.seed(5); m <- {seeded}
        if (inherits(m, 'gbm')) predict(m, d, 7, 'response') else predict(m, d)$predictions""")
    close(np.ravel(again.predict(rows), order="F"), expected)


@pytest.mark.parametrize("engine", ENGINES)
def test_resamples_that_lose_a_level_or_class_are_counted(rows, engine):
    data = rows.astype({"f": str, "three": str})
    data.loc[0, "f"], data.loc[1, "three"] = "rare", "odd"
    model = rp.fit_ranger("three ~ a + f", data, num_trees=5, seed=1)
    result = rp.partial_dependence(model, "f", bootstrap=8, threads=1, engine=engine)
    assert 0 < result.n_repaired < 8
    assert result.data[["lower", "upper"]].notna().all().all()
    assert f"{result.n_repaired} resamples lost" in result.plot().labels.caption.replace("\n", " ")
    for seed in range(20):
        assert {0, 1} <= set(resample(model.refit(5), np.random.default_rng(seed))[0])


def test_models_that_cannot_be_refitted_say_so(rows):
    weighted = r(
        "d <- simulate(); lost <- d$e; ranger(y ~ a + b, d, num.trees = 5, case.weights = lost)"
    )
    r("rm(lost)")
    plain = r("ranger(y ~ a + b, d, num.trees = 5)")
    for model, message in (
        (rp.from_function(lambda d: d.a, rows), "cannot be refitted"),
        (rp.from_r(weighted, rows), "does not record its case weights"),
        (rp.from_r(plain, rows.head(50)), "120 training rows"),
    ):
        with pytest.raises(rp.ModelError, match=message):
            rp.partial_dependence(model, "a", bootstrap=5)
    with pytest.raises(rp.ModelError, match="keep_inbag=True"):
        rp.partial_dependence(rp.from_r(plain, rows), "a", oob=True)


def test_survival_and_quantile_forests_bootstrap(rows, survival):
    quantile = rp.fit_ranger("y ~ a + f", rows, num_trees=20, quantreg=True, seed=1)
    for model, options in ((survival, {}), (quantile, {"quantiles": [0.1, 0.9]})):
        table = rp.partial_dependence(model, "f", bootstrap=5, threads=1, **options).data
        assert np.corrcoef(table["estimate"], table["lower"] + table["upper"])[0, 1] > 0.9


def test_level_sets_the_band(boost):
    result = rp.partial_dependence(boost, "a", grid=[5], bootstrap=5, level=0.5, threads=1)
    close(np.ravel(result.data[["lower", "upper"]]), np.sort(result.refits["estimate"])[[1, 3]])


def test_any_statistic_sees_the_refits_of_the_band(boost):
    def rise(engine, rows, grids):
        return [np.diff(engine.mean(rows, grids[0], None)[:, 0])]

    options = {"grid": [2, 8], "threads": 1}
    request = Request.prepare(boost, options)
    plan = Bootstrap.plan(request, BandOptions(3), cells=1)
    (rises,) = plan.run(request, [axes_of(request, ["a"])], rise, silent)
    curves = rp.partial_dependence(boost, "a", bootstrap=3, **options).refits["estimate"]
    close(rises.curves[:, 0], np.diff(curves)[::2])


@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "loky"])
def test_other_backends_give_the_same_band(boost, backend):
    expected = rp.partial_dependence(boost, "f", bootstrap=4, threads=1)
    with joblib.parallel_config(backend=backend):
        result = rp.partial_dependence(boost, "f", bootstrap=4, threads=2)
    pd.testing.assert_frame_equal(result.data, expected.data)


def test_threads_keep_refits_quiet_and_leave_the_warning_filters_alone(rows):
    with pytest.warns(rp.RWarning, match="no variation"):
        model = rp.fit_gbm("y ~ a + flat", rows.assign(flat=1.0), n_trees=5, seed=1)
    before = list(warnings.filters)
    with joblib.parallel_config(backend="threading"):
        rp.partial_dependence(model, "a", grid=[5], bootstrap=12, threads=4)
    assert warnings.filters == before
    with pytest.warns(rp.RWarning, match="no variation"):
        rp.fit_gbm("y ~ a + flat", model.data, n_trees=5, seed=1)


def test_the_warning_filters_are_unchanged_even_during_a_refit(boost):
    """Threads that each change them and put them back can do so in the wrong order."""
    before, request = list(warnings.filters), Request.prepare(boost, {"threads": 1})
    plan = Bootstrap.plan(request, BandOptions(2), cells=1)
    seen = plan.run(request, [], lambda *_: [warnings.filters == before], silent)
    assert seen[0].curves.tolist() == [True, True]


def test_refits_are_averaged_with_the_weights(rows, boost):
    options = {"grid": [2, 8], "bootstrap": 2, "threads": 1}
    weighted = rp.partial_dependence(boost, "a", weights="y01", **options)
    kept = rp.partial_dependence(boost, "a", data=rows[rows.y01 == 1], **options)
    close(weighted.refits["estimate"], kept.refits["estimate"])


def test_a_refit_may_order_its_features_and_levels_otherwise():
    def fitted(data):
        return rp.from_function(lambda d: d.x + 10.0 * (d.f == "v"), data)

    data = pd.DataFrame({"x": [1.0, 3], "f": pd.Categorical(["u", "v"])})
    turned = data[["f", "x"]].assign(f=data.f.cat.reorder_categories(["v", "u"]))
    model = fitted(data)
    model.refit = lambda n_trees: Refit(data, lambda rows, seed: fitted(turned), ())
    result = rp.partial_dependence(model, "f", bootstrap=2, threads=1)
    close(result.refits["estimate"], [2, 12, 2, 12])


def disturbed(how, backend):
    """What a long bootstrap raises if `how` is done to it, and how many workers outlive it."""
    done = python(
        f"""
        import contextlib, os, signal
        import joblib, psutil, rangerpdp as rp

        def workers():
            every = psutil.Process().children()  # with loky's resource trackers
            return [p for p in every if not any(a.startswith("from ") for a in p.cmdline())]

        def disturb(*_):
            if len(workers()) < 2:
                signal.alarm(1)
            else:
                {how}

        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = rp.fit_ranger("mpg", rp.r_data("mtcars"), seed=1)
        signal.signal(signal.SIGALRM, disturb)
        signal.alarm(5 if {backend!r} else 2)
        try:
            with joblib.parallel_config({backend!r}) if {backend!r} else contextlib.nullcontext():
                rp.partial_dependence(model, "cyl", bootstrap=50_000, threads=2)
        except (KeyboardInterrupt, rp.RangerPDPError) as error:
            print(type(error).__name__, len(workers()), error)
        """
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize("backend", [None, "loky"])
def test_a_killed_worker_is_a_short_error(backend):
    said = disturbed("workers()[0].kill()", backend)
    assert said.startswith("RangerPDPError 0 A process that refits the model was killed")
    assert "Traceback" not in said


@pytest.mark.parametrize("backend", [None, "loky"])
def test_ctrl_c_leaves_no_worker(backend):
    said = disturbed("os.kill(os.getpid(), signal.SIGINT)", backend)
    assert said.strip() == "KeyboardInterrupt 0"


ENDLESS = {
    "a Python model": """
        from sklearn.linear_model import Ridge
        cars = rp.r_data("mtcars")
        model = rp.from_python(Ridge().fit(cars[["wt"]], cars.mpg), cars, target="mpg")
        print(flush=True)
        rp.partial_dependence(model, "wt", bootstrap=100_000, threads=2)
    """,
    "a fork": """
        from rangerpdp.bridge.forks import in_forks
        print(flush=True)
        list(in_forks(time.sleep, [600, 600], 2))
    """,
    "a fresh R": """
        from rangerpdp.bridge.isolation import call_apart
        rp.set_seed(1)
        print(flush=True)
        call_apart("base", "Sys.sleep", 600, draws=False, quiet=True)
    """,
}


@pytest.mark.parametrize(
    ("work", "how"), [("a Python model", "terminate"), *((work, "kill") for work in ENDLESS)]
)
def test_workers_end_with_a_process_that_is_killed(work, how):
    code = "import time, rangerpdp as rp" + textwrap.dedent(ENDLESS[work])
    with psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        started = []
        while len(started) < (1 if work == "a fresh R" else 2) and parent.poll() is None:
            time.sleep(1)
            every = parent.children()  # with loky's resource trackers
            started = [p for p in every if not any(a.startswith("from ") for a in p.cmdline())]
        getattr(parent, how)()
        # Every descendant holds this pipe open.
        ended = select.select([parent.stdout], [], [], 60)[0] and not parent.stdout.read()
        for process in () if ended else started:
            process.kill()
        assert started
        assert ended


def test_a_transform_may_use_openmp():
    done = python("""
        import numpy as np, rangerpdp as rp
        from sklearn.ensemble import HistGradientBoostingRegressor
        cars = rp.r_data("mtcars")
        model = rp.fit_ranger("mpg", cars, num_trees=20, seed=1)
        then = HistGradientBoostingRegressor(max_iter=5).fit(cars[["mpg"]].to_numpy(), cars.mpg)
        calibrated = lambda p: then.predict(np.reshape(p, (-1, 1))).reshape(np.shape(p))
        print(len(rp.partial_dependence(model, "am", bootstrap=2, transform=calibrated).refits))
    """)
    assert done.stdout == "4\n"


def test_a_simultaneous_band_holds_whole_refits_and_stays_a_probability(classifier):
    options = {"bootstrap": 19, "level": 0.9, "threads": 1, "classes": "x", "grid_size": 9}
    curve = rp.partial_dependence(classifier, "a", band="simultaneous", **options)
    table, refits = curve.data, curve.refits.estimate.to_numpy().reshape(19, -1)
    inside = (table.lower.to_numpy() - 1e-12 <= refits) & (refits <= table.upper.to_numpy() + 1e-12)
    assert inside.all(axis=1).sum() >= 18
    assert table.lower.min() >= 0
    assert table.upper.max() <= 1
    assert "90% for the whole curve" in curve.plot().labels.caption.replace("\n", " ")
    with pytest.raises(rp.InputError, match="at least bootstrap=19"):
        rp.partial_dependence(classifier, "a", band="simultaneous", bootstrap=18)


def test_a_fast_band_is_a_t_interval_from_refits_of_thirty_trees(rows):
    large, small = (rp.fit_ranger("y ~ a + f", rows, num_trees=n, seed=1) for n in (250, 30))
    fast = rp.partial_dependence(large, "a", grid=[2, 8], bootstrap="fast", level=0.9)
    same = rp.partial_dependence(small, "a", grid=[2, 8], bootstrap=25)
    pd.testing.assert_frame_equal(fast.refits, same.refits)
    estimate = rp.partial_dependence(large, "a", grid=[2, 8]).data.estimate
    reach = numbers("qt(0.95, 24)") * same.refits.groupby("a").estimate.std().to_numpy()
    close(fast.data.estimate, estimate)
    close(fast.data.lower, estimate - reach)
    close(fast.data.upper, estimate + reach)
    assert "90% at each point, from 25 refits of 30 trees" in fast.heading()
    both = rp.compare({"quick": fast, "full": same}).heading()
    assert "Band of quick: 90% at" in both
    assert "Band of full: the central" in both


def test_a_fast_band_follows_contrasts_and_bounds(classifier, survival):
    options = {"bootstrap": "fast", "grid": [2, 5, 8], "classes": "x"}
    ratios = rp.partial_dependence(classifier, "a", reference=5, contrast="ratio", **options).data
    close(ratios.loc[1, ["lower", "upper"]].astype(float), [1, 1])
    early = rp.partial_dependence(survival, "a", bootstrap="fast", times=survival.target.times[0])
    assert early.data.upper.max() == 1
    pointwise = rp.partial_dependence(classifier, "a", **options).data
    whole = rp.partial_dependence(classifier, "a", band="simultaneous", **options).data
    assert (whole.upper >= pointwise.upper).all()
    assert (whole.upper > pointwise.upper).any()


def test_a_ratios_band_ignores_zeros_elsewhere():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "noise"])
    data["y"] = np.where(data.a + data.pop("noise") / 4 > 1, "yes", "no")
    model = rp.fit_ranger("y", data, mtry=2, num_trees=100, seed=1)

    def ratios(grid, **options):
        options = {"reference": 0.9, "contrast": "ratio", "bootstrap": "fast", **options}
        return rp.partial_dependence(model, "a", grid=grid, **options)

    alone, beside = ratios([0.7]), ratios([0.7, -1])
    assert beside.refits.estimate.min() == 0
    pd.testing.assert_frame_equal(alone.data, beside.data.query("a > 0").reset_index(drop=True))
    close(alone.data[["lower", "upper"]].iloc[0], alone.refits.estimate.agg(["min", "max"]))
    one, both = (ratios([0.7, -1], band="simultaneous", classes=c).data for c in ("no", "all"))
    close(one.upper, both.upper[both.output == "no"])


def test_a_fast_band_is_refused_where_a_small_forest_says_nothing(rows, boost, classifier):
    quantile = rp.fit_ranger("y ~ a + f", rows, num_trees=20, quantreg=True, seed=1)
    for model, options in (
        (boost, {}),
        (classifier, {"scale": "label"}),
        (quantile, {"quantiles": 0.5}),
        (quantile, {"transform": "exp"}),
    ):
        with pytest.raises(rp.RangerPDPError, match=r"bootstrap='fast' is for .* bootstrap=100"):
            rp.partial_dependence(model, "a", bootstrap="fast", **options)
    with pytest.raises(rp.InputError, match="number of refits or 'fast', not 'quick'"):
        rp.partial_dependence(classifier, "a", bootstrap="quick")


def test_a_refit_grows_only_the_trees_in_use(rows):
    for model in (
        rp.fit_ranger("y ~ a + f", rows, num_trees=40, seed=1),
        rp.fit_r("ranger::ranger", "y ~ a + f", rows, num_trees=40, seed=1),
    ):
        whole, few = (model.refit(n).fit(np.arange(len(rows)), 5) for n in (40, 3))
        assert few.target.max_trees == 3
        close(few.predict(rows), whole.predict(rows, n_trees=3))
