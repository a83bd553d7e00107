"""A glm against a gbm on the motor policies of Baxter and others (1980), and a monthly report."""

import numpy as np

import rangerpdp as rp

cells = rp.r_data("Insurance", package="MASS")  # a row for each rating cell
formula = "Claims ~ District + Group + Age + offset(log(Holders))"
boosting = {"distribution": "poisson", "n_trees": 300, "shrinkage": 0.02, "n_minobsinnode": 4}
models = {
    "glm": rp.fit_r("stats::glm", formula, cells, family="poisson"),
    "gbm": rp.fit_gbm(formula, cells, **boosting, seed=1),
}

# Claims per holder, against the level of each factor that has the most holders.
relative = {"exposure": "Holders", "reference": True, "contrast": "ratio"}
both = rp.compare(
    {name: rp.main_effects(model, **relative, bootstrap=20) for name, model in models.items()}
)
both.save("relativities.png", labels={"estimate": "Relativity"})
both.save("relativities.xlsx")
print(both["Age"].data.round(2))

# A made-up next month, in which the youngest drivers claim half as often again.
rise = np.where(cells.Age == "<25", 1.5, 1)
may = cells.assign(Claims=np.random.default_rng(1).poisson(cells.Claims * rise))
months = {"May": rp.fit_gbm(formula, may, **boosting, seed=1), "April": models["gbm"]}
rp.report(months, "may.html", **relative)
