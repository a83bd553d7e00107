"""How often a bootstrap band covers the curve's mean over fresh training sets."""

import numpy as np
from workloads import friedman

import rangerpdp as rp

ROWS, SETS, BANDS, REFITS = 300, 300, 60, 100
FITS = {
    "ranger, 50 trees": lambda data, seed: rp.fit_ranger("y", data, num_trees=50, seed=seed),
    "gbm, 100 trees of depth 3": lambda data, seed: rp.fit_gbm(
        "y", data, interaction_depth=3, seed=seed
    ),
}
OPTIONS = {"data": friedman(500, seed=0), "grid": np.linspace(0.1, 0.9, 9), "progress": False}


def curve(fit, seed, **options):
    model = fit(friedman(ROWS, seed), seed)
    return rp.partial_dependence(model, "x4", seed=seed, **OPTIONS, **options).data


if __name__ == "__main__":
    print("| Model | Points covered | Worst grid point | Whole curve covered |\n|---|---|---|---|")
    for name, fit in FITS.items():
        mean = np.mean([curve(fit, 1000 + k)["estimate"] for k in range(SETS)], axis=0)
        bands = [curve(fit, 1 + k, bootstrap=REFITS) for k in range(BANDS)]
        covered = np.array([(band["lower"] <= mean) & (mean <= band["upper"]) for band in bands])
        shares = covered.mean(), covered.mean(axis=0).min(), covered.all(axis=1).mean()
        print(f"| {name} | " + " | ".join(f"{share:.0%}" for share in shares) + " |", flush=True)
