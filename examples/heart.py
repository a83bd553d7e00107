"""ISL figure 8.9: Gini importance for the Heart data. Usage: python heart.py heart.csv

The Cleveland heart disease data (Detrano and colleagues): Heart.csv at statlearning.com.
"""

import sys

import pandas as pd

import rangerpdp as rp

heart = pd.read_csv(sys.argv[1], index_col=0).dropna()
as_in_the_book = {"probability": False, "respect_unordered_factors": "partition"}
forest = rp.fit_ranger("AHD", heart, importance="impurity", seed=1, **as_in_the_book)
gini = rp.importance(forest, scaling="max")
gini.save("heart_importance.png")
print("Leading:", *gini.data.feature[:5], "(published: Thal, Ca, ChestPain first)")
