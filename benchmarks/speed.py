"""Warm public calls beside R's predict and iml, in one process. Prints Markdown tables."""

import statistics
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import COMMON, print_table, ratio, seconds, show
from workloads import friedman, workloads

import rangerpdp as rp
from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.session import expose


def measure(name, model, feature, partner, tables):
    from rpy2 import robjects

    robjects.r["source"](str(Path(__file__).with_name("peers.R")))
    fit, rows = model.to_r(), expose(frame_to_r(model.data[model.features]))

    def in_r(function, *args, runs=3):
        answers = [robjects.r[function](fit, rows, *args) for _ in range(runs)]
        return statistics.median(run[0][0] for run in answers), np.array(answers[0][1])

    def dependence(features=feature, **options):
        return rp.partial_dependence(model, features, **COMMON, **options)

    curve, curves = dependence(engine="trees"), rp.ice(model, feature, engine="trees", **COMMON)
    grid = robjects.FloatVector(curve.data[feature])
    assert len(grid) == 51
    stacked, predictions = in_r("stacked_predict", feature, grid)
    iml, by_iml = in_r("iml_dependence", feature, grid, runs=1)
    predictions = predictions.reshape(51, -1).T
    for ours, theirs in (
        (curve, predictions.mean(axis=0)),
        (curve, by_iml),
        (curves, predictions.ravel()),
    ):
        np.testing.assert_allclose(ours.data["estimate"], theirs, rtol=0, atol=1e-10)

    mean, ice = seconds(dependence), seconds(lambda: rp.ice(model, feature, **COMMON))
    substitute = seconds(lambda: dependence(engine="substitute"))
    one, _ = in_r("one_predict", runs=5)
    tables["curves"].append(
        {
            "Workload": name,
            "Stacked `predict`": show(stacked),
            "iml": show(iml),
            "Partial dependence": f"{show(mean)}, {stacked / mean:.0f}×",
            "ICE": f"{show(ice)}, {stacked / ice:.0f}×",
            "Substitution ÷ stacked": f"{substitute / stacked:.2f}",
        }
    )

    def first_call():
        model.cache.clear()
        dependence()

    predict = robjects.r["predict_rows"]
    every_curve = ratio(lambda: rp.main_effects(model, **COMMON), lambda: predict(fit, rows))
    tables["grids"].append(
        {
            "Workload": name,
            "Steps ÷ curve": f"{ratio(lambda: dependence(grid='steps'), dependence):.2f}",
            "Surface ÷ curve": f"{ratio(lambda: dependence([feature, partner]), dependence):.2f}",
            "One `predict`": show(one),
            "All curves ÷ `predict`": f"{every_curve:.2f}",
            "Export and check": show(seconds(first_call) - mean),
        }
    )
    if name.startswith("Friedman"):
        few, many = friedman(20_000, seed=2), friedman(200_000, seed=2)
        growth = ratio(lambda: dependence(data=many), lambda: dependence(data=few))
        tables["rows"].append({"Workload": name, "200,000 rows ÷ 20,000 rows": f"{growth:.1f}"})
    if name == "Boston, ranger":
        tables["interactions"].append(
            {
                "Workload": name,
                "H²: all 66 pairs and 12 features, at all rows": show(
                    seconds(lambda: rp.interactions(model, **COMMON))
                ),
                "iml: the 11 pairs with `lstat`, at 30 rows": show(
                    in_r("iml_pairs", feature, runs=1)[0]
                ),
            }
        )


if __name__ == "__main__":
    tables = defaultdict(list)
    for workload in workloads():
        measure(*workload, tables)
    for rows in tables.values():
        print_table(rows)
