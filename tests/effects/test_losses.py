import numpy as np
import pandas as pd
import pytest
from helpers import close
from sklearn import metrics

import rangerpdp as rp

SCORES = {
    "squared": metrics.mean_squared_error,
    "absolute": metrics.mean_absolute_error,
    "deviance": lambda y, p, **weights: 2 * metrics.log_loss(y, p, **weights),
    "auc": lambda y, p, **weights: -metrics.roc_auc_score(y, p, **weights),
    "error_rate": lambda y, p, **weights: metrics.zero_one_loss(y, p > 0.5, **weights),
}


def rise_of(seen, score):
    """The mean loss of the tables in which x was shuffled, less that of the table itself."""
    own = next(chances for shuffled, chances in seen if not shuffled)
    return np.mean([score(chances) for shuffled, chances in seen if shuffled]) - score(own)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", SCORES)
def test_each_loss_is_scikit_learns(loss, weighted):
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=200).round(1)})
    chances = 1 / (1 + np.exp(-2 * data.x - 0.05))
    data["k"] = pd.Categorical(np.where(random.uniform(size=200) < chances, "yes", "no"))
    weights, seen = random.uniform(0.5, 2, 200) if weighted else None, []

    def predict(rows):
        yes = 1 / (1 + np.exp(-2 * rows.x.to_numpy() - 0.05))
        if len(rows) % 200 == 0:
            seen.extend((not np.allclose(p, chances), p) for p in yes.reshape(-1, 200))
        return pd.DataFrame({"no": 1 - yes, "yes": yes})

    model = rp.from_function(predict, data, target="k")
    found = rp.importance(model, loss=loss, classes="yes", repeats=2, weights=weights)
    expected = rise_of(seen, lambda p: SCORES[loss](data.k == "yes", p, sample_weight=weights))
    close(found.data.estimate, [expected])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "auc"}, "is for classes"),
        ({"loss": "hinge"}, "loss"),
        ({"loss": "absolute", "measure": "pd"}, "permutation"),
    ],
)
def test_a_loss_that_cannot_apply_is_refused(forest, options, message):
    with pytest.raises(rp.InputError, match=message):
        rp.importance(forest, **options)
