"""What studies ask for: clusters, survival's other scales, subgroups' bands, variable labels."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import ENGINES, close, frame, numbers, python, r

import rangerpdp as rp


def area(survival, times, horizon):
    """Under step functions that are 1 before their first time."""
    edges = np.minimum(np.r_[0, times, np.inf], horizon)
    return np.c_[np.ones(len(survival)), survival] @ np.diff(edges)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_forests_risk_and_restricted_mean(survival, rows, engine):
    times, options = list(survival.target.times), {"grid": [5], "engine": engine}
    horizons = [times[0] / 2, times[5], (times[-2] + times[-1]) / 2]
    curves = survival.predict(rows.assign(a=5.0)).to_numpy()
    found = rp.partial_dependence(survival, "a", scale="rmst", times=horizons, **options)
    close(found, [area(curves, times, horizon).mean() for horizon in horizons])
    found = rp.partial_dependence(survival, "a", scale="risk", times=times[5], **options)
    close(found, 1 - curves[:, 5].mean())


@pytest.mark.parametrize("scale", ["risk", "rmst"])
def test_those_have_contrasts_bands_and_observed_values(survival, rows, scale):
    options = {"scale": scale, "times": (time := rows.time.median())}
    ratio = rp.partial_dependence(
        survival, "f", reference=True, contrast="ratio", bootstrap=4, **options
    ).data
    assert (ratio.upper >= ratio.lower).all()
    assert (ratio.upper > ratio.lower).any()
    observed = rp.partial_dependence(survival, "f", observed=True, **options).observed
    fit = "s <- survfit(Surv(time, status) ~ f, simulate())"
    asked = "1 - summary(s, t, extend = TRUE)$surv"
    asked = asked if scale == "risk" else "summary(s, rmean = t)$table[, 'rmean']"
    close(observed.estimate, numbers(f"{fit}; {asked}", t=float(time)))


@pytest.mark.parametrize(
    "terms", ["a + b + f", "a * b + strata(f)", "pspline(a) + offset(b / 10) + strata(f, o)"]
)
def test_a_cox_model_gives_the_curves_of_survfit(rows, terms):
    cox = rp.from_r(r(f"d <- simulate(); m <- coxph(Surv(time, status) ~ {terms}, d)"), rows)
    times = rows.time.quantile([0.3, 0.6]).tolist()
    expected = numbers(
        """rowMeans(sapply(seq_len(nrow(d)), function(i) {
          summary(survfit(m, transform(d[i, ], a = 5), se.fit = FALSE), t, extend = TRUE)$surv
        }))""",
        t=times,
    )
    r("d$time <- rev(d$time); d$a <- 0")  # what now goes by the name of its rows is of no account
    close(rp.partial_dependence(cox, "a", grid=[5], times=times), expected, 1e-8)
    close(cox.predict(rows.assign(a=5.0), times=times, scale="risk").mean(), 1 - expected, 1e-8)
    with pytest.raises(rp.InputError, match="follow-up ends"):
        rp.partial_dependence(cox, "a", times=2 * rows.time.max())


def test_a_fresh_worker_refits_a_formula_from_an_attached_package():
    done = python("""
        import rangerpdp as rp
        from rpy2 import robjects
        robjects.r("library(survival)")
        fit = robjects.r("coxph(Surv(time, status) ~ age + strata(trt), veteran)")
        model = rp.from_r(fit, rp.r_data("veteran", "survival"))
        print(len(rp.partial_dependence(model, "age", grid=[50], bootstrap=2, threads=2).refits))
    """)
    assert done.stdout == "2\n", done.stderr


def test_a_cox_model_has_bands_and_needs_its_training_rows(rows):
    fit = r("d <- simulate(); m <- coxph(Surv(time, status) ~ a + f, d)")
    options = {"scale": "rmst", "times": rows.time.median(), "reference": True}
    found = rp.partial_dependence(rp.from_r(fit, rows), "f", bootstrap=20, **options).data
    assert ((found.lower <= found.estimate) & (found.estimate <= found.upper)).all()
    assert (found.lower < found.upper).any()
    r("d$a <- rev(d$a)")
    with pytest.raises(rp.ModelError, match="model = TRUE"):
        rp.partial_dependence(rp.from_r(fit, rows.head(50)), "f", **options)


def test_the_bootstrap_resamples_whole_clusters(rows):
    once = rows[["a", "b", "y"]].assign(id=np.arange(len(rows)))
    copied = pd.concat([once] * 9, ignore_index=True)

    def width(data, **more):
        model = rp.fit_r("stats::lm", "y ~ a + b", data)
        found = rp.partial_dependence(model, "a", grid=[5], bootstrap=40, **more)
        return (found.data.upper - found.data.lower)[0], repr(found)

    (single, _), (naive, _), (whole, said) = width(once), width(copied), width(copied, cluster="id")
    assert naive < single / 2
    assert 0.7 < whole / single < 1.4
    assert "resampled clusters of id" in said
    with pytest.raises(rp.InputError, match=r"cluster=.*needs bootstrap="):
        rp.partial_dependence(rp.fit_r("stats::lm", "y ~ a", once), "a", cluster="id")


def test_each_subgroup_has_its_contrast_with_a_band():
    random = np.random.default_rng(0)
    d = pd.DataFrame({"dose": random.integers(2, size=400) + 0.0, "old": random.random(400) < 0.5})
    d["y"] = d.dose * (1 + 3 * d.old) + random.normal(0, 0.5, 400)
    model = rp.fit_r("stats::lm", "y ~ dose * old", d)
    found = rp.subgroups(model, "dose", grid=[1], reference=0, bootstrap=30)
    table = found.data[found.data.dose == 1]
    assert len(found.rules) == 2
    close(table.estimate, [1, 4], 0.2)
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()
    assert len(found.plot(kind="forest").data) == 2


LABELS = {"a": "Age at entry (years)", "y": "Blood pressure"}


def test_havens_variable_labels_are_the_axis_labels():
    r("d <- simulate(); attr(d$a, 'label') <- 'Age at entry (years)'")
    r("attr(d$y, 'label') <- 'Blood pressure'; attr(d$b, 'label') <- attr(d$f, 'label') <- 'Cut'")
    model = rp.fit_ranger("y ~ a + b + f", frame("d"), num_trees=5)
    curve = rp.partial_dependence(model, "a")
    assert (curve.plot().labels.x, curve.plot().labels.y) == (
        LABELS["a"],
        "Mean predicted Blood pressure",
    )
    given = curve.plot(labels={"a": "Age", "y": "pressure"}).labels
    assert (given.x, given.y) == ("Age", "Mean predicted pressure")
    assert list(curve.data) == ["a", "estimate"]
    assert list(rp.main_effects(model).plot().data["_panel"].unique()) == [LABELS["a"], "b", "f"]


@pytest.mark.parametrize(
    ("name", "write"), [("d.dta", pyreadstat.write_dta), ("d.sav", pyreadstat.write_sav)]
)
def test_those_of_stata_and_spss_are_too(run, rows, name, write, tmp_path):
    write(rows[["a", "b", "y"]], name, column_labels=LABELS)
    assert run(f"pd {name} --target y --feature a --fit-arg num_trees=5 -o a.svg")[0] == 0
    assert LABELS["a"] in (tmp_path / "a.svg").read_text()
