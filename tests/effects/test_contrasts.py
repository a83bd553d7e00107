import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, numbers, r

import rangerpdp as rp
from rangerpdp.plots.effects import main_effects_figure

ROWS = pd.DataFrame(
    {
        "x": [1.0, 2, 3, 10],
        "arm": ["a", "b", "b", "b"],
        "risk": [0.1, 0.2, 0.3, 0.4],
        "treated": [0.2, 0.3, 0.5, 0.6],
        "smokes": [False, False, False, True],
        "w": [9.0, 1, 1, 1],
        "y": [2.0, 3, 4, 11],
    }
)


def model_of(predict):
    return rp.from_function(predict, ROWS, target="y")


RISK = model_of(lambda d: np.where(d.arm == "b", d.treated, d.risk))
LINE = model_of(lambda d: d.x * np.where(d.arm == "b", 3, 1) + d.smokes)


def test_a_difference_and_a_ratio_are_of_the_two_means():
    close(rp.partial_dependence(RISK, "arm", reference="a"), [0, 0.15])
    ratio = rp.partial_dependence(RISK, "arm", reference="a", contrast="ratio")
    close(ratio, [1, 0.4 / 0.25])
    assert ratio.label == "Mean predicted y, ratio to the reference"
    assert "Relative to arm = a." in repr(ratio)


def test_a_poisson_glms_ratios_are_exp_of_its_coefficients():
    cells = rp.r_data("Insurance", package="MASS")
    fit = r("m <- glm(Claims ~ District + offset(log(Holders)), poisson, MASS::Insurance)")
    ratios = rp.partial_dependence(
        rp.from_r(fit, cells), "District", reference="1", contrast="ratio"
    )
    close(ratios, np.r_[1, numbers("exp(coef(m)[-1])")])


def test_true_takes_the_heaviest_level_or_the_median():
    def zeros(**options):
        table = rp.main_effects(LINE, ["x", "arm"], **options).data.query("estimate == 0")
        return table["value"].iloc[0], table["level"].iloc[1]

    assert zeros(reference=True) == (2, "b")
    assert zeros(reference=True, weights="w") == (1, "a")
    assert zeros(reference={"arm": "a"}) == (2, "a")


def test_an_automatic_grid_gains_the_reference_and_a_given_one_does_not():
    assert rp.partial_dependence(LINE, "x", reference=2.5).data.x.tolist() == [1, 2, 2.5, 3, 10]
    given = rp.partial_dependence(LINE, "x", reference=2.5, grid=[10, 3])
    assert given.data.x.tolist() == [10, 3]
    close(given, [7.5 * 2.5, 0.5 * 2.5])
    with pytest.warns(rp.RangerPDPWarning, match="outside the data"):
        rp.partial_dependence(LINE, "x", reference=50)


def test_of_two_features_one_may_be_the_reference():
    options = {"features": ["x", "arm"], "grid": {"x": [1, 3]}}
    close(rp.partial_dependence(LINE, reference={"arm": "a"}, **options), [0, 2, 0, 6])
    close(rp.partial_dependence(LINE, reference={"arm": "a", "x": 2}, **options), [-1, 1, 1, 7])


def test_each_group_has_its_own_base():
    close(rp.partial_dependence(LINE, "x", reference=1, by="arm", grid=[3]), [2, 6])


def test_a_logical_feature_takes_its_own_values():
    close(rp.partial_dependence(LINE, "smokes", reference=False), [0, 1])
    close(rp.partial_dependence(LINE, "smokes", reference={"smokes": True}), [-1, 0])
    with pytest.raises(rp.InputError, match="could mean that level"):
        rp.partial_dependence(LINE, "smokes", reference=True)


def test_observed_values_are_contrasted_too():
    ratio = rp.partial_dependence(LINE, "arm", reference="a", contrast="ratio", observed=True)
    close(ratio.observed.estimate, [1, 3])
    between = rp.partial_dependence(LINE, "x", reference=2.5, observed=True)
    close(between.observed.estimate, [-1.5, -0.5, 0.5, 7.5])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_contrast_is_the_mean_of_centred_ice(classifier, engine):
    contrast = rp.partial_dependence(classifier, "a", reference=2.25, engine=engine)
    close(contrast, rp.ice(classifier, "a", center_at=2.25).mean().data.estimate)


def test_the_contrast_is_formed_inside_each_refit(classifier):
    options = {"bootstrap": 4, "threads": 1, "classes": "x"}
    plain = rp.partial_dependence(classifier, "f", **options)
    first = plain.data.f[0]
    ratio = rp.partial_dependence(classifier, "f", reference=first, contrast="ratio", **options)
    refits = plain.refits.estimate.to_numpy().reshape(4, -1)
    close(ratio.refits.estimate, refits / refits[:, :1])
    close(ratio.data.upper, np.quantile(refits / refits[:, :1], 0.975, axis=0))


def test_compared_contrasts_need_one_reference():
    a, b = (rp.partial_dependence(LINE, "x", reference=value) for value in (1, 2))
    with pytest.raises(rp.InputError, match="the same reference="):
        rp.compare({"a": a, "b": b})
    with pytest.raises(rp.InputError, match="relative to x = 1"):
        rp.compare({"a": a, "b": rp.partial_dependence(LINE, "x", reference=1, contrast="ratio")})


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ("x", {"contrast": "ratio"}, "needs a value to compare with"),
        ("x", {"reference": 1, "contrast": "odds"}, "Unknown contrast"),
        ("x", {"reference": [1, 2]}, "takes one value"),
        ("x", {"reference": {"arm": "a"}}, "Unknown feature in reference"),
        ("arm", {"reference": "c"}, "Unknown level"),
        (["x", "arm"], {"reference": 1}, "which feature"),
        ("x", {"band": "simultaneous"}, "needs bootstrap="),
    ],
)
def test_refusals(features, options, message):
    with pytest.raises(rp.InputError, match=message):
        rp.partial_dependence(LINE, features, **options)


def test_a_ratio_needs_a_true_zero(classifier):
    with pytest.raises(rp.InputError, match="nowhere negative"):
        rp.partial_dependence(model_of(lambda d: d.x - 2), "x", reference=3, contrast="ratio")
    with pytest.raises(rp.InputError, match="zero is arbitrary"):
        rp.partial_dependence(classifier, "a", reference=True, contrast="ratio", scale="link")


def test_a_figure_marks_the_baseline_and_names_every_reference():
    ratios = rp.main_effects(LINE, ["x", "arm"], reference=True, contrast="ratio")
    figure = main_effects_figure([effect.estimates for effect in ratios.values()])
    (line,) = (layer for layer in figure.layers if layer.role == "baseline")
    assert line.table[line.mapping["yintercept"]].tolist() == [1, 1]
    assert "Relative to x = 2, arm = b." in figure.caption


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
@pytest.mark.parametrize("more", [{}, {"grid": [3, 1]}, {"by": "arm", "weights": "w"}])
def test_ice_is_against_each_rows_own_value_and_its_mean_is_the_dependence(contrast, more):
    options = {"reference": 2.5, "contrast": contrast, **more}
    curves = rp.ice(LINE, "x", **options)
    table, slope = curves.data, np.where(ROWS.arm == "b", 3, 1)[curves.data["row"]]
    rest = ROWS.smokes.to_numpy()[table["row"]]
    own, base = table["x"] * slope + rest, 2.5 * slope + rest
    close(curves, own / base if contrast == "ratio" else own - base)
    mean = rp.partial_dependence(LINE, "x", **options)
    pd.testing.assert_frame_equal(curves.mean().data, mean.data)
    assert curves.mean().label == mean.label
    assert mean.plot(ice=curves).layers


def test_ice_takes_one_way_of_centring_and_no_slopes_of_ratios():
    with pytest.raises(rp.InputError, match="does not go with center=True"):
        rp.ice(LINE, "x", reference=2, center=True)
    with pytest.raises(rp.InputError, match="Leave out contrast"):
        rp.ice(LINE, "x", reference=2, contrast="ratio").derivative()
    with pytest.raises(rp.InputError, match="those of some rows"):
        rp.ice(model_of(lambda d: d.x * d.smokes), "x", reference=2, contrast="ratio")


def test_a_reference_moves_ale_and_keeps_its_shape():
    model = model_of(lambda d: d.x**2)
    moved = rp.ale(model, "x", reference=2.5)
    assert moved.data["x"].tolist() == [1, 2, 2.5, 3, 10]
    close(moved, np.array([1, 4, 6.5, 9, 100]) - 6.5)
    close(rp.ale(model, "x", reference=2.5, grid=[1, 2, 3]), [-5.5, -2.5, 2.5])
    close(rp.ale(RISK, "arm", reference="b"), [-0.15, 0])
    both = rp.compare({"ALE": moved, "PD": rp.partial_dependence(model, "x", reference=2.5)})
    assert both.data.query("x == 2.5")["estimate"].tolist() == [0, 0]


def test_ales_band_is_that_of_the_contrast():
    forest = rp.fit_ranger("mpg ~ wt + hp", rp.r_data("mtcars"), num_trees=20, seed=1)
    table = rp.ale(forest, "wt", reference=3, bootstrap=5, threads=1).data.set_index("wt")
    assert table.loc[3].tolist() == [0, 0, 0]
    assert table["upper"].iloc[0] > table["lower"].iloc[0]


@pytest.mark.filterwarnings("ignore:.*outside the data")
def test_ale_has_no_value_where_it_has_no_rows():
    rows = pd.DataFrame({"x": [1.0, 2, 3, 4, 5, 6], "z": list("aaabbb")})
    model = rp.from_function(lambda d: d.x, rows)
    with pytest.raises(rp.InputError, match="the rows do not reach x = 7"):
        rp.ale(model, "x", reference=7)
    with pytest.raises(rp.InputError, match="some groups' rows do not reach x = 2"):
        rp.ale(model, "x", reference=2, by="z")
    with pytest.raises(rp.InputError, match="is for one feature"):
        rp.ale(LINE, ["x", "risk"], reference=True)


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_subgroups_keep_their_rules_and_each_has_its_own_base(contrast):
    rows = pd.DataFrame({"dose": [1.0, 2, 3] * 4, "age": range(20, 80, 5)})
    model = rp.from_function(lambda d: 2 + d.dose * (d.age > 50), rows)
    found = rp.subgroups(model, "dose", reference=1.5, contrast=contrast)
    assert found.rules.equals(rp.subgroups(model, "dose").rules)
    means, bases = np.array([2, 2, 2, 2, 3, 3.5, 4, 5]), np.repeat([2, 3.5], 4)
    close(found, means / bases if contrast == "ratio" else means - bases)
