"""ISLR2 labs 8.3.3 and 8.3.4: forests and boosting on the Boston housing data.

ISLP readers: its lab fits the same models in scikit-learn on another split, so its errors differ.
It also ranks lstat and rm first, and it draws no partial dependence.
"""

import numpy as np

import rangerpdp as rp

boston = rp.r_data("Boston", package="MASS").drop(columns="black")
train = boston.iloc[rp.r_sample(506, 253, seed=1)]
test = boston.drop(train.index)


def report(name, model, published):
    mse = ((model.predict(test) - test.medv) ** 2).mean()
    print(f"{name}: test MSE {mse:.5f} (published {published})")


report("bagging", rp.fit_ranger("medv", train, mtry=12, seed=1), 23.419)
forest = rp.fit_ranger("medv", train, mtry=6, importance="permutation", seed=1)
report("forest", forest, 20.066)
rp.importance(forest).save("boston_forest_importance.png")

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
