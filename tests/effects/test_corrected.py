"""Corrected curves against truths that are known. `make coverage` measures their coverage."""

from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from helpers import close, r
from sklearn import ensemble, linear_model

import rangerpdp as rp
from rangerpdp.effects.correction.basis import Basis
from rangerpdp.results.record import record_of, result_of

FEATURES = ["a", "b", "idle", "f"]


def mean_of(d):
    return 2 * d.a + 3 * np.sin(2 * d.b) + (d.f == "v") * 1.0


def draw(size, seed=0):
    """`a` goes with `b`, and `idle` is a noisy copy of `b` without an effect."""
    random = np.random.default_rng(seed)
    d = pd.DataFrame({"b": random.uniform(0, 1, size)})
    d["a"], d["idle"] = (d.b + random.normal(0, 0.25, size) for _ in "ab")
    d["f"] = pd.Categorical(random.choice(list("uvw"), size, p=[0.5, 0.3, 0.2]))
    return d.assign(y=mean_of(d) + random.normal(0, 0.5, size))


def grown(rows, response="y", **more):
    formula = f"{response} ~ {' + '.join(FEATURES)}"
    return rp.fit_ranger(formula, rows, num_trees=60, seed=1, **more)


def holds(result, truth, widest):
    table = result.data
    assert ((table.lower <= truth) & (truth <= table.upper)).all(), table
    assert (table.upper - table.lower).max() < widest, table


def slope(model, **options):
    """The contrast whose truth is 1."""
    return rp.corrected(model, "a", reference=0.25, grid=[0.75], level=0.999, **options)


@pytest.fixture(scope="module")
def d():
    return draw(1500)


@pytest.fixture(scope="module")
def fit(d):
    return grown(d)


def test_an_effect_that_the_forest_lends_is_taken_back(fit):
    found = rp.corrected(fit, "idle", reference=0.1, grid=[0.9], level=0.999)
    holds(found, 0, 0.6)
    own = rp.partial_dependence(fit, "idle", reference=0.1, grid=[0.9])
    close(own, found.data.uncorrected)
    assert found.data.uncorrected[0] > found.data.upper[0]
    assert found.tests.p_flat[0] > 0.01 > found.tests.p_model[0]


def test_all_features_come_as_main_effects_with_their_tests(fit):
    every = rp.corrected(fit)
    assert list(every.data) == [
        "feature",
        "value",
        "level",
        "estimate",
        "lower",
        "upper",
        "uncorrected",
    ]
    assert list(every.tests) == ["feature", "p_flat", "p_model"]
    assert every.tests.set_index("feature").p_flat.lt(0.01).to_dict() == {
        "a": True, "b": True, "idle": False, "f": True,
    }  # fmt: skip
    pd.testing.assert_frame_equal(every["a"].data, rp.corrected(fit, "a").data)
    assert "tests" in every.tables()
    assert "causal" not in repr(every["a"])


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_one_vast_interval_does_not_flatten_the_other_panels(d, contrast):
    every = rp.corrected(grown(d.head(400).assign(y=d.y + 5)), contrast=contrast)
    assert "Not drawn" not in every.plot().labels.caption
    means = every["idle"].estimates
    band = replace(means.band, ends=means.band.ends + np.reshape([0, 500], (2, 1, 1, 1)))
    vast = rp.MainEffects({**every, "idle": rp.Effect(replace(means, band=band))})
    assert vast.plot().data.upper.max() < 10
    assert "Not drawn: the parts of intervals" in " ".join(vast.plot().labels.caption.split())
    assert vast.plot(share_y=False).data.upper.max() > 500


def test_a_point_does_not_depend_on_the_grid_or_the_threads(fit):
    alone = rp.corrected(fit, "a", reference=0.25, grid=[0.75], threads=1).data
    among = rp.corrected(fit, "a", reference=0.25, grid=[0, 0.25, 0.75]).data
    close(among.iloc[2], alone.iloc[0], 1e-8)
    assert among.iloc[1, 1:].tolist() == [0, 0, 0, 0]


def test_a_simultaneous_band_is_wider_and_holds_the_curve(fit):
    each, whole = (rp.corrected(fit, "b", reference=0.5, band=b) for b in (None, "simultaneous"))
    close(whole, each.data.estimate)
    assert (whole.data.lower <= each.data.lower).all()
    assert (whole.data.upper - whole.data.lower).sum() > 1.2 * (
        each.data.upper - each.data.lower
    ).sum()
    holds(whole, 3 * (np.sin(2 * whole.data.b) - np.sin(1)), 2.5)


def test_a_step_is_not_smoothed_away(d):
    stepped = d.assign(y=d.y + 2 * (d.idle > 0.6))
    found = rp.corrected(grown(stepped), "idle", reference=0.57, grid=[0.63], level=0.999)
    holds(found, 2, 0.8)


@pytest.mark.parametrize("seed", range(3))
def test_a_slight_jump_that_a_spline_could_mimic_is_found(seed):
    d = draw(600, seed)
    stepped = d.assign(y=d.y + 0.45 * (d.idle > 0.6))
    found = rp.corrected(grown(stepped), "idle", reference=0.54, grid=[0.66])
    assert found.data.estimate[0] == pytest.approx(0.45, abs=0.12)


def test_where_a_jump_may_lie_the_interval_holds_both_its_sides():
    d = draw(600)
    rows = d[~d.idle.between(0.58, 0.62)]
    fit = grown(rows.assign(y=rows.y + 2 * (rows.idle > 0.6)))
    table = rp.corrected(fit, "idle", reference=0.3, grid=[0.59, 0.61], level=0.999).data
    assert (table.lower < 0).all()
    assert (table.upper > 2).all()


def test_a_straight_effect_bends_less_than_the_middle_of_its_interval():
    errors = []
    for seed in range(8):
        grid = np.linspace(0, 1, 9)
        found = rp.corrected(grown(draw(400, seed)), "a", reference=0.5, grid=grid).data
        both = np.array([found.estimate, (found.lower + found.upper) / 2])
        errors.append(((both - 2 * (grid - 0.5)) ** 2).mean(axis=1))
    best, middle = np.mean(errors, axis=0)
    assert best < 0.75 * middle


def test_a_narrow_interval_still_holds_the_estimate_which_does_not_move(fit):
    usual, narrow = (rp.corrected(fit, "a", level=level).data for level in (0.95, 0.05))
    close(narrow.estimate, usual.estimate)
    assert narrow.estimate.between(narrow.lower, narrow.upper).all()


def test_without_a_reference_it_is_the_adjusted_mean(fit, d):
    found = rp.corrected(fit, "f", reference=None, level=0.999)
    holds(found, [mean_of(d.assign(f=level)).mean() for level in "uvw"], 0.6)
    with pytest.raises(rp.InputError, match="lose its interval"):
        found.centered()


def test_weights_say_whose_mean_effect_it_is(d):
    rows = d.assign(y=d.y + 3 * (d.f == "v") * (d.b > 0.5), w=np.where(d.b > 0.5, 4.0, 1.0))
    model = grown(rows)
    for weights, share in ((None, 0.5), ("w", 0.8)):
        holds(
            rp.corrected(model, "f", grid=["v"], weights=weights, level=0.999), 1 + 3 * share, 0.7
        )


def test_groups_have_their_own_effects_and_a_test(fit, d):
    assert slope(fit, by="f").tests.p_groups[0] > 0.01
    found = slope(grown(d.assign(y=d.y + 2 * d.a * (d.f == "w"))), by="f")
    holds(found, [1, 1, 2], 1.5)
    assert found.tests.p_groups[0] < 1e-4


def test_a_groups_curve_ends_with_its_rows(fit, d):
    table = rp.corrected(fit, "a", by="b", n_groups=2, reference=0.5).data
    assert table.notna().all(axis=None)
    assert table.groupby("group", observed=True).a.max().iloc[0] <= d.a[d.b <= d.b.median()].max()


def test_probabilities_of_each_class(d):
    def chance(d):
        return 1 / (1 + np.exp(2 - mean_of(d) / 2))

    rows = d.assign(z=np.where(np.random.default_rng(1).random(len(d)) < chance(d), "yes", "no"))
    model, (low, high) = grown(rows, "z"), (chance(d.assign(a=a)).mean() for a in (0.25, 0.75))
    holds(slope(model, classes="all"), [low - high, high - low], 0.4)
    holds(slope(model, contrast="ratio"), high / low, 1.3)


def test_rates_of_a_booster_with_a_margin():
    rows, random = draw(6000), np.random.default_rng(2)
    rows["years"] = random.uniform(0.2, 2, len(rows))
    rows["n"] = random.poisson(rows.years * np.exp(mean_of(rows) / 2 - 2.5))
    booster = lgb.LGBMRegressor(objective="poisson", n_estimators=40, num_leaves=6, verbose=-1)
    booster.fit(rows[FEATURES], rows.n, init_score=np.log(rows.years))
    found = slope(rp.from_python(booster, rows, target="n"), exposure="years", contrast="ratio")
    holds(found, np.exp(0.5), 0.9)
    assert "per unit of years" in found.label


def test_missing_values_in_any_feature(d):
    random, rows = np.random.default_rng(3), d.copy()
    for name in ("a", "idle"):
        rows.loc[random.random(len(d)) < 0.15, name] = np.nan
    model = ensemble.HistGradientBoostingRegressor(max_iter=30, categorical_features="from_dtype")
    holds(slope(rp.from_python(model.fit(rows[FEATURES], rows.y), rows, target="y")), 1, 0.7)


def test_copies_of_rows_are_one_cluster():
    once = draw(300).assign(id=np.arange(300))
    copied = pd.concat([once] * 5, ignore_index=True)
    single, clustered = slope(grown(once)), slope(grown(copied), cluster="id")
    holds(clustered, 1, 2)
    widths = [(x.data.upper - x.data.lower)[0] for x in (single, clustered)]
    assert 0.75 < widths[1] / widths[0] < 1.5
    assert "cross-fitting" in repr(clustered)
    with pytest.raises(rp.InputError, match="3 clusters"):
        slope(grown(once), cluster="f")


def interpolating(rows):
    return ensemble.ExtraTreesRegressor(30, random_state=0).fit(rows[["a", "b", "idle"]], rows.y)


def test_errors_are_never_those_of_rows_that_the_fit_has_seen(d):
    model, new = rp.from_python(interpolating(d), d, target="y"), draw(1500, 5)
    rounded, mixed = d.assign(idle=d.idle.round(2)), pd.concat([d.tail(700), new.head(800)])
    for rows, source in (
        (None, "cross-fitting"),
        (d.sample(frac=0.9, random_state=1), "cross-fitting"),
        (rounded, "cross-fitting"),
        (d.round(2), "cross-fitting"),
        (mixed, "cross-fitting"),
        (new, "on new rows"),
    ):
        found = slope(model, data=rows)
        holds(found, 1, 0.8)
        assert source in repr(found)
        assert (found.data.upper - found.data.lower)[0] > 0.3  # with no error it would be 0


def test_a_forests_own_rows_are_found_among_others(fit, d):
    assert "out of bag" in repr(slope(fit, data=d.iloc[::-1]))
    assert "on new rows" in repr(slope(fit, data=draw(500, 6)))


def test_rows_of_unknown_standing_are_refused_until_stated(d):
    new = draw(1000, 7)
    for model in (
        rp.from_function(mean_of, new, target="y"),
        rp.from_python(interpolating(d), new, target="y"),
    ):
        with pytest.raises(rp.ModelError, match=r"has not seen.*unseen=True") as refusal:
            slope(model)
        assert "bootstrap" not in str(refusal.value)
        holds(slope(model, unseen=True), 1, 0.8)
    assert slope(rp.from_function(mean_of, new, target="y"), unseen=True).tests.p_model[0] > 0.01


def test_a_forest_from_r_without_its_bags_is_refitted(d):
    from rangerpdp.bridge.dataframes import frame_to_r
    from rangerpdp.bridge.session import expose

    rows = d.drop(columns="f")
    forest = r("ranger(y ~ ., rows, num.trees = 50, seed = 1)", rows=expose(frame_to_r(rows)))
    holds(slope(rp.from_r(forest, rows)), 1, 0.8)


def test_a_feature_that_the_others_determine(d):
    rows = d.assign(idle=2 * d.a + d.b)
    model = rp.from_python(linear_model.Ridge().fit(rows[FEATURES[:3]], rows.y), rows, target="y")
    with pytest.raises(rp.InputError, match="'a' is nearly determined"):
        slope(model)
    with pytest.warns(rp.RangerPDPWarning, match="Left out 'a', 'b', 'idle'"):
        assert list(rp.corrected(grown(rows))) == ["f"]


def test_what_cannot_be_corrected(fit, d, survival):
    with pytest.raises(rp.ModelError, match="means, probabilities and rates"):
        rp.corrected(survival, "a")
    with pytest.raises(rp.InputError, match="at least 50 rows"):
        rp.corrected(fit, "a", data=d.head(30))
    with pytest.raises(rp.InputError, match="has no meaning"):
        rp.corrected(fit, "a", scale="link")
    with pytest.raises(rp.InputError, match="feature itself"):
        rp.corrected(fit, "f", by="f")
    with pytest.raises(rp.InputError, match="another reference"):
        rp.corrected(fit, "f", data=d[d.f != "w"], reference="w")


def test_the_record_holds_all_of_it(fit):
    whole = rp.corrected(fit, ["a", "idle"], by="f", band="simultaneous")
    again = result_of(record_of(whole))
    pd.testing.assert_frame_equal(again.data, whole.data)
    pd.testing.assert_frame_equal(again.tests, whole.tests)
    assert again["a"].heading() == whole["a"].heading()


def test_from_the_shell(run, d):
    d.to_csv("rows.csv", index=False)
    code, table, said = run("pd rows.csv --target y --corrected --fit-arg num_trees=40")
    assert code == 0
    assert table.startswith("feature,value,level,estimate,lower,upper,uncorrected")
    assert "p_flat" in said
    line = "pd rows.csv --target y --feature f --corrected --fit-arg num_trees=40"
    assert run(f"{line} --contrast ratio --forest --log-y -o f.png")[0] == 0
    assert "--unseen goes with --corrected" in run("pd rows.csv --target y --feature f --unseen")[2]


def idle_in(rows, **options):
    """The contrast of `x`, which has no effect."""
    model = rp.fit_ranger("y", rows, num_trees=40, seed=1)
    return rp.corrected(model, "x", reference=-1, grid=[1], level=0.999, **options)


def test_a_confounder_with_many_levels():
    random = np.random.default_rng(0)
    shop, size = random.integers(120, size=1000), random.normal(size=120)
    rows = pd.DataFrame({"shop": shop.astype(str), "x": size[shop] + random.normal(size=1000)})
    holds(idle_in(rows.assign(y=2 * size[shop] + random.normal(size=1000))), 0, 1.8)


def test_many_weak_confounders_on_few_rows():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 120))).add_prefix("w")
    hidden = rows.iloc[:, :30].sum(axis=1) / 5
    rows = rows.assign(x=hidden + random.normal(size=300), y=2 * hidden + random.normal(size=300))
    holds(idle_in(rows), 0, 3.5)


def test_a_rare_level_without_events_is_no_effect(d):
    random = np.random.default_rng(1)
    rows = d.assign(f=np.where(np.arange(len(d)) < 25, "rare", "usual"))
    rows["z"] = pd.Categorical((random.random(len(d)) < 0.04) & (rows.f == "usual"))
    found = rp.corrected(grown(rows, "z"), "f")
    assert found.tests.p_flat[0] > 0.1
    holds(found, 0, 0.3)


def test_rows_that_lack_the_feature_count_in_the_mean_alone(d):
    rows = d.assign(a=d.a.mask((d.b > 0.5) & (np.arange(len(d)) % 2 == 0)))
    model = ensemble.HistGradientBoostingRegressor(max_iter=30, categorical_features="from_dtype")
    model = rp.from_python(model.fit(rows[FEATURES], rows.y), rows, target="y")
    found = rp.corrected(model, "a", reference=None, grid=[0.5], level=0.999)
    holds(found, mean_of(d.assign(a=0.5)).mean(), 0.4)


def test_an_effect_that_is_largest_where_the_level_is_rare():
    random = np.random.default_rng(0)
    z = random.uniform(-2, 2, 2000)
    rows = pd.DataFrame({"z": z, "t": random.random(2000) < 1 / (1 + np.exp(-1.5 * z))})
    rows["y"] = z + 2 * z**2 * rows.t + random.normal(size=2000)
    model = rp.fit_ranger("y", rows, num_trees=40, seed=1)
    holds(rp.corrected(model, "t", reference=False, grid=[True], level=0.999), 8 / 3, 1.2)


def test_an_outlier_or_few_clusters_do_not_hide_an_effect(d):
    wild = d.assign(a=d.a.mask(d.index == 7, 999_999_999))
    assert slope(grown(wild)).tests.p_flat[0] < 1e-6
    few = d.assign(id=np.arange(len(d)) % 10)
    assert slope(grown(few), cluster="id").tests.p_flat[0] < 0.01


@pytest.mark.parametrize(("periods", "size"), [(0.25, 0.45), (2, 0.25)])
def test_a_faint_trend_and_a_wave_without_one_are_both_found(periods, size):
    found = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        rows = pd.DataFrame(random.random((1000, 2)), columns=["x", "z"])
        rows["y"] = size * np.cos(2 * np.pi * periods * rows.x) + random.normal(size=1000)
        model = rp.fit_ranger("y", rows, num_trees=20, seed=1)
        found.append(rp.corrected(model, "x").tests.p_flat[0] < 0.01)
    assert sum(found) >= 10


def test_clusters_in_new_rows_in_a_sample_and_in_small_groups(fit, d):
    ids = np.arange(len(d)) // 30
    assert "on new rows" in repr(slope(fit, data=draw(len(d), 9).assign(id=ids), cluster="id"))
    holds(slope(fit, data=d.assign(id=ids), cluster="id", sample=1000), 1, 1)
    with pytest.raises(rp.InputError, match="10 clusters, and there are 2 where"):
        slope(fit, data=d.assign(id=ids, few=ids < 2), cluster="id", by="few")


def test_knots_spread_evenly_over_what_lies_beyond_many_zeros():
    values = np.r_[np.zeros(470), np.linspace(0, 1, 530)]
    gaps = np.diff(Basis.of_numbers(values, 7).points)
    assert len(gaps) == 6
    assert gaps.min() > 0.8 * gaps.max()
