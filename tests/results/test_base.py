import inspect

from helpers import r

import rangerpdp as rp


def test_a_result_describes_itself(boost):
    result = rp.partial_dependence(boost, "a", n_trees=9)
    assert (result.scale, result.engine, result.n_trees, result.n_rows) == (
        "response",
        "trees",
        9,
        120,
    )
    assert "all 120 rows, scale response, engine trees, 9 trees" in repr(result)
    assert "image/png" in result._repr_mimebundle_()[0]
    assert "grid_size" in inspect.signature(rp.partial_dependence).parameters
    r("t", t=rp.partial_dependence(boost, "o").to_r())
    assert list(r("levels(t$o)")) == ["s", "m", "l"]
