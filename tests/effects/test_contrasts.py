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
