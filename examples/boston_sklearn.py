"""ISLP labs 8.3.3 and 8.3.4: bagging, a random forest and boosting, with scikit-learn.

R is started only to fetch the data.
"""

from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import train_test_split

import rangerpdp as rp

boston = rp.r_data("Boston", package="MASS").drop(columns="black")
train, test = train_test_split(boston, test_size=0.3, random_state=0)
boosting = {"n_estimators": 5000, "max_depth": 3, "random_state": 0}
LAB = {
    "bagging": (RandomForestRegressor(max_features=12, random_state=0), 14.6347),
    "bagging, 500 trees": (RandomForestRegressor(500, max_features=12, random_state=0), 14.6057),
    "forest": (RandomForestRegressor(max_features=6, random_state=0), 20.0428),
    "boosting": (GradientBoostingRegressor(learning_rate=0.001, **boosting), 14.4814),
    "boosting, rate 0.2": (GradientBoostingRegressor(learning_rate=0.2, **boosting), 14.5015),
}

models = {}
for name, (estimator, published) in LAB.items():
    estimator.fit(train.drop(columns="medv"), train.medv)
    models[name] = rp.from_python(estimator, train, target="medv")
    mse = ((models[name].predict(test) - test.medv) ** 2).mean()
    print(f"{name}: test MSE {mse:.4f} (published {published})")

importance = rp.importance(models["forest"])
for feature, published in {"lstat": 0.356203, "rm": 0.332163, "ptratio": 0.06727}.items():
    share = importance.data.set_index("feature").estimate[feature]
    print(f"importance of {feature}: {share:.6f} (published {published:.6f})")
importance.save("boston_sklearn_importance.png")
shown = ["bagging", "forest", "boosting"]
curves = {name: rp.main_effects(models[name], ["rm", "lstat"]) for name in shown}
rp.compare(curves).save("boston_sklearn_dependence.png")
