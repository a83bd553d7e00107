"""ESL figures 10.23 to 10.25: occupation. Usage: python demographics.py marketing.csv

The Impact Resources survey (1987): `marketing` in R's archived ElemStatLearn, written as CSV.
"""

import sys

import pandas as pd

import rangerpdp as rp

JOBS = "Prof/Man Sales Labor Clerical Homemaker Student Military Retired Unemployed".split()  # noqa: SIM905
AGES = ["14-17", "18-24", "25-34", "35-44", "45-54", "55-64", "65+"]
NOMINAL = ["Sex", "Marital", "Dual_Income", "Status", "Home_Type", "Ethnic", "Language"]

people = pd.read_csv(sys.argv[1], dtype=dict.fromkeys(NOMINAL, "category"))
people = people.dropna(subset="Occupation")
people["Occupation"] = pd.Categorical.from_codes(people.Occupation.astype(int) - 1, JOBS)
people["Age"] = pd.Categorical.from_codes(people.Age - 1, AGES, ordered=True)
train = people.iloc[rp.r_sample(len(people), len(people) * 4 // 5, seed=1)]
test = people.drop(train.index)

# A fifth of the training rows choose the number of trees. gbm warns about its multinomial.
boost = rp.fit_gbm(
    "Occupation", train, n_trees=150, interaction_depth=5, train_fraction=0.8, seed=1
)
error = (boost.predict(test).idxmax(axis=1) != test.Occupation).mean()
print(f"Test error {error:.1%} (published 42.5%)")

rp.importance(boost, scaling="sqrt").save("demographics_influence.png")
four = ["Retired", "Student", "Prof/Man", "Homemaker"]
rp.importance(boost, classes=four, scaling="sqrt").save("demographics_by_class.png")
age = rp.partial_dependence(boost, "Age", classes=four[:3], scale="clr").centered()
age.save("demographics_age.png")
