"""Each public function, and the command line's main jobs, as one Markdown table.

Pass a folder with california_housing.csv for that column too.
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from math import comb
from pathlib import Path

import pandas as pd
from timing import COMMON, print_table, seconds, show
from workloads import boston

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose

HERE = Path(__file__).parent


@dataclass
class Workload:
    rows: pd.DataFrame
    target: str
    features: list
    #: The trees of a forest; without them, a gbm.
    trees: int | None = None
    refits: int = 10

    def fit(self):
        if self.trees:
            return rp.fit_ranger(self.target, self.rows, num_trees=self.trees, seed=1)
        return rp.fit_gbm(self.target, self.rows, n_trees=300, interaction_depth=4, seed=1)


def workloads():
    yield "Boston", Workload(boston(), "medv", ["lstat", "rm", "dis"], 500, refits=100)
    yield "Spam", Workload(rp.r_data("spam", "kernlab"), "type", ["remove", "hp", "free"])
    if len(sys.argv) > 1:
        blocks = pd.read_csv(Path(sys.argv[1], "california_housing.csv"))
        features = ["medianIncome", "latitude", "longitude"]
        yield "California", Workload(blocks, "medianHouseValue", features, 500, refits=4)
    hours = rp.r_data("Bikeshare", "ISLR2").drop(columns=["casual", "registered"])
    yield "Bikes", Workload(hours, "bikers", ["temp", "hum", "hr"], 100)
    gems = rp.r_data("diamonds", "ggplot2").sample(20_000, random_state=1).reset_index(drop=True)
    yield "Diamonds", Workload(gems, "price", ["carat", "y", "cut"], 100)


def against_predict(model, work, folder):
    """Yield a job, its seconds and those of its baseline. So do the next two."""
    rows, features, one = work.rows, work.features, work.features[0]
    predict = seconds(lambda: model.predict(rows), 0.5)
    yield "`model.predict`", predict, None
    rp.partial_dependence(model, one, **COMMON).save(folder / "c.png")
    jobs = {
        "`partial_dependence`": lambda: rp.partial_dependence(model, one, **COMMON),
        "The same, two features": lambda: rp.partial_dependence(model, features[:2], **COMMON),
        "The same, `support=True`": lambda: rp.partial_dependence(
            model, one, support=True, **COMMON
        ),
        "`ice`": lambda: rp.ice(model, one, **COMMON),
        "`ale`": lambda: rp.ale(model, one, **COMMON),
        "`subgroups`": lambda: rp.subgroups(model, one, **COMMON),
        "`main_effects`, all features": lambda: rp.main_effects(model, **COMMON),
        "`importance`, permutation": lambda: rp.importance(
            model, "permutation", data=rows, **COMMON
        ),
        "A curve's `save`, PNG": lambda: rp.partial_dependence(model, one).save(folder / "c.png"),
        "`report`": lambda: rp.report(model, folder / "report.html", **COMMON),
        "`interactions`, three features, up to 1,000 rows": lambda: rp.interactions(
            model, features, data=rows.head(1_000), **COMMON
        ),
    }
    for job, call in jobs.items():
        yield job, seconds(call, 0.6, 1), predict
    if work.trees:
        every = seconds(lambda: rp.interactions(model, **COMMON), 0.6, 1)
        yield (
            "The same, all rows and pairs, for a pair",
            every / comb(len(model.features), 2),
            predict,
        )


def against_r(model, work, folder):
    from rpy2 import robjects

    robjects.r["source"](str(HERE / "peers.R"))
    fit, ours, bare = model.to_r(), folder / "model.rds", folder / "bare.rds"
    saving = seconds(lambda: robjects.r["saveRDS"](fit, str(bare)), 0.6, 1)
    yield "`model.save`, against `saveRDS`", seconds(lambda: model.save(ours), 0.6, 1), saving
    yield "The size of its file", *(path.stat().st_size for path in (ours, bare))
    reading = seconds(lambda: robjects.r["readRDS"](str(bare)), 0.6, 1)
    loading = seconds(lambda: rp.load_model(ours, work.rows), 0.6, 1)
    yield "`load_model`, against `readRDS`", loading, reading

    def band(refits):
        return lambda: rp.partial_dependence(model, work.features[0], bootstrap=refits, **COMMON)

    given = expose(frame_to_r(work.rows)), work.target, work.trees or 0
    fits = seconds(lambda: robjects.r["bare_fits"](*given, work.refits), 0, 1)
    yield "`bootstrap=B`, against B fits in R", seconds(band(work.refits), 0, 1), fits
    if work.trees:
        yield (
            '`bootstrap="fast"`, against one of them',
            seconds(band("fast"), 3, 1),
            fits / work.refits,
        )


def against_a_script(model, work, folder):
    from rpy2 import robjects

    def process(*command):
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 8, 1)

    rows, bare, feature = folder / "rows.csv", folder / "bare.rds", work.features[0]
    work.rows.to_csv(rows, index=False)
    rscript = Path(robjects.r["R.home"]("bin")[0], "Rscript")
    script = process(rscript, HERE / "script.R", bare, rows, feature, folder / "r.png")
    for job, (command, *flags) in {
        "`rangerpdp pd` to a CSV": ("pd", "--feature", feature, "-o", folder / "curve.csv"),
        "`rangerpdp pd` to a PNG": ("pd", "--feature", feature, "-o", folder / "curve.png"),
        "`rangerpdp report`": ("report", "-o", folder / "report.html"),
    }.items():
        taken = process(sys.executable, "-m", "rangerpdp", command, rows, "--model", bare, *flags)
        yield f"{job}, against an R script", taken, script


if __name__ == "__main__":
    table, names = {}, []
    for name, work in workloads():
        names.append(name)
        model = work.fit()
        with tempfile.TemporaryDirectory() as scratch:
            for measure in (against_predict, against_r, against_a_script):
                for job, taken, baseline in measure(model, work, Path(scratch)):
                    amount = f"{taken / 1e6:.3g} MB" if "size" in job else show(taken)
                    times = f", {float(f'{taken / baseline:.2g}'):g}×" if baseline else ""
                    table.setdefault(job, {})[name] = amount + times
    print_table([{"Job": job, **{n: row.get(n, "") for n in names}} for job, row in table.items()])
