"""Plain R beside the package, and small checks that many tests use."""

import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import textwrap
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rangerpdp as rp
from rangerpdp.bridge.dataframes import read_r_table

ROOT = Path(__file__).parents[1]
ENGINES = ["trees", "substitute"]


@functools.cache
def _robjects():
    rp.set_seed(1)  # starts the package's R
    from rpy2 import robjects

    robjects.r["source"](str(ROOT / "tests" / "oracle.R"))
    robjects.r("suppressMessages({library(ranger); library(gbm); library(survival)})")
    return robjects


def r(code, **values):
    """Run R code, with `values` assigned in its workspace first."""
    robjects = _robjects()
    for name, value in values.items():
        if isinstance(value, list):
            kind = robjects.StrVector if isinstance(value[0], str) else robjects.FloatVector
            value = kind(value)
        robjects.globalenv[name] = value
    return robjects.r(f"(suppressWarnings(suppressMessages({{ {code} }})))")


def numbers(code, **values):
    """The result of R code as a flat array, a column of a matrix after the other."""
    return np.array(list(r(f"as.double(unlist({{ {code} }}))", **values)))


def frame(code):
    """An R data frame as a pandas one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.rds")
        r(f"saveRDS({{ {code} }}, path)", path=str(path))
        return read_r_table(path, workspace=False, name=None)


def needs(*packages):
    """Skip the test where an R package is absent, as several are on a system R.

    With RANGERPDP_ALL_PACKAGES set, as in CI's run on conda's R, the test fails instead.
    """
    for package in packages:
        if not r(f"requireNamespace('{package}', quietly = TRUE)")[0]:
            give_up = pytest.fail if os.environ.get("RANGERPDP_ALL_PACKAGES") else pytest.skip
            give_up(f"the R package {package} is not installed")


def ranger_takes_missing():
    return r("packageVersion('ranger') >= '0.17.0'")[0]


def stated_levels(data, *columns):
    """What an old ranger has to be told; a current one accepts it too."""
    return {name: list(data[name].cat.categories) for name in columns}


def close(result, expected, tolerance=1e-10):
    found = result.data["estimate"] if hasattr(result, "provenance") else result
    np.testing.assert_allclose(np.asarray(found, float), np.ravel(expected), rtol=0, atol=tolerance)


def python(code, **environment):
    """Run Python code in a fresh process."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        timeout=180,
    )


def in_fresh_process(function, *args, **options):
    """Call a module's function in a process in which R has not been started."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["rangerpdp.effects.dependence", "rangerpdp.engines.tree.walk", "rangerpdp.models.loading"]
    )
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *args, **options).result(180)


def _curves_of_file(path, data, grids, loading, options):
    warnings.simplefilter("error", rp.RangerPDPWarning)
    warnings.simplefilter("ignore", rp.RWarning)
    model = rp.load_model(path, data, **loading)
    curves = [rp.partial_dependence(model, name, grid=grids[name], **options) for name in grids]
    return SimpleNamespace(
        features=model.features,
        estimates=np.concatenate([curve.data["estimate"] for curve in curves]),
        first=curves[0],
        engines={curve.engine for curve in curves},
    )


def saved_curves(fit, data, grids, loading=None, shuffle=True, **options):
    """Fit in R as `m`, save it, and get curves in a fresh process, with the columns shuffled."""
    if shuffle:
        data = data[list(np.random.default_rng(1).permutation(data.columns))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.rds")
        r(f"set.seed(1); m <- {{ {fit} }}; saveRDS(m, path, compress = FALSE)", path=str(path))
        return in_fresh_process(_curves_of_file, path, data, grids, loading or {}, options)


def looped(answer, grids):
    """The same curves from a plain R loop over `answer`, an expression of `m` and the rows `x`."""
    loop = "brute_force(function(x) {{ {} }}, d, '{}', grid)"
    return np.concatenate([numbers(loop.format(answer, name), grid=grids[name]) for name in grids])


class Host:
    """An R of its own, with the package in a scratch library."""

    def __init__(self, folder):
        from rangerpdp.bridge.install import r_sources

        needs("reticulate", "ggplot2")
        self.folder, self.programs = folder, Path(r("R.home('bin')")[0])
        self.env = {
            **os.environ,
            "R_LIBS": str(folder),
            "R_USER_DATA_DIR": str(folder),
            "RETICULATE_PYTHON": sys.executable,
        }
        install = [self.programs / "R", "CMD", "INSTALL", "-l", folder, r_sources()]
        subprocess.run(install, env=self.env, check=True, capture_output=True)

    def start(self, code, **env):
        script = self.folder / "script.R"
        script.write_text(f"library(rangerpdp)\n{code}\n")
        return subprocess.Popen(
            [self.programs / "Rscript", script],
            env=self.env | env,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, code, **env):
        with self.start(code, **env) as process:
            said = process.communicate(timeout=280)[0]
        assert process.returncode == 0, said
        return said
