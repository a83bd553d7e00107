import numpy as np
import pandas as pd
import pytest
from helpers import ENGINES, close, numbers, r

import rangerpdp as rp

ROWS = pd.DataFrame({"x": [1.0, 1, 2, 2], "z": [1.0, 3, 1, 3], "years": [3, 1, 0.5, 0.5]})
ROWS["n"] = [3, 5, 0, 2]
COUNTS = rp.from_function(lambda d: d.x * d.z * d.years, ROWS, target="n")


@pytest.fixture(scope="module")
def cells():
    table = rp.r_data("Insurance", package="MASS")
    return table.assign(logged=np.log(table.Holders))


def glm(cells, terms):
    code = "d <- transform(MASS::Insurance, logged = log(Holders)); "
    return rp.from_r(r(f"{code} m <- glm(Claims ~ {terms}, family = poisson, data = d)"), cells)


def test_rates_are_per_unit_and_weighted_by_exposure():
    curve = rp.partial_dependence(COUNTS, "x", exposure="years")
    close(curve, [1.6, 3.2])
    assert curve.label == "Mean predicted n per unit of years"
    close(curve.observed[["x", "estimate", "rows", "weight"]].T.stack(), [1, 2, 2, 2, 2, 2, 4, 1])
    close(rp.partial_dependence(COUNTS, "x", exposure="years", weights=np.ones(4)), [2, 4])
    assert rp.partial_dependence(COUNTS, "x", exposure="years", observed=False).observed is None
    unknown = ROWS.drop(columns="n")
    assert rp.partial_dependence(COUNTS, "x", exposure="years", data=unknown).observed is None


def test_it_is_no_feature_of_any_effect():
    options = {"exposure": "years"}
    assert list(rp.main_effects(COUNTS, **options)) == ["x", "z"]
    assert set(rp.importance(COUNTS, **options).data.feature) == {"x", "z"}
    assert set(rp.importance(COUNTS, "permutation", **options).data.feature) == {"x", "z"}
    assert rp.interactions(COUNTS, "x", **options).data.feature2.dropna().tolist() == ["z"]
    close(rp.ice(COUNTS, "x", **options), [1, 2, 3, 6] * 2)
    close(rp.ale(COUNTS, "x", **options), [-0.8, 0.8])
    assert rp.subgroups(COUNTS, "x", **options).rules.share.tolist() == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize(
    "terms",
    ["Age + offset(log(Holders))", "Age, offset = log(Holders)", "Age + offset(logged)"],
)
def test_a_saturated_glm_gives_the_observed_rates(cells, terms):
    curve = rp.partial_dependence(glm(cells, terms), "Age", exposure="Holders")
    rates = numbers("tapply(d$Claims, d$Age, sum) / tapply(d$Holders, d$Age, sum)")
    close(curve, rates, 1e-7)
    close(curve.observed.estimate, rates)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_glm_and_a_gbm_can_be_compared(cells, insurance, engine):
    linear = glm(cells, "District + Group + Age + offset(log(Holders))")
    boosted = rp.main_effects(insurance, exposure="Holders", engine=engine)
    close(boosted.data.estimate, rp.main_effects(insurance, weights="Holders").data.estimate)
    both = rp.compare({"glm": rp.main_effects(linear, exposure="Holders"), "gbm": boosted})
    rates = both.data.pivot(index=["feature", "level"], columns="model", values="estimate")
    assert (rates.glm / rates.gbm).between(0.8, 1.25).all()
    with pytest.raises(rp.InputError, match="exposure="):
        rp.compare({"glm": rp.partial_dependence(linear, "Age"), "gbm": boosted["Age"]})


def test_refits_and_support_are_per_unit_too(cells):
    formula = "Claims ~ District + Age + offset(log(Holders))"
    model = rp.fit_r("stats::glm", formula, cells, family="poisson")
    options = {"bootstrap": 8, "threads": 1, "support": True}
    table = rp.partial_dependence(model, "Age", exposure="Holders", **options).data
    assert (table.lower / table.estimate).between(0.6, 1.05).all()
    assert (table.upper / table.estimate).between(0.95, 1.6).all()


def test_partitions_agree():
    frame = pytest.importorskip("dask.dataframe").from_pandas(ROWS, npartitions=2)
    close(rp.partial_dependence(COUNTS, "x", exposure="years", data=frame), [1.6, 3.2])


def test_a_model_that_is_not_per_unit_of_the_column_is_refused(
    cells, insurance, forest, classifier
):
    with pytest.raises(rp.ModelError, match="takes 'Holders' as a predictor"):
        rp.ice(glm(cells, "Age + log(Holders)"), "Age", exposure="Holders")
    with pytest.raises(rp.ModelError, match="has another"):
        rp.ice(insurance, "Age", exposure="twice", data=cells.assign(twice=2 * cells.Holders))
    with pytest.raises(rp.ModelError, match=r"records none.*weights='e'"):
        rp.ice(forest, "a", exposure="e")
    with pytest.raises(rp.ModelError, match="counts and amounts"):
        rp.ice(classifier, "a", exposure="e")
    with pytest.raises(rp.InputError, match="0 or more"):
        rp.ice(COUNTS, "x", exposure="years", data=ROWS.assign(years=-1))
