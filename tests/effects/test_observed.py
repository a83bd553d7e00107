import numpy as np
import pytest
from helpers import close, numbers

import rangerpdp as rp


def test_observed_response(rows, forest, classifier, survival):
    seen = rp.partial_dependence(forest, "f", observed=True).observed
    close(seen["estimate"], rows.groupby("f", observed=True).y.mean())
    assert list(seen["rows"]) == list(rows.f.value_counts(sort=False))
    shares = rp.partial_dependence(classifier, "o", classes="x", observed=True).observed
    close(shares["estimate"], (rows.three == "x").groupby(rows.o, observed=True).mean())
    alive = rp.partial_dependence(survival, "o", times=10, observed=True).observed
    close(
        alive["estimate"], numbers("summary(survfit(Surv(time, status) ~ o, simulate()), 10)$surv")
    )
    binned = rp.partial_dependence(forest, "b", observed=True).observed
    close([np.average(binned["estimate"], weights=binned["rows"])], rows.y.mean())
    with pytest.raises(rp.InputError, match="not on that scale"):
        rp.partial_dependence(classifier, "a", observed=True, scale="link")


@pytest.mark.parametrize("weights", [None, "Holders"])
def test_exposure_counts_once_in_observed_rates(insurance, weights):
    result = rp.partial_dependence(insurance, "District", weights=weights, observed=True)
    close(result.observed["estimate"], [0.1310, 0.1339, 0.1327, 0.1635], 5e-5)


def test_other_weights_fall_on_the_rates(insurance):
    cells = insurance.data.assign(w=np.arange(64) % 3 + 1.0)
    cells.loc[cells.index[0], ["Holders", "Claims"]] = 0
    result = rp.partial_dependence(insurance, "District", data=cells, weights="w", observed=True)
    parts = cells[cells.Holders > 0].groupby("District", observed=True)
    expected = [np.average(part.Claims / part.Holders, weights=part.w) for _, part in parts]
    close(result.observed["estimate"], expected)
