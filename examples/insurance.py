"""Claim frequency with an exposure offset: the motor policies of Baxter and others (1980)."""

import rangerpdp as rp

cells = rp.r_data("Insurance", package="MASS")  # a row for each rating cell
boost = rp.fit_gbm(
    "Claims ~ District + Group + Age + offset(log(Holders))",
    cells,
    distribution="poisson",
    n_trees=300,
    interaction_depth=2,
    n_minobsinnode=4,
    shrinkage=0.02,
    seed=1,
)

# Without the offset a prediction is claims per holder. The weights make each holder count once.
fitted = (boost.predict() * cells.Holders).sum()
print(f"Claims: {fitted:.0f} fitted, {cells.Claims.sum()} observed")
rates = rp.main_effects(boost, weights="Holders")
rates.save("insurance_rates.png", width=13, height=4.8)
by_car = rp.partial_dependence(boost, "Age", by="Group", weights="Holders")
by_car.save("insurance_by_group.png")
print(by_car.data.pivot(index="Age", columns="group", values="estimate").round(3))
