import pytest

import rangerpdp as rp


@pytest.mark.parametrize(
    ("features", "options", "named"),
    [
        ("a", {"kind": "heatmap"}, "kind"),
        (["a", "b"], {"kind": "contour", "x": "a"}, "kind"),
        (["a", "b"], {"facet": "output"}, "facet"),
        (["a", "b"], {"share_y": False}, "share_y"),
        (["a", "b"], {"refits": True}, "refits"),
        ("a", {"share_y": False}, "share_y"),
        ("a", {"refits": True}, "refits"),
        ("a", {"ice": True}, "ice"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(classifier, features, options, named):
    result = rp.partial_dependence(classifier, features, grid_size=3)
    with pytest.raises(rp.InputError) as caught:
        result.plot(**options)
    assert caught.value.options[0] == named


def test_ice_lines_must_show_the_quantity_of_the_mean(forest, boost):
    mean = rp.partial_dependence(forest, "a")
    for other in (rp.ice(forest, "a", center=True), rp.ice(forest, "b"), rp.ice(boost, "a")):
        with pytest.raises(rp.InputError, match="uncentred ICE curves of the same model"):
            mean.plot(ice=other)
    with pytest.raises(rp.InputError, match="no lines to colour"):
        rp.ice(forest, "a").plot(color="b", max_lines=0)
