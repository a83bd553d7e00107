"""ISLR2 lab 8.3.4: boosting on the Boston housing data."""

import numpy as np

import rangerpdp as rp

boston = rp.r_data("Boston", package="MASS").drop(columns="black")
train = boston.iloc[rp.r_sample(506, 253, seed=1)]
test = boston.drop(train.index)


def report(name, model, published):
    mse = ((model.predict(test) - test.medv) ** 2).mean()
    print(f"{name}: test MSE {mse:.5f} (published {published})")


rp.set_seed(1)  # the second fit continues this stream, as in the lab
settings = {"distribution": "gaussian", "n_trees": 5000, "interaction_depth": 4}
boost = rp.fit_gbm("medv", train, **settings)
report("boosting", boost, 18.39057)
report("boosting, shrinkage 0.2", rp.fit_gbm("medv", train, shrinkage=0.2, **settings), 16.54778)

influence = rp.importance(boost)
influence.save("boston_influence.png")
for feature, published in {"rm": 44.48249588, "lstat": 32.70281223, "crim": 4.85109954}.items():
    found = influence.data.set_index("feature").estimate[feature]
    print(f"influence of {feature}: {found:.8f} (published {published})")

grid = {name: np.linspace(train[name].min(), train[name].max(), 100) for name in ["rm", "lstat"]}
lab = rp.main_effects(boost, list(grid), grid=grid, estimator="traversal")
mean = rp.main_effects(boost, list(grid), grid=grid)
rp.compare({"plot.gbm": lab, "rangerpdp": mean}).save("boston_dependence.png")
print((lab.data.estimate - mean.data.estimate).abs().groupby(lab.data.feature).max().to_string())
