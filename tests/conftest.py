import gc
import os
import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from browser import PROGRAM, chromium
from helpers import frame

import rangerpdp as rp
from rangerpdp.cli import main

# Where numexpr happens to be installed, `DataFrame.query` on a category would warn.
pd.set_option("compute.use_numexpr", False)


@pytest.fixture(autouse=True)
def seeded():
    """An estimator with no `random_state` draws from NumPy's global stream."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def rows():
    """The rows of `simulate()` in oracle.R."""
    return frame("simulate()")


@pytest.fixture(scope="session")
def forest(rows):
    return rp.fit_ranger("y ~ a + b + f + o", rows, num_trees=30, seed=1)


@pytest.fixture(scope="session")
def boost(rows):
    return rp.fit_gbm("y ~ a + b + f + o", rows, n_trees=40, interaction_depth=3, seed=1)


@pytest.fixture(scope="session")
def classifier(rows):
    return rp.fit_ranger("three ~ a + b + f + o", rows, num_trees=30, seed=1)


@pytest.fixture(scope="session")
def survival(rows):
    return rp.fit_ranger("Surv(time, status) ~ a + b + f + o", rows, num_trees=20, seed=1)


@pytest.fixture(scope="session")
def insurance():
    """Claims for each holder, with the holders as an offset."""
    formula = "Claims ~ District + Group + Age + offset(log(Holders))"
    cells = rp.r_data("Insurance", package="MASS")
    return rp.fit_gbm(formula, cells, distribution="poisson", n_minobsinnode=4, seed=1)


@pytest.fixture(scope="module")
def browser():
    if not (PROGRAM and all(map(find_spec, ("playwright", "shiny", "vl_convert")))):
        give_up = pytest.fail if os.environ.get("RANGERPDP_ALL_PACKAGES") else pytest.skip
        give_up("it needs Chromium, Playwright and the extra explore")
    with chromium() as started:
        yield started


@pytest.fixture
def run(rows, tmp_path, monkeypatch, capsys):
    """Runs a command line beside d.csv, and gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    rows[["a", "b", "f", "e", "y"]].to_csv("d.csv")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rangerpdp", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        gc.unfreeze()
        return stopped.value.code, *capsys.readouterr()

    return run
