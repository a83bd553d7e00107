import pytest

import rangerpdp as rp


@pytest.mark.parametrize(
    ("effect", "first", "options", "named"),
    [
        ("partial_dependence", "a", {"level": 0.9}, "level"),
        ("main_effects", None, {"level": 0.95, "bootstrap": 0}, "level"),
        ("partial_dependence", "a", {"n_groups": 4}, "n_groups"),
        ("partial_dependence", "a", {"n_groups": 2, "by": "two"}, "n_groups"),
        ("ice", "a", {"n_groups": 2}, "n_groups"),
        ("partial_dependence", "a", {"grid": [2, 8], "grid_size": 5}, "grid_size"),
        ("partial_dependence", "a", {"grid": "steps", "grid_size": 5}, "grid_size"),
        ("partial_dependence", ["a", "f"], {"grid": {"a": [2]}, "grid_size": 5}, "grid_size"),
        ("ice", "f", {"grid_size": 5}, "grid_size"),
        ("ale", "a", {"grid": [2, 8], "grid_size": 5}, "grid_size"),
        ("ale", "f", {"grid": "uniform"}, "grid"),
        ("main_effects", None, {"grid": {"f": "quantile"}}, "grid"),
        ("importance", None, {"repeats": 5}, "repeats"),
        ("importance", "influence", {"engine": "trees"}, "engine"),
        ("importance", "spread", {"repeats": 2}, "repeats"),
        ("importance", "permutation", {"grid_size": 5}, "grid_size"),
        ("importance", "permutation", {"grid": "uniform"}, "grid"),
        ("interactions", None, {"grid": "uniform"}, "grid"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(boost, effect, first, options, named):
    with pytest.raises(rp.InputError) as caught:
        getattr(rp, effect)(boost, first, **options)
    assert caught.value.options[0] == named


@pytest.mark.parametrize("grid", ["uniform", {"a": "uniform", "f": "uniform"}])
def test_one_grid_method_serves_mixed_features(boost, grid):
    table = rp.partial_dependence(boost, ["a", "f"], grid=grid, grid_size=3).data
    assert (table["a"].nunique(), table["f"].nunique()) == (3, 4)


def test_n_groups_cuts_a_numeric_column(boost):
    assert rp.partial_dependence(boost, "f", by="a", n_groups=3).data["group"].nunique() == 3


def test_the_limit_on_refitted_values_is_for_all_features_together(forest):
    with pytest.raises(rp.LimitError, match="100 refits"):
        rp.main_effects(forest, ["a", "b"], grid="uniform", grid_size=60_000, bootstrap=100)
