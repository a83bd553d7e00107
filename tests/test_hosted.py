"""The R package, from outside. Its own tests, in r/tests, run here on whichever R is in use."""

import inspect
import json
import re
import signal
import threading
import time

import pandas as pd
import pytest
from helpers import ROOT, Host, close, needs, r
from pages import Visit

import rangerpdp as rp
from rangerpdp.bridge.install import r_sources
from rangerpdp.errors import InputError, Option
from rangerpdp.hosted.messages import condition

EFFECTS = (
    "corrected",
    "distill",
    "profile",
    "ice",
    "ale",
    "main_effects",
    "importance",
    "interactions",
    "subgroups",
    "report",
)


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("library"))


def test_the_packages_own_tests(host):
    needs("testthat")
    tests = json.dumps(str(r_sources() / "tests" / "testthat"))
    said = host.run(f"""stopifnot(rp_available())
        testthat::test_dir({tests}, package = "rangerpdp", load_package = "installed")""")
    assert "FAIL 0" in said
    assert "leaked" not in said


def test_arguments_are_pythons_in_pythons_order(host):
    names = {"rp_dependence": "partial_dependence"} | {f"rp_{name}": name for name in EFFECTS}
    said = host.run(
        "\n".join(f"cat(paste0(names(formals({n})), '=', formals({n})), '\\n')" for n in names)
    )

    def spelled(parameter):
        value = parameter.default
        if value is parameter.empty or value in (None, ()):
            return f"{parameter.name}={'' if value is parameter.empty else 'NULL'}"
        return f"{parameter.name}={str(value).upper() if isinstance(value, bool) else value}"

    for line, name in zip(said.splitlines(), names.values(), strict=True):
        own = inspect.signature(getattr(rp, name)).parameters.values()
        expected = [spelled(p) for p in own if p.kind is not p.KEYWORD_ONLY] + ["...="]
        wrapping = inspect.signature(rp.from_r).parameters.values()
        # In R one call has both the weights of the mean and those of the fit.
        keywords = [*own, *(p.replace(name=p.name.replace("wei", "case_wei")) for p in wrapping)]
        expected += [spelled(p) for p in keywords if p.kind is p.KEYWORD_ONLY]
        assert line.split() == expected + ["file=NULL", "plot=list()"] * (name != "report")


def test_the_tutorial_runs_in_r(host):
    blocks = re.findall(r"```r\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    check = """own <- subset(rp_profile(forest, 10, "rm", data = houses), is_own)
        stopifnot(all.equal(own$estimate, predict(forest, houses[10, ])$predictions))"""
    assert "p_flat" in host.run("".join(blocks) + check)
    assert len(list(host.folder.glob("tutorial_*.png"))) == 4


def test_the_explorer_gives_rs_calls_and_ends_on_ctrl_c(host, browser):
    fit = """rows <- transform(mtcars, cyl = factor(cyl))
        model <- ranger::ranger(mpg ~ wt + hp + cyl, rows, num.trees = 20, seed = 1)\n"""
    with host.start(f"{fit}rp_explore(model, rows, browser = FALSE); cat('back in R')") as process:
        try:
            url = next(said for said in process.stdout if "explorer is at" in said).split()[-1]
            visit = Visit(browser, url)
            visit.choose("Feature, by importance", "wt")
            visit.choose("Narrow the rows by", "cyl")
            visit.page.click("#narrow")
            visit.page.get_by_label("8", exact=True).uncheck()
            visit.until("rp_compare", "%in%", '"wt"')
            found = [(visit.copied(), visit.table())]
            visit.page.get_by_label("A line for each row").check()
            visit.choose("Colour by", "hp")
            visit.until("ice_color")
            found.append((visit.copied(), visit.table()))
            visit.type("Type its row's number, or click its line", "3")
            visit.page.locator("#values select").select_option(label="8")
            visit.until("changes", panel="case")
            found.append((visit.copied("case"), visit.table("case")))
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].endswith("back in R")
        finally:
            process.kill()
    calls = (f"{code}\nwrite.csv(result, '{k}.csv')\n" for k, (code, _) in enumerate(found))
    host.run(fit + "".join(calls))
    for k, (_, table) in enumerate(found):
        close(pd.read_csv(host.folder / f"{k}.csv").estimate, table.estimate)


def test_both_halves_have_one_version():
    assert f"\nVersion: {rp.__version__}\n" in (r_sources() / "DESCRIPTION").read_text()


def test_the_manuals_calls_run_and_a_saved_result_draws_without_python(host):
    if r("packageVersion('ranger') < '0.15'")[0]:
        pytest.skip("this ranger does not store the levels of the manual's factor")
    (code,) = re.findall(r"```r\n(.*?)```", (ROOT / "docs" / "r.md").read_text(), re.DOTALL)
    host.run(f"{code}\nsaveRDS(curve, 'curve.rds')")
    assert (host.folder / "ice.png").read_bytes().startswith(b"\x89PNG")
    assert "rp_report(forest" in (host.folder / "report.html").read_text()
    said = host.run(
        """curve <- readRDS("curve.rds"); curve; rp_save(curve, "again.png")
        labels <- c(Petal.Length = "Length", estimate = "P")
        plain <- autoplot(curve, caption = FALSE, labels = labels)
        stopifnot(is.null(plain$labels$caption), plain$labels$x == "Length", plain$labels$y == "P")
        cat(autoplot(curve, labels = c(Sepal.Length = "size"))$labels$y, "\\n")
        rp_save(curve, "again.csv")
        stopifnot(all.equal(read.csv("again.csv")$estimate, curve$estimate))
        stopifnot(!reticulate::py_available())
        tryCatch(rp_centered(curve), rangerpdp_setup_error = conditionMessage)""",
        RETICULATE_PYTHON=str(host.folder / "absent"),
    )
    assert "Partial dependence on Petal.Length" in said
    assert "Mean predicted size" in said
    assert (host.folder / "again.png").stat().st_size > 10_000
    assert "There is no Python at" in said
    assert "Run rp_install(" in said


@pytest.mark.parametrize("format", [0, 1])
def test_results_that_were_saved_in_any_format_still_serve(host, format):
    if format == 0 and int(pd.__version__.partition(".")[0]) < 3:
        pytest.skip("that sample holds pickles of pandas 3")
    saved = json.dumps(str(ROOT / "tests" / "stored" / f"results{format}.rds"))
    said = host.run(f"""results <- readRDS({saved})
        pdf(NULL)
        for (result in results) {{
          print(result)
          print(autoplot(result))
          print(autoplot(result, theme = "book", caption = FALSE, labels = c(estimate = "Y")))
          rp_save(result, "table.csv")
          stopifnot(all.equal(read.csv("table.csv")$estimate, result$estimate))
        }}
        for (one in results[c("curve", "ratio", "classes", "main_effects", "importance")]) {{
          both <- rp_compare(old = one, again = one)
          stopifnot(identical(both$estimate[both$model == "again"], one$estimate))
        }}
        left <- subset(results$curve, group == "v")
        stopifnot(identical(rp_compare(left = left)$estimate, left$estimate))
        by_grid <- tapply(results$ice$estimate, results$ice$a, mean)
        stopifnot(all.equal(mean(results$ice)$estimate, as.vector(by_grid)))
        cat(length(results), "results")""")
    assert said.endswith("12 results")


def test_ctrl_c_stops_pythons_work_and_then_still_stops_rs(host):
    code = """forest <- ranger::ranger(mpg ~ ., mtcars, num.trees = 20)
        curve <- function(...) rp_dependence(forest, "wt", data = mtcars, ...)
        before <- curve()
        slow <- function(fit, newdata) repeat NULL
        long <- alist(curve(bootstrap = 1e5), curve(predict = slow), repeat NULL)
        for (work in long) {
          tryCatch({ cat("started\\n"); eval(work) }, interrupt = function(e) cat("stopped\\n"))
        }
        cat(identical(curve()$estimate, before$estimate), "\\n")"""
    with host.start(code) as process:
        lines, limit = [], threading.Timer(120, process.kill)
        limit.start()
        for line in process.stdout:
            lines.append(line.strip())
            if lines[-1] == "started":
                time.sleep(2)
                process.send_signal(signal.SIGINT)
    limit.cancel()
    assert lines.count("stopped") == 3, lines
    assert lines[-1] == "TRUE"


def test_options_are_spelled_as_r_arguments():
    error = InputError("Use ", Option("grid", {"a b": [1, ...]}), " or ", Option("oob", True), ".")
    assert condition(error)["message"] == 'Use `grid = list("a b" = c(1, ...))` or `oob = TRUE`.'


def test_r_may_collect_garbage_while_python_waits_for_it(host):
    said = host.run("""fit <- lm(mpg ~ wt, mtcars)
        collecting <- function(fit, newdata) { gc(); predict(fit, newdata) }
        for (k in 1:2) {
          curve <- rp_dependence(fit, "wt", data = mtcars, predict = collecting)
          garbage <- reticulate::py_eval("[{1: [2]}]", convert = FALSE)
          gc()  # so that it is old, and outlives the minor collections
          rm(garbage)
        }
        cat("rows", nrow(curve) > 1)""")
    assert "rows TRUE" in said
