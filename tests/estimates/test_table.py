from helpers import needs, r

import rangerpdp as rp


def test_a_table_of_label_shares_says_so(rows, classifier):
    needs("caret")
    fit = r("""caret::train(two ~ a + b, simulate(), method = 'ranger', num.trees = 9,
        trControl = caret::trainControl('none'), tuneLength = 1)""")
    model = rp.from_r(fit, rows)
    curve = rp.partial_dependence(model, "a", grid=[3])
    both = rp.compare({"one": curve, "other": curve})
    others = rp.ice(model, "a", grid=[3]), rp.main_effects(model, grid_size=2), rp.ale(model, "a")
    for result in (curve, both, rp.importance(model, grid_size=2), *others):
        assert set(result.data["quantity"]) == {"share of rows assigned"}
    ranks = {n: rp.importance(m, scaling="max") for n, m in (("l", model), ("p", classifier))}
    table = rp.compare(ranks).data
    assert list(table["quantity"].notna()) == list(table["model"] == "l")
    assert list(curve.data) == ["a", "output", "estimate", "quantity"]
    assert "quantity" not in rp.partial_dependence(classifier, "a").data
    assert "quantity" not in rp.partial_dependence(model, "a", grid=[3], scale="label").data
