"""Saved and pickled models."""

import copy
import gzip
import json
import pickle
import pickletools
import struct

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, close, needs, numbers, python, r

import rangerpdp as rp

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("family", ["ranger", "gbm", "do.call ranger", "do.call gbm"])
def test_saved_models_predict_in_plain_r_and_hold_no_rows(rows, family, tmp_path):
    models = {
        "ranger": lambda: rp.fit_ranger("y ~ b + f", rows, num_trees=5, weights=rows.e),
        "gbm": lambda: rp.fit_gbm("y ~ b + f", rows, n_trees=5, weights=rows.e),
        "do.call ranger": lambda: rp.from_r(
            r(
                "local({ k <- simulate(); "
                "do.call(ranger, list(y ~ b + f, k, respect.unordered.factors = 'order')) })"
            ),
            rows,
        ),
        "do.call gbm": lambda: rp.from_r(
            r("local({ k <- simulate(); do.call(gbm, list(y ~ b + f, 'gaussian', k)) })")
        ),
    }
    model, path = models[family](), tmp_path / "m.rds"
    model.save(path)
    stored = gzip.decompress(path.read_bytes())
    assert struct.pack(">3d", *rows.b[:3]) not in stored
    assert struct.pack(">3d", *rows.e[:3]) not in stored
    assert repr(float(rows.e[0])).encode() not in stored
    plain = numbers(
        "p <- predict(readRDS(path), simulate()); if (is.list(p)) p$predictions else p",
        path=str(path),
    )
    close(model.predict(rows), plain)
    close(rp.load_model(path).predict(rows), plain)
    with pytest.raises(rp.InputError, match="no reference rows"):
        rp.partial_dependence(rp.load_model(path), "b")


def typed_rows():
    n = np.arange(60)
    return pd.DataFrame(
        {
            "size": pd.Categorical(np.array([30, 4, 100])[n % 3], [100, 4, 30], ordered=True),
            "flag": n % 2 == 0,
            "day": pd.date_range("2024-01-01", periods=60, unit="us"),
            "moment": pd.date_range("2024-01-01", periods=60, freq="h", unit="us"),
            "text": np.array(["b", "ä"])[n // 30],
            "n": n,
            "sold": pd.Categorical(np.where(n % 3 + n // 30 > 1, "yes", "no"), ["yes", "no"]),
        }
    )


def test_included_data_come_back_whole(tmp_path):
    model = rp.fit_gbm("sold", typed_rows(), n_trees=10, weights=np.arange(1, 61), seed=1)
    model.save(tmp_path / "m.rds", include_data=True)
    loaded = rp.load_model(tmp_path / "m.rds")
    pd.testing.assert_frame_equal(loaded.data, typed_rows())
    bands = [rp.partial_dependence(m, "size", bootstrap=2, threads=1) for m in (model, loaded)]
    pd.testing.assert_frame_equal(bands[0].data, bands[1].data)


def test_format_1_still_opens():
    # Written by format 1 from fit_gbm("sold", typed_rows(), n_trees=10, seed=1). Never rewrite it.
    path = ROOT / "tests" / "stored" / "format1.rds"
    model = rp.load_model(path)
    pd.testing.assert_frame_equal(model.data, typed_rows())
    assert model.classes == ["yes", "no"]
    plain = numbers(
        "m <- readRDS(path); predict(m, attr(m, 'rangerpdp')$data, 10, 'response')", path=str(path)
    )
    close(model.predict()["no"], plain)
    assert "lower" in rp.partial_dependence(model, "day", bootstrap=2, threads=1).data


def test_a_later_format_is_refused(forest, tmp_path):
    forest.save(tmp_path / "m.rds")
    r(
        "m <- readRDS(p); attr(m, 'rangerpdp')$format <- 99L; saveRDS(m, p)",
        p=str(tmp_path / "m.rds"),
    )
    with pytest.raises(rp.ModelError, match="Upgrade rangerpdp"):
        rp.load_model(tmp_path / "m.rds")


def test_models_that_may_hold_rows_are_saved_only_on_request(rows, tmp_path):
    model = rp.from_r(r("lm(y ~ a + f, simulate())"), rows)
    with pytest.raises(rp.ModelError, match="include_data=True"):
        model.save(tmp_path / "m.rds")
    assert list(tmp_path.iterdir()) == []
    model.save(tmp_path / "m.rds", include_data=True)
    close(rp.load_model(tmp_path / "m.rds").predict(), model.predict())


@pytest.mark.parametrize(
    "name",
    ["function.pkl", "gbm.pkl", "glm.pkl", "ranger.pkl", "ranger.joblib", "ranger_from_r.pkl"],
)
def test_pickles_of_format_1_still_open(name):
    # The first release wrote these files, and format1.json from its own answers.
    if int(pd.__version__.split(".")[0]) < 3:
        pytest.skip("the pickles hold tables of pandas 3")
    expected = json.loads((STORED / "format1.json").read_text())[name.partition(".")[0]]
    model = rp.load_model(STORED / f"format1-{name}")
    for opened in (model, pickle.loads(pickle.dumps(model))):
        assert repr(opened) == expected["repr"]
        close(np.ravel(opened.predict())[:6], expected["predictions"])
    if "lower" in expected and r("packageVersion('ranger') >= '0.18.0'")[0]:
        band = rp.partial_dependence(model, expected["feature"], bootstrap=2, threads=1)
        close(band.data["lower"][:3], expected["lower"])


def test_format_2_still_opens():
    # Written by format 2 from an lm with a predict function and a time zone. Never rewrite them.
    for name in ("format2.rds", "format2.pkl"):
        if name.endswith("pkl") and int(pd.__version__.split(".")[0]) < 3:
            continue
        naive = pd.DataFrame({"t": pd.date_range("2024-01-01", periods=3, freq="h")})
        close(rp.load_model(STORED / name).predict(naive), [0, 2, 4], 1e-6)


def test_a_pickle_names_one_public_function(rows, forest):
    indexed = rows.set_index(rows.index + 7).assign(wait=pd.Timedelta(1))
    for model in (forest, rp.from_r(forest.to_r(), indexed, levels=forest_levels(rows))):
        content = pickle.dumps(model)
        texts = [text for _, text, _ in pickletools.genops(content) if isinstance(text, str)]
        assert [text for text in texts if "rangerpdp" in text] == ["rangerpdp"]
        for again in (pickle.loads(content), copy.deepcopy(model)):
            pd.testing.assert_frame_equal(again.data, model.data)
            close(again.predict(), model.predict(), 0)
    with pytest.raises(rp.ModelError, match="Upgrade rangerpdp"):
        rp.restore_model({"format": 99})


def forest_levels(rows):
    return {name: list(rows[name].cat.categories) for name in ("f", "o")}


def test_a_file_that_cannot_be_finished_leaves_the_old_one(tmp_path):
    path = tmp_path / "m.rds"
    done = python(f"""
        import pathlib, resource, signal, rangerpdp as rp
        model = rp.fit_ranger("Species", rp.r_data("iris"), seed=1)
        path = pathlib.Path({str(path)!r})
        model.save(path)
        before = path.read_bytes()
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for short in (20_000, 1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) - short, -1))
            try:
                model.save(path)
            except OSError as error:
                print(error.strerror, path.read_bytes() == before)
        """)
    assert done.stdout == f"Cannot write {path}: File too large. True\n" * 2
    assert list(tmp_path.iterdir()) == [path]


def test_a_large_model_is_one_file_to_plain_r(tmp_path):
    data = pd.DataFrame(np.random.default_rng(1).random((3000, 2)), columns=["x", "y"])
    model = rp.fit_ranger("y", data, num_trees=100, seed=1)
    model.save(tmp_path / "m.rds")
    assert len(gzip.decompress((tmp_path / "m.rds").read_bytes())) > 5 * 2**20
    plain = numbers(
        "predict(readRDS(p), data.frame(x = 0.5))$predictions", p=str(tmp_path / "m.rds")
    )
    close(model.predict(pd.DataFrame({"x": [0.5]})), plain)


def test_saving_leaves_a_live_learner_as_it_was(rows, tmp_path):
    needs("mlr3", "mlr3learners")
    live = r("""library(mlr3learners); m <- mlr3::lrn('regr.lm')
        m$train(mlr3::as_task_regr(simulate()[c('y', 'a')], target = 'y')); m""")
    model = rp.from_r(live, rows)
    before = model.predict()
    r("m$train(mlr3::as_task_regr(transform(simulate(), y = -y)[c('y', 'a')], target = 'y')); 0")
    model.save(tmp_path / "m.rds", include_data=True)
    close(rp.load_model(tmp_path / "m.rds").predict(), before)


def test_format_3_still_opens():
    # Written by format 3 from an lm with stated weights, and from a booster that was told of its
    # margin and of a marker. Never rewrite them.
    line = rp.load_model(STORED / "format3.rds")
    assert line.metadata.weights == "w"
    close(line.predict(), [1, 3, 5, 7], 1e-9)
    if int(pd.__version__.split(".")[0]) >= 3:
        pytest.importorskip("xgboost", minversion="3.4")
        boost = rp.load_model(STORED / "format3.pkl")
        assert boost.target.omits_offset
        assert boost.remarks() == ["A value of -9 counts as missing, as in training."]
