"""ESL figures 10.6 to 10.8 and 15.5: the spam data. Usage: python spam.py [split.csv]

Spambase (Hopkins, Reeber, Forman and Suermondt), from R's kernlab. The book's split is optional:
a CSV whose column `test` is spam.traintest from the book's site. Otherwise the split is random.
"""

import sys

import pandas as pd

import rangerpdp as rp

spam = rp.r_data("spam", package="kernlab").rename(
    columns={"charExclamation": "!", "charDollar": "$"}
)
held_out = spam.index.isin(rp.r_sample(4601, 1536, seed=1))
if len(sys.argv) > 1:
    held_out = pd.read_csv(sys.argv[1]).test == 1
train, test = spam[~held_out], spam[held_out]

boost = rp.fit_gbm("type", train, n_trees=600, interaction_depth=4, shrinkage=0.05, seed=1)
influence = rp.importance(boost, scaling="sqrt")
influence.save("spam_influence.png", top=None)
print("Leading:", *influence.data.feature[:4], "(published: ! $ hp remove)")

curves = rp.main_effects(boost, ["!", "remove", "edu", "hp"], scale="link").centered()
curves.save("spam_dependence.png")
joint = rp.partial_dependence(boost, ["hp", "!"], scale="link", grid="uniform", grid_size=30)
joint.centered().perspective(view=(25, -50)).savefig("spam_surface.png")

rankings = {}
for name, measure in {"Gini": "impurity", "Permutation": "permutation"}.items():
    forest = rp.fit_ranger(
        "type", train, num_trees=2500, probability=False, importance=measure, seed=1
    )
    rankings[name] = rp.importance(forest, scaling="max")
rp.compare(rankings).save("spam_forest_importance.png", top=20)

for name, model, published in [("boosting", boost, "4.5%"), ("forest", forest, "4.88%")]:
    error = (model.predict(test).idxmax(axis=1) != test.type).mean()
    print(f"{name}: test error {error:.2%} (published {published})")
