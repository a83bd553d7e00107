"""ISLR2 lab 8.3.3: bagging and a random forest on the Boston housing data, with randomForest."""

import rangerpdp as rp

boston = rp.r_data("Boston", package="MASS").drop(columns="black")
train = boston.iloc[rp.r_sample(506, 253, seed=1)]
test = boston.drop(train.index)

models = {}
for name, mtry, published in [("bagging", 12, 23.419), ("forest", 6, 20.066)]:
    model = rp.fit_r(
        "randomForest::randomForest", "medv ~ .", train, mtry=mtry, importance=True, seed=1
    )
    mse = ((model.predict(test) - test.medv) ** 2).mean()
    print(f"{name}: test MSE {mse:.3f} (published {published})")
    models[name] = model

measures = {"%IncMSE": "permutation", "IncNodePurity": "impurity"}
rankings = {
    name: rp.importance(models["forest"], measure, scaling="max")
    for name, measure in measures.items()
}
rp.compare(rankings).save("boston_forest_importance.png")
curves = {name: rp.main_effects(model, ["rm", "lstat"]) for name, model in models.items()}
rp.compare(curves).save("boston_forest_dependence.png")
