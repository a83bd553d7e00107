"""For whom does a dose work? A simulated trial, in which the answer is known."""

import numpy as np
import pandas as pd

import rangerpdp as rp

random, n = np.random.default_rng(1), 2000
trial = pd.DataFrame(
    {
        "dose": random.uniform(0, 40, n),
        "age": random.integers(30, 90, n),
        "weight": random.normal(78, 12, n),
        "genotype": random.choice(["AA", "AG", "GG"], n),
    }
)
# It does nothing past 65. Below that, it works twice as well with a G.
slope = np.where(trial.age > 65, 0, np.where(trial.genotype == "AA", 0.3, 0.6))
trial["pressure"] = 130 + 0.2 * trial.age - slope * trial.dose + random.normal(0, 3, n)
forest = rp.fit_ranger("pressure", trial, num_trees=200, mtry=3, seed=1)

print(rp.interactions(forest, "dose").data.round(3))
groups = rp.subgroups(forest, "dose")
print(groups.rules.round(2))
print(f"Explained: {groups.explained:.0%}")
groups.save("subgroups.png", labels={"dose": "Dose (mg)", "estimate": "Systolic pressure (mmHg)"})
