import pandas as pd
from helpers import close

import rangerpdp as rp


def test_centred_curves_have_mean_zero_over_the_rows():
    model = rp.from_function(lambda d: d.x + 10, pd.DataFrame({"x": [0.0, 0, 0, 4]}))
    close(rp.partial_dependence(model, "x").centered(), [-1, 3])


def test_centring_weights_each_group_by_its_own_rows():
    data = pd.DataFrame({"x": [0.0, 4, 0, 4], "g": list("uuvv"), "w": [3, 1, 1, 3]})
    result = rp.partial_dependence(rp.from_function(lambda d: d.x, data), "x", by="g", weights="w")
    close(result.centered(), [-1, 3, -3, 1])
    assert result.centered().label.endswith(", centred")


def test_a_feature_may_be_called_refit(rows):
    model = rp.fit_gbm("y ~ refit + b", rows.rename(columns={"a": "refit"}), n_trees=5, seed=1)
    refits = rp.partial_dependence(model, "refit", grid=[2, 8], bootstrap=2, threads=1).refits
    assert refits[["refit", "refit_"]].to_numpy().tolist() == [[2, 0], [8, 0], [2, 1], [8, 1]]
