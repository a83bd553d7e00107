"""Partitioned rows and refits on a local cluster, against the in-memory results."""

import sys

import joblib
import pandas as pd
import pytest

import rangerpdp as rp

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.Client(dashboard_address=None, **options) as client:
        yield client


def test_partitions_give_the_in_memory_result_without_r(client, rows, classifier, boost):
    kept = rows[~rows.index.isin(range(20, 40))]
    parts = dd.from_pandas(rows.assign(n=rows.index), npartitions=12)
    parts = parts[(parts.n < 20) | (parts.n >= 40)]  # two partitions are empty
    for model, features, options in (
        (boost, ["a", "f"], {"by": "two", "weights": "e"}),
        (classifier, "b", {"by": "a", "scale": "link"}),
    ):
        found = rp.partial_dependence(model, features, data=parts, **options)
        expected = rp.partial_dependence(model, features, data=kept, **options)
        pd.testing.assert_frame_equal(found.data, expected.data, rtol=0, atol=1e-10)
        assert found.n_rows == 100
    effects = [rp.main_effects(boost, top=2, data=data).data for data in (parts, kept)]
    pd.testing.assert_frame_equal(*effects, rtol=0, atol=1e-10)
    assert not any(client.run(lambda: "rpy2" in sys.modules).values())


def test_the_mean_is_exact_when_the_grid_comes_from_a_sample(client, rows, boost, monkeypatch):
    monkeypatch.setattr("rangerpdp.effects.partitions.SKETCH_ROWS", 30)
    data = rows.assign(kind=["rare"] + ["usual"] * 119)
    found = rp.partial_dependence(boost, "b", data=dd.from_pandas(data, npartitions=3), by="kind")
    expected = rp.partial_dependence(
        boost, "b", data=data, by="kind", grid=found.data["b"].unique()
    )
    pd.testing.assert_frame_equal(found.data, expected.data, rtol=0, atol=1e-10)
    assert "all 120 rows," in found.summary()
    assert "Ticks and counts: from a sample" in found.plot().labels.caption


def test_options_that_need_rows_in_memory_are_refused(rows, boost):
    with pytest.raises(rp.InputError, match="support=True does not go with a Dask"):
        rp.partial_dependence(boost, "a", data=dd.from_pandas(rows), support=True)
    with pytest.raises(rp.InputError, match="partial_dependence and main_effects only"):
        rp.ice(boost, "a", data=dd.from_pandas(rows))


def test_refits_on_the_cluster(client, boost):
    with joblib.parallel_config(backend="dask"):
        found = rp.partial_dependence(boost, "f", bootstrap=4)
    expected = rp.partial_dependence(boost, "f", bootstrap=4, threads=1)
    pd.testing.assert_frame_equal(found.data, expected.data)
    assert any(client.run(lambda: "rpy2" in sys.modules).values())


def test_a_worker_can_fit(client, rows):
    options = {"num_trees": 3, "seed": 1}
    there = client.submit(rp.fit_ranger, "y ~ a", rows, **options).result()
    assert there.predict().equals(rp.fit_ranger("y ~ a", rows, **options).predict())
