"""The embedded R: start-up, conditions, the random stream and Ctrl-C."""

import contextlib
import os
import pickle
import pty
import subprocess
import sys
import warnings

import pytest
from helpers import close, numbers, python, r

import rangerpdp as rp


def test_import_starts_nothing_and_functions_need_no_r():
    done = python(
        """
        import sys, pandas as pd, rangerpdp as rp
        model = rp.from_function(lambda d: d.x, pd.DataFrame({"x": [1.0, 2.0]}))
        rp.partial_dependence(model, "x"), rp.fit_ranger, rp.report
        print([name for name in ("rpy2", "numba", "plotnine") if name in sys.modules])
        try:
            rp.r_data("iris")
        except rp.SetupError as error:
            print(error)
        """,
        R_HOME="/nowhere",
    )
    loaded, message = done.stdout.split("\n", 1)
    assert loaded == "[]"
    assert "apt install r-base" in message
    assert done.stderr == ""


def test_start_is_quiet_in_any_locale_and_models_unpickle(forest, tmp_path):
    (tmp_path / "m.pickle").write_bytes(pickle.dumps(forest))
    done = python(
        f"""
        import pickle, threading, rangerpdp as rp
        def work():
            model = pickle.load(open({str(tmp_path / "m.pickle")!r}, "rb"))
            print(model.predict().sum())
            data = model.data.rename(columns={{"a": "gr\\xf6\\xdfe"}})
            print(ascii(rp.fit_gbm("y ~ gr\\xf6\\xdfe + f", data).predict().size))
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        """,
        LC_ALL="C",
    )
    assert done.stderr == ""
    close([float(line) for line in done.stdout.split()], [forest.predict().sum(), 120])


def test_missing_package_names_its_install_command():
    with pytest.raises(
        rp.SetupError, match=r"nosuchpackage is not installed.*install.*nosuchpackage"
    ):
        rp.r_data("x", package="nosuchpackage")
    with pytest.raises(rp.InputError, match="Did you mean 'Boston'"):
        rp.r_data("boston", package="MASS")


def test_r_errors_and_warnings(rows, monkeypatch, capfd):
    with pytest.raises(rp.RError, match="too small"):
        rp.fit_gbm("y ~ a", rows.head(12))
    with pytest.warns(rp.RWarning, match="no variation") as caught:
        rp.fit_gbm("y ~ a + same", rows.assign(same=1.0))
    assert [w.filename for w in caught if w.category is rp.RWarning] == [__file__]
    model = rp.fit_ranger("y ~ a + b", rows, num_trees=3, importance="impurity_corrected")
    monkeypatch.setattr("rangerpdp.models.model.BATCH_BYTES", 100_000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rp.partial_dependence(model, "a", engine="substitute")
    assert ["impurity_corrected" in str(w.message) for w in caught] == [True]
    assert capfd.readouterr().out == ""


def test_only_unseeded_fits_move_the_stream(rows):
    expected = numbers("""d <- simulate(); set.seed(5)
        a <- ranger(y ~ a + b, d, num.trees = 5); b <- gbm(y ~ a + b, 'gaussian', d); u <- runif(1)
        list(predict(a, d)$predictions, predict(b, d, 100), u)""")
    rp.set_seed(5)
    first = rp.fit_ranger("y ~ a + b", rows, num_trees=5)
    rp.partial_dependence(first, "a", support=True, sample=50)
    rp.fit_gbm("y ~ a", rows, seed=9).predict()
    rp.fit_ranger("y ~ a", rows, num_trees=5, quantreg=True, seed=9).predict(quantiles=0.5)
    second = rp.fit_gbm("y ~ a + b", rows)
    close([*first.predict(), *second.predict(), r("runif(1)")[0]], expected)


@pytest.mark.parametrize("fit", [rp.fit_ranger, rp.fit_gbm])
def test_seed_zero_reproduces(rows, fit):
    first, again, other = (fit("y ~ a + b", rows, seed=seed).predict() for seed in (0, 0, 1))
    close(first, again, 0)
    assert (first != other).any()


def test_ctrl_c_stops_long_work_and_leaves_the_package_usable():
    # Uninterrupted, each of the three would outlast the process's time limit.
    done = python(
        """
        import os, signal, threading, numpy as np, pandas as pd, rangerpdp as rp
        data = pd.DataFrame(np.random.default_rng(1).random((20000, 30))).rename(columns=str)
        wide = rp.fit_ranger("0", data.head(3000), num_trees=100)
        rp.fit_gbm("0", data.head(100)), rp.ice(wide, "1", sample=5)
        rp.partial_dependence(wide, "1")
        for work in (
            lambda: rp.fit_ranger("0", data, num_trees=50000),
            lambda: rp.fit_gbm("0", data, n_trees=500000, interaction_depth=5),
            lambda: rp.interactions(wide, data=data),
        ):
            threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                work()
            except KeyboardInterrupt:
                print("stopped", len(wide.predict(data.head(3))))
        """
    )
    assert done.stdout == "stopped 3\n" * 3


def in_a_terminal(code):
    """What the code writes there, with bars that open almost at once."""
    code = f"import rangerpdp as rp, rangerpdp.io.progress as bars; bars.DELAY = 0.05\n{code}"
    assert python(code).stderr == ""
    ours, theirs = pty.openpty()
    environment, written = {**os.environ, "TERM": "xterm"}, b""
    with subprocess.Popen([sys.executable, "-c", code], stderr=theirs, env=environment) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux ends a terminal
            while more := os.read(ours, 10_000):
                written += more
    assert process.returncode == 0
    return written.decode()


def test_progress_shows_in_a_terminal_and_not_in_a_pipe():
    assert "Partial dependence" in in_a_terminal("""
import time, pandas as pd
model = rp.from_function(lambda d: time.sleep(0.4) or d.x, pd.DataFrame({"x": [1.0, 2.0]}))
rp.partial_dependence(model, "x")
""")


def test_a_fit_shows_progress_unless_it_is_told_not_to_or_is_part_of_something():
    shown = in_a_terminal("""
houses = rp.r_data("Boston", "MASS")
model = rp.fit_gbm("medv", houses, n_trees=3000)
rp.fit_ranger("medv", houses, progress=False)
rp.partial_dependence(model, "rm", support=True, progress=False)
""")
    assert "Boosting" in shown
    assert "forest" not in shown
    assert "trees" not in shown
