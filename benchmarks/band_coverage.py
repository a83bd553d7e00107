"""How often a bootstrap band covers the curve's mean over fresh training sets."""

from dataclasses import replace

import numpy as np
from workloads import friedman

import rangerpdp as rp
from rangerpdp.estimates.contrast import against

ROWS, SETS, BANDS, REFITS = 300, 300, 40, 60
FITS = {
    "ranger, 50 trees": lambda data, seed: rp.fit_ranger(
        "y", data, num_trees=50, seed=seed, num_threads=1
    ),
    "gbm, 100 trees of depth 3": lambda data, seed: rp.fit_gbm(
        "y", data, interaction_depth=3, seed=seed
    ),
}
#: Two that interact, one curved, two straight, and one with no effect.
FEATURES, GRID = ["x1", "x2", "x3", "x4", "x5", "x6"], np.arange(2, 19) / 20
OPTIONS = {"data": friedman(200, seed=0), "grid": dict.fromkeys(FEATURES, GRID)}
#: One set of refits serves every kind of estimate and both kinds of band.
KINDS = {
    "Curve": lambda means: means,
    "Difference": lambda means: against(means, dict.fromkeys(FEATURES, 0.5)),
    "Ratio": lambda means: against(means, dict.fromkeys(FEATURES, 0.5), ratio=True),
}


def curves(fit, seed, **options):
    model = fit(friedman(ROWS, seed), seed)
    effects = rp.main_effects(
        model, FEATURES, seed=seed, progress=False, threads=1, **OPTIONS, **options
    )
    return [effect.estimates for effect in effects.values()]


def covered(means, truth, simultaneous):
    """For each cell that is not a reference, whether the band holds the truth."""
    low, high = replace(means, band=replace(means.band, simultaneous=simultaneous)).ends
    return ((low <= truth) & (truth <= high)).ravel()[(GRID != 0.5) | (means.centring is None)]


if __name__ == "__main__":
    print("| Model | Estimate | Pointwise: points | Pointwise: curves | Simultaneous: curves |")
    print("|---|---|---|---|---|")
    for name, fit in FITS.items():
        fresh = [curves(fit, 20_000 + k) for k in range(SETS)]
        bands = [curves(fit, 10_000 + k, bootstrap=REFITS) for k in range(BANDS)]
        for kind, view in KINDS.items():
            truths = np.mean([[view(means).estimate for means in every] for every in fresh], axis=0)
            pairs = [(view(m), t) for every in bands for m, t in zip(every, truths, strict=True)]
            points, whole = (np.array([covered(*p, both) for p in pairs]) for both in (False, True))
            shares = points.mean(), points.all(axis=1).mean(), whole.all(axis=1).mean()
            print(
                f"| {name} | {kind} | " + " | ".join(f"{s:.0%}" for s in shares) + " |", flush=True
            )
