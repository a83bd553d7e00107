"""From a table of policies to a rating workbook, through a LightGBM model of claim frequency."""

import lightgbm as lgb
import numpy as np
import pandas as pd

import rangerpdp as rp

FEATURES = ["driver_age", "vehicle_age", "power", "region", "mileage", "colour"]


def policies(count, seed=1):
    """A simulated motor portfolio, in which young drivers of strong cars claim most."""
    random = np.random.default_rng(seed)
    age = np.clip(random.gamma(4, 7, count) + 18, 18, 90).round()
    d = pd.DataFrame(
        {
            "driver_age": age,
            "vehicle_age": random.poisson(5 + age / 30),
            "power": random.lognormal(4.2 + 0.15 * np.sin(age / 20), 0.3).round(),
            "region": pd.Categorical(random.choice(["City", "Coast", "North", "South"], count)),
            "mileage": random.lognormal(9.3, 0.5, count).round(-2),
            "colour": pd.Categorical(random.choice(["dark", "light", "red"], count)),
            "years": random.uniform(0.1, 1, count),
        }
    )
    linear = 1.1 * np.exp((18 - age) / 9) + 0.02 * np.maximum(age - 68, 0) - 0.04 * d.vehicle_age
    linear += 0.4 * np.log(d.mileage / 11_000) + 0.45 * (d.region == "City") + d.power / 250
    linear += 0.8 * ((age < 30) & (d.power > 90))
    d["claims"] = random.poisson(d.years * np.exp(linear - 2.3))
    d.loc[random.random(count) < 0.05, "mileage"] = np.nan
    return d


if __name__ == "__main__":
    rows = policies(60_000)
    booster = lgb.LGBMRegressor(
        objective="poisson", n_estimators=150, num_leaves=6, min_child_samples=200, verbose=-1
    )
    booster.fit(rows[FEATURES], rows.claims / rows.years, sample_weight=rows.years)
    model = rp.from_python(booster, rows, target="claims")

    rising = {"mileage": "increasing"}
    tariff = rp.distill(model, exposure="years", bands=6, pairs=1, min_share=0.01, monotone=rising)
    print(tariff.summary())
    tariff.save("tariff.xlsx")
    tariff.save("tariff.png", labels={"estimate": "Relativity"})
    tariff.save("tariff_pair.png", pair=["driver_age", "power"], labels={"estimate": "Relativity"})
    for name, rates in (("tables", tariff.predict(rows)), ("model", model.predict())):
        print(f"Claims by the {name}: {(rates * rows.years).sum():,.1f}")
