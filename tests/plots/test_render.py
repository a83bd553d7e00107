"""What the figures hold, read from the drawn figure."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from helpers import close
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.text import Text

import rangerpdp as rp

pd_ = rp.partial_dependence


def texts(plot):
    figure = plot.draw()
    figure.canvas.draw()
    return [text.get_text().replace("\n", " ") for text in figure.findobj(Text) if text.get_text()]


def test_a_curve_is_a_labelled_ggplot_that_takes_layers(rows, forest):
    result = pd_(forest, "b")
    plot = result.plot()
    assert (plot.labels.x, plot.labels.y) == ("b", "Mean predicted y")
    assert (
        plot.labels.caption
        == "Mean over all 120 rows. Grid: 1st to 99th percentile. Ticks: deciles."
    )
    axes = (plot + p9.geom_point(p9.aes("b", "y"), rows) + p9.theme_minimal()).draw().axes[0]
    close(axes.lines[0].get_ydata(), result.data["estimate"])


def test_levels_are_points_in_order_with_counts(rows):
    model = rp.fit_ranger("two ~ a + f", rows, num_trees=20, seed=1)
    plot = pd_(model, "f").plot()
    assert plot.labels.y == "Mean P(two = Yes)"
    axes = plot.draw().axes[0]
    counts = rows.f.value_counts(sort=False)
    assert [t.get_text() for t in axes.get_xticklabels()] == [
        f"{k}\nn={n}" for k, n in counts.items()
    ]
    close(axes.collections[0].get_offsets()[:, 1], pd_(model, "f").data["estimate"])


def test_many_long_levels_keep_their_own_values():
    names = [f"a rather long level name {k:02}" for k in range(20)]
    data = pd.DataFrame({"f": names, "x": np.arange(20.0)})
    model = rp.from_function(lambda d: 100 + d.f.str[-2:].astype(float), data)
    axes = pd_(model, "f").plot().draw().axes[0]
    labels = dict(
        zip(axes.get_yticks(), (t.get_text() for t in axes.get_yticklabels()), strict=True)
    )
    for estimate, height in axes.collections[0].get_offsets():
        assert labels[height].endswith(f"{estimate - 100:02.0f} (n=1)")
    assert labels[20].endswith("00 (n=1)")
    assert axes.get_xlim()[0] > 90
    panels = rp.main_effects(model).plot().draw().axes
    assert [ax.get_xticklabels()[0].get_rotation() for ax in panels] == [90, 0]


def test_an_added_scale_cannot_part_marks_from_their_labels(forest):
    result, order = pd_(forest, "f", support=True), ["top", "low", "high", "mid"]
    axes = (result.plot() + p9.scale_x_discrete(limits=order)).draw().axes[0]
    points = sorted(map(tuple, axes.collections[-1].get_offsets()))
    close([y for _, y in points], result.data.set_index("f")["estimate"][order])
    wide = rp.fit_gbm("y ~ a + e", forest.data)
    logged = (rp.main_effects(wide, ["a", "e"]).plot() + p9.scale_x_log10()).draw().axes[0]
    assert "10" in [tick.get_text() for tick in logged.get_xticklabels()]
    with pytest.raises(rp.InputError, match="'f' is not numeric"):
        (rp.main_effects(forest, ["a", "f"]).plot() + p9.scale_x_log10()).draw()


def test_ice_draws_200_lines_under_the_mean_of_all(rows, forest):
    curves = rp.ice(forest, "a", data=pd.concat([rows] * 3), center=True, grid_size=5)
    plot = curves.plot(color="b", band=0.5)
    axes = plot.draw().axes[0]
    assert max(len(c.get_segments()) for c in axes.findobj(LineCollection)) == 200
    close(axes.lines[-1].get_ydata(), curves.mean().data["estimate"])
    caption = plot.labels.caption.replace("\n", " ")
    for phrase in (
        "all 360 rows",
        "Centred at a =",
        "central 50% of rows (spread, not uncertainty)",
    ):
        assert phrase in caption


def test_main_effects_share_y_unless_told(forest):
    effects = rp.main_effects(forest)
    shared, free = (effects.plot(share_y=s).draw().axes for s in (True, False))
    assert len({ax.get_ylim() for ax in shared}) == 1 < len({ax.get_ylim() for ax in free})
    assert [t.get_text().split("\n")[0] for t in shared[3].get_xticklabels()] == ["s", "m", "l"]


FIGURES = {
    "numeric by factor": (lambda m: pd_(m["forest"], ["f", "a"]).plot(), "mid"),
    "two factors": (
        lambda m: pd_(m["forest"], ["f", "o"], support=True).plot(theme="book"),
        "Support",
    ),
    "three features": (lambda m: pd_(m["forest"], ["a", "b", "o"], grid_size=5).plot(), "o: m"),
    "groups of surfaces": (
        lambda m: pd_(m["boost"], ["a", "b"], grid_size=6, by="two").plot(kind="contour"),
        "two: No (n=60)",
    ),
    "surface support": (
        lambda m: pd_(m["boost"], ["a", "b"], grid_size=6, support=True).plot(),
        "≥ 50%",
    ),
    "lines for a surface": (lambda m: pd_(m["boost"], ["a", "b"], grid_size=3).plot(x="b"), "a"),
    "classes as panels": (
        lambda m: pd_(m["classifier"], "a", by="two").plot(facet="output"),
        "three: z",
    ),
    "everything": (
        lambda m: pd_(
            m["classifier"], "a", support=True, observed=True, bootstrap=2, threads=1
        ).plot(),
        "Mean P(three = class)",
    ),
    "refits": (
        lambda m: pd_(m["boost"], "a", grid="steps", bootstrap=2, threads=1).plot(refits=True),
        "Mean predicted y",
    ),
    "one point": (lambda m: pd_(m["boost"], "a", grid=[3]).plot(), "a"),
    "ice by level": (lambda m: rp.ice(m["classifier"], "f", sample=9).plot(color="o"), "three: y"),
    "survival": (
        lambda m: pd_(m["survival"], "a", times=10).plot(),
        "Mean survival probability at time = 10",
    ),
    "survival curves": (lambda m: pd_(m["survival"], "f", times="all").plot(x="time"), "top"),
    "ale": (lambda m: rp.ale(m["boost"], ["a", "b"]).plot(), "Interaction ALE on predicted y"),
    "compared effects": (
        lambda m: rp.compare(
            {k: rp.main_effects(m[k], support=k == "boost") for k in ("forest", "boost")}
        ).plot(),
        "boost",
    ),
    "compared rankings": (
        lambda m: rp.compare(
            {k: rp.importance(m[k], scaling="max") for k in ("forest", "boost")}
        ).plot(),
        "Importance (largest = 100)",
    ),
    "interactions": (lambda m: rp.interactions(m["classifier"], sample=20).plot(), "b × f"),
}


@pytest.mark.parametrize("name", FIGURES)
def test_figures_draw(name, forest, boost, classifier, survival):
    make, expected = FIGURES[name]
    models = {"forest": forest, "boost": boost, "classifier": classifier, "survival": survival}
    assert expected in texts(make(models))


def test_perspective(boost):
    figure = pd_(boost, ["a", "b"], grid_size=5).perspective(theme="book")
    assert figure.axes[0].get_zlabel() == "Mean predicted y"
    with pytest.raises(rp.InputError, match="two numeric features"):
        pd_(boost, ["a", "f"]).perspective()


def test_the_band_and_the_crosses_reach_the_canvas(boost):
    result = pd_(boost, "a", grid="uniform", grid_size=4, observed=True, bootstrap=3, threads=1)
    axes = result.plot().draw().axes[0]
    ribbon = axes.findobj(PolyCollection)[-1].get_paths()[0].vertices
    close(np.unique(ribbon[:, 1]), np.unique(result.data[["lower", "upper"]]))
    (crosses,) = axes.findobj(PathCollection)
    close(np.ravel(crosses.get_offsets()), result.observed[["a", "estimate"]].to_numpy())


def test_a_band_follows_an_added_colour_scale(boost):
    plot = pd_(boost, "a", by="two", bootstrap=2, threads=1).plot()
    with pytest.warns(p9.exceptions.PlotnineWarning):
        plot += p9.scale_color_manual(["#FF0000", "#00FF00"])
    fills = [band.get_facecolor()[0, :3] for band in plot.draw().axes[0].findobj(PolyCollection)]
    close(np.ravel(fills), [1, 0, 0, 0, 1, 0])


def test_an_added_layer_maps_the_columns_of_the_result(forest):
    result = pd_(forest, "a", grid=[2, 5, 8])
    axes = (result.plot() + p9.geom_point(p9.aes("a", "estimate"))).draw().axes[0]
    close(np.ravel(axes.collections[-1].get_offsets()), result.data.to_numpy())


def test_dollars_are_not_typeset_in_any_text():
    data = pd.DataFrame(
        {"$x$": [0.0, 1, 2, 3], "$f$": ["$a$", "$b$"] * 2, "$g$": ["$c$"] * 2 + ["d"] * 2}
    )
    result = pd_(rp.from_function(lambda d: d["$x$"], data), ["$x$", "$f$"], by="$g$")
    shown = texts(result.plot())
    assert {r"\$x\$", r"\$a\$", r"\$g\$: \$c\$ (n=2)"} <= set(shown)
    assert not any("$" in text.replace(r"\$", "") for text in shown)
