import pytest
from helpers import close

import rangerpdp as rp


def test_models_and_populations(rows, forest, boost):
    parts = {
        "forest": rp.partial_dependence(forest, "f"),
        "boost": rp.partial_dependence(boost, "f", data=rows.head(50), grid=["top", "low"]),
    }
    both = rp.compare(parts)
    assert list(both.data.columns) == ["f", "model", "estimate"]
    assert list(both.data["f"]) == ["low", "mid", "high", "top", "top", "low"]
    close(both, [*parts["forest"].data["estimate"], *parts["boost"].data["estimate"]])
    assert "boost: mean over all 50 rows" in both.plot().labels.caption


def test_dependence_is_centred_to_go_beside_ale(rows):
    model = rp.from_function(lambda d: 100 + 2.0 * (d.f == "mid"), rows)
    both = rp.compare({"PD": rp.partial_dependence(model, "f"), "ALE": rp.ale(model, "f")}).data
    close(both["estimate"][:4], both["estimate"][4:])


def test_different_quantities_are_refused(rows, forest):
    forests = rp.fit_ranger("two ~ a + f", rows, num_trees=9, seed=1)
    logistic = rp.fit_gbm("two ~ a + f", rows, seed=1)
    adaboost = rp.fit_gbm("two ~ a + f", rows, distribution="adaboost", seed=1)
    pd = rp.partial_dependence
    assert (
        len(
            rp.compare({1: pd(forests, "f", scale="link"), 2: pd(logistic, "f", scale="link")}).data
        )
        == 8
    )
    for first, second, cause in (
        (pd(logistic, "a"), pd(logistic, "a", scale="link"), "scale"),
        (pd(logistic, "a", scale="link"), pd(adaboost, "a", scale="link"), "scale"),
        (pd(logistic, "a"), pd(logistic, "a", classes="No"), "class"),
        (pd(forest, "a"), pd(forest, "b"), "features"),
        (pd(forest, "a"), pd(rp.fit_gbm("time ~ a", rows), "a"), "target"),
        (pd(forest, "a"), rp.ice(forest, "a", center=True).mean(), "centring"),
        (rp.importance(forest), rp.importance(logistic), "scale"),
        (rp.importance(forests), rp.importance(forests, classes="all"), "columns"),
        (pd(forest, "a"), rp.ice(forest, "a"), "one kind"),
    ):
        with pytest.raises(rp.InputError, match=cause):
            rp.compare({"one": first, "other": second})


def test_centring_is_compared_by_value_not_as_it_is_shown(forest):
    near = [rp.ice(forest, "a", grid=[5], center_at=at).mean() for at in (3.0001, 3.0002)]
    assert len(rp.compare({"one": near[0], "same": near[0]}).data) == 2
    with pytest.raises(rp.InputError, match="differ in centring"):
        rp.compare({"one": near[0], "other": near[1]})


def test_raw_importance_on_two_scales_is_refused(classifier):
    spreads = {scale: rp.importance(classifier, scale=scale) for scale in ("response", "link")}
    with pytest.raises(rp.InputError, match="differ in scale") as caught:
        rp.compare(spreads)
    assert caught.value.options == ["scaling"]


def test_a_comparison_is_not_compared_again(forest):
    both = rp.compare({name: rp.partial_dependence(forest, "f") for name in "uv"})
    with pytest.raises(rp.InputError, match="a comparison already"):
        rp.compare({"both": both})
