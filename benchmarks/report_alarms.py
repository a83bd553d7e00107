"""How often a report on two models calls a change real, and its interval holds the truth.

The two are forests on separate samples. Prints a Markdown table. Pass a number of data sets.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table

import rangerpdp as rp


def sample(count, random, change=0):
    d = pd.DataFrame(random.uniform(size=(count, 5)), columns=list("abcde"))
    d["b"] = (d.a + d.b) / 2
    mean = 10 * np.sin(np.pi * d.a * d.b) + 20 * (d.c - 0.5) ** 2 + 5 * d.d + change * d.e
    return d.assign(y=mean + random.normal(0, 2, count))


def one(seed, change, path):
    random = np.random.default_rng(seed)
    tables = {"May": sample(300, random, change), "April": sample(300, random)}
    models = {name: rp.fit_ranger("y", d, num_trees=50, seed=1) for name, d in tables.items()}
    rp.report(models, path, data=sample(300, random), top=1, threads=1, progress=False)
    changes, contest = pd.read_excel(path, ["changes", "contests"], engine="calamine").values()
    many = sample(20_000, random)
    ours, theirs = (np.mean((model.predict(many) - many.y) ** 2) for model in models.values())
    called = set(changes.feature[changes.rms_gap > changes.by_refitting])
    return {
        "Any other feature is called changed": bool(called - {"e"} if change else called),
        "The change is found": "e" in called if change else np.nan,
        "The interval holds": contest.lower.item() <= ours / theirs - 1 <= contest.upper.item(),
    }


if __name__ == "__main__":
    sets, lines = int(sys.argv[1]) if sys.argv[1:] else 40, []
    with tempfile.TemporaryDirectory() as folder:
        for change in (0, 5):
            seeds = range(change * sets, (change + 1) * sets)
            found = pd.DataFrame(one(seed, change, Path(folder, "r.xlsx")) for seed in seeds)
            shares = found.mean().map("{:.0%}".format, na_action="ignore").fillna("")
            lines.append({"Slope added": str(change), **shares})
    print_table(lines)
