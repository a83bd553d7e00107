import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp


def test_samples_are_seeded_and_rows_keep_their_positions(rows, forest):
    first, again, other = (rp.ice(forest, "f", sample=10, seed=seed) for seed in (4, 4, 5))
    pd.testing.assert_frame_equal(first.data, again.data)
    assert set(first.data["row"]) != set(other.data["row"])
    assert (first.n_rows, first.seed) == (10, 4)
    low = first.data[first.data.f == "low"]
    close(low["estimate"], forest.predict(rows.iloc[low["row"]].assign(f="low")))
    assert "sample of 10 of 120 rows (seed 4)" in first.plot().labels.caption


def test_centring_anywhere_and_slopes():
    data = pd.DataFrame({"x": [0.0, 1, 3], "z": [1.0, 2, 4], "f": list("uvv")})
    model = rp.from_function(lambda d: d.x**2 * d.z + (d.f == "v") * d.z, data)
    close(rp.ice(model, "x", grid=[0, 3], center_at=2), [-4, 5, -8, 10, -16, 20])
    close(rp.ice(model, "x", center_at=2).mean(), np.array([-4, -3, 0, 5]) * 7 / 3)
    close(rp.ice(model, "f", center_at="v"), [-1, 0, -2, 0, -4, 0])
    close(rp.ice(model, "x", grid=[1, 3, 0]).derivative().mean(), np.array([2, 4, 1]) * 7 / 3)
    with pytest.raises(rp.InputError, match="no derivative"):
        rp.ice(model, "f").derivative()


def test_a_huge_ice_table_is_refused_at_once(forest):
    with pytest.raises(rp.LimitError, match=r"60,000,000 values.*GB.*sample="):
        rp.ice(forest, "a", grid="uniform", grid_size=500_000)


def test_sampled_rows_keep_their_own_weights():
    data = pd.DataFrame({"x": 0.0, "z": np.arange(50.0)})
    curves = rp.ice(rp.from_function(lambda d: d.z, data), "x", weights="z", sample=5)
    drawn = curves.data["row"].to_numpy()
    close(curves.mean(), np.average(drawn, weights=drawn))
