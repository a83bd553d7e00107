"""ESL figures 10.14 to 10.17: California housing. Usage: python california.py housing.csv

Pace and Barry (1997), from the 1990 US census: "houses" in the StatLib archive, with raw totals.
"""

import sys

import pandas as pd

import rangerpdp as rp

raw = pd.read_csv(sys.argv[1])
names = {"medianIncome": "MedInc", "housingMedianAge": "HouseAge", "population": "Population"}
homes = (
    raw[[*names, "longitude", "latitude"]]
    .rename(columns=names)
    .assign(
        AveRooms=raw.totalRooms / raw.households,
        AveBedrms=raw.totalBedrooms / raw.households,
        AveOccup=raw.population / raw.households,
        value=raw.medianHouseValue / 100_000,
    )
)
train = homes.iloc[rp.r_sample(20_640, 16_512, seed=1)]
test = homes.drop(train.index)

# The book uses Huber loss, which gbm lacks; absolute loss is the nearest.
boost = rp.fit_gbm("value", train, distribution="laplace", n_trees=800, interaction_depth=5, seed=1)
errors = boost.predict(test) - test.value
print(f"Absolute error {errors.abs().mean():.3f} (published 0.31)")
print(f"R² {1 - (errors**2).mean() / test.value.var():.3f} (published 0.84)")

influence = rp.importance(boost, scaling="sqrt")
influence.save("california_influence.png")
print("Leading:", *influence.data.feature[:4], "(published: MedInc first)")
curves = rp.main_effects(boost, ["MedInc", "AveOccup", "HouseAge", "AveRooms"]).centered()
curves.save("california_dependence.png", theme="book")
joint = rp.partial_dependence(boost, ["AveOccup", "HouseAge"], grid="uniform", grid_size=25)
joint.centered().perspective(view=(25, -50)).savefig("california_surface.png")
place = rp.partial_dependence(boost, ["longitude", "latitude"], grid="full", grid_size=80)
look = {"labels": {"estimate": "Effect on value ($100,000s)"}, "height": 7}
place.centered().save("california_map.png", width=8, **look)
place.centered().save("california_contours.png", kind="contour", width=6.5, **look)
