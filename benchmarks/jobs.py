"""Each public function, and the command line's main jobs, as one Markdown table."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import COMMON, print_table, seconds, show
from workloads import boston

import rangerpdp as rp

REFITS = 10


def workloads():
    """Yield a name, the rows, a way to fit them, and three features."""
    houses, mail = boston(), rp.r_data("spam", "kernlab")
    gems = rp.r_data("diamonds", "ggplot2").sample(20_000, random_state=1).reset_index(drop=True)
    hours = rp.r_data("Bikeshare", "ISLR2").drop(columns=["casual", "registered"])
    forest = {"seed": 1, "num_threads": 2}
    yield "Boston", houses, lambda: rp.fit_ranger("medv", houses, **forest), ["lstat", "rm", "dis"]
    boosting = {"n_trees": 300, "interaction_depth": 4, "seed": 1}
    yield "Spam", mail, lambda: rp.fit_gbm("type", mail, **boosting), ["remove", "hp", "free"]
    forest = {**forest, "num_trees": 100}
    yield "Bikes", hours, lambda: rp.fit_ranger("bikers", hours, **forest), ["temp", "hum", "hr"]
    yield "Diamonds", gems, lambda: rp.fit_ranger("price", gems, **forest), ["carat", "y", "cut"]


def functions(model, rows, features, folder):
    """The jobs that are compared with one `predict`."""
    one, few = features[0], rows.head(1_000)
    return {
        "`partial_dependence`": lambda: rp.partial_dependence(model, one, **COMMON),
        "The same, two features": lambda: rp.partial_dependence(model, features[:2], **COMMON),
        "The same, `support=True`": lambda: rp.partial_dependence(
            model, one, support=True, **COMMON
        ),
        "`ice`": lambda: rp.ice(model, one, **COMMON),
        "`ale`": lambda: rp.ale(model, one, **COMMON),
        "`subgroups`": lambda: rp.subgroups(model, one, **COMMON),
        "`main_effects`, all features": lambda: rp.main_effects(model, **COMMON),
        "`interactions`, three features, up to 1,000 rows": lambda: rp.interactions(
            model, features, data=few, **COMMON
        ),
        "`importance`, permutation": lambda: rp.importance(
            model, "permutation", data=rows, **COMMON
        ),
        "`model.save`": lambda: model.save(folder / "model.rds"),
        "`load_model`": lambda: rp.load_model(folder / "model.rds", rows),
        "A curve's `save`, PNG": lambda: rp.partial_dependence(model, one).save(folder / "c.png"),
    }


def commands(feature, folder):
    """The jobs that are compared with an R script."""
    start = [sys.executable, "-m", "rangerpdp"]
    inputs = [folder / "rows.csv", "--model", folder / "bare.rds"]
    curve = [*start, "pd", *inputs, "--feature", feature, "-o"]
    return {
        "`rangerpdp pd` to a CSV": [*curve, folder / "curve.csv"],
        "`rangerpdp pd` to a PNG": [*curve, folder / "curve.png"],
        "`rangerpdp report`": [*start, "report", *inputs, "-o", folder / "report.html"],
    }


def process(command):
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3, 1)


def measure(rows, fit, features, folder, *, whole):
    """Yield a job, its seconds and those of its baseline."""
    from rpy2 import robjects

    model = fit()
    predict = seconds(lambda: model.predict(rows), 0.5)
    yield "`model.predict`", predict, None
    rp.partial_dependence(model, features[0], **COMMON)
    for job, call in functions(model, rows, features, folder).items():
        yield job, seconds(call, 0.6, 1), predict
    if not whole:
        return
    fitting = seconds(fit, 1, 1)
    band = seconds(
        lambda: rp.partial_dependence(model, features[0], bootstrap=REFITS, **COMMON), 0, 1
    )
    yield f"`bootstrap={REFITS}`, against as many fits", band, REFITS * fitting
    robjects.r["saveRDS"](model.to_r(), str(folder / "bare.rds"))
    rows.to_csv(folder / "rows.csv", index=False)
    rscript = Path(robjects.r["R.home"]("bin")[0], "Rscript")
    files = [folder / "bare.rds", folder / "rows.csv", features[0], folder / "r.png"]
    script = process([rscript, Path(__file__).with_name("script.R"), *files])
    for job, command in commands(features[0], folder).items():
        yield f"{job}, against an R script", process(command), script


if __name__ == "__main__":
    table, names = {}, []
    for name, *workload in workloads():
        names.append(name)
        with tempfile.TemporaryDirectory() as scratch:
            whole = name in ("Boston", "Diamonds")
            for job, taken, baseline in measure(*workload, Path(scratch), whole=whole):
                cell = show(taken) + (
                    f", {float(f'{taken / baseline:.2g}'):g}×" if baseline else ""
                )
                table.setdefault(job, {})[name] = cell
    print_table([{"Job": job, **{n: row.get(n, "") for n in names}} for job, row in table.items()])
