import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.plots.effects import effect_figure, ice_figure
from rangerpdp.plots.look import Look
from rangerpdp.plots.rankings import ranking_figure


def marks(figure, role):
    """The one layer with that role, as a column for each aesthetic."""
    (layer,) = [layer for layer in figure.layers if layer.role == role]
    return pd.DataFrame({name: layer.table[key] for name, key in layer.mapping.items()})


def described(result, **options):
    return effect_figure(result.estimates, **options)


@pytest.fixture(scope="module")
def full(boost):
    options = {"support": True, "observed": True, "bootstrap": 3, "threads": 1}
    return rp.partial_dependence(boost, "a", grid="uniform", grid_size=5, **options)


def test_layers_run_from_the_data_to_the_mean(full):
    roles = [layer.role for layer in described(full).layers]
    assert roles == ["histogram", "support", "band", "observed", "mean"]


def test_band(full):
    band = marks(described(full), "band")
    close(np.ravel(band[["x", "ymin", "ymax"]]), full.data[["a", "lower", "upper"]].to_numpy())


def test_band_of_a_factor(boost):
    result = rp.partial_dependence(boost, "f", bootstrap=3, threads=1)
    band = marks(described(result), "band")
    assert list(band["x"]) == list(result.data["f"])
    close(np.ravel(band[["ymin", "ymax"]]), result.data[["lower", "upper"]].to_numpy())


def test_observed(full):
    crosses = marks(described(full), "observed")
    close(np.ravel(crosses[["x", "y"]]), full.observed[["a", "estimate"]].to_numpy())


def test_refits_take_the_place_of_the_band(full):
    figure = described(full, refits=True)
    lines = marks(figure, "lines").sort_values(["group", "x"])
    close(np.ravel(lines[["group", "x", "y"]]), full.refits[["refit", "a", "estimate"]].to_numpy())
    assert "band" not in [layer.role for layer in figure.layers]
    assert "Band" not in figure.caption


def test_support_is_a_strip_and_fades_the_curve():
    x = np.linspace(0, 1, 300)
    model = rp.from_function(lambda d: d.x, pd.DataFrame({"x": x, "twin": x}))
    result = rp.partial_dependence(model, "x", grid=[0.1, 0.5, 0.7], support=True)
    figure, support = described(result), result.data["support"].to_numpy()
    assert support.max() < 0.5
    strip = marks(figure, "support")
    close(strip["alpha"], support)
    close(np.ravel(strip[["xmin", "xmax"]]), [0.1, 0.3, 0.3, 0.6, 0.6, 0.7])
    segments = marks(figure, "mean")
    close(np.ravel(segments[["x", "y", "xend", "yend"]]), np.repeat([0.1, 0.5, 0.5, 0.7], 2))
    close(segments["alpha"], 0.15 + 0.85 * (support[1:] + support[:-1]))


def test_ice_lines_are_the_rows_own_and_take_their_rows_colour():
    data = pd.DataFrame({"x": np.arange(30.0) % 3, "z": np.arange(30.0)})
    curves = rp.ice(rp.from_function(lambda d: d.x * d.z, data), "x")
    figure = ice_figure(curves.estimates, color="z", max_lines=7, band=0.5)
    lines = marks(figure, "lines")
    assert lines["group"].nunique() == 7
    close(lines["y"], lines["x"] * lines["group"])
    close(lines["color"], lines["group"])
    close(marks(figure, "mean")["y"], [0, 14.5, 29])
    close(np.ravel(marks(figure, "band")[["ymin", "ymax"]]), [0, 0, 7, 22, 14, 44])


def test_ice_under_a_mean_leaves_out_rows_without_weight(rows, boost):
    options = {"grid": [2, 8], "weights": "y01"}
    curves = rp.ice(boost, "a", **options)
    lines = marks(
        described(rp.partial_dependence(boost, "a", **options), ice=curves.estimates), "lines"
    )
    expected = curves.data[curves.data["row"].isin(np.flatnonzero(rows.y01))]
    close(lines.sort_values(["group", "x"])["y"], expected["estimate"])


def test_ticks_are_the_deciles_of_each_panels_own_rows():
    data = pd.DataFrame({"x": np.arange(202.0), "half": np.repeat(["low", "up"], 101)})
    result = rp.partial_dependence(rp.from_function(lambda d: d.x, data), "x", by="half")
    deciles = np.arange(10, 100, 10)
    close(marks(described(result, facet="group"), "ticks")["x"], [deciles, deciles + 101])


def test_whole_numbers_fill_the_histogram_evenly():
    data = pd.DataFrame({"x": np.arange(400) % 40, "y": 1.0})
    model = rp.from_function(lambda d: d.x, data, target="y")
    bars = marks(described(rp.partial_dependence(model, "x", observed=True)), "histogram")
    assert bars["high"].nunique() == 1


def test_each_colour_is_its_groups_curve():
    data = pd.DataFrame({"x": [0.0, 1, 0], "g": ["v", "u", "v"]})
    model = rp.from_function(lambda d: d.x + 10 * (d.g == "v"), data)
    mean = marks(described(rp.partial_dependence(model, "x", by="g")), "mean")
    curves = mean.groupby("color", observed=True)["y"].agg(list).to_dict()
    assert curves == {"u (n=1)": [0, 1], "v (n=2)": [10, 11]}


def test_heat_map_cells_leave_no_gaps_and_fade_far_from_data():
    diagonal = pd.DataFrame({"u": np.linspace(0, 10, 200), "v": np.linspace(0, 10, 200)})
    model, grid = (
        rp.from_function(lambda d: d.u * d.v, diagonal),
        {"u": [0, 1, 10], "v": [0, 9, 10]},
    )
    figure = described(rp.partial_dependence(model, ["u", "v"], grid=grid))
    cells = marks(figure, "mean")
    close([((cells.xmax - cells.xmin) * (cells.ymax - cells.ymin)).sum()], 100)
    close(cells.sort_values(["xmin", "ymin"])["fill"], np.outer(grid["u"], grid["v"]))
    far = set(marks(figure, "far")[["xmin", "ymin"]].itertuples(index=False, name=None))
    assert {(0, 9.5), (5.5, 0)} <= far
    assert not {(0, 0), (5.5, 9.5)} & far


def test_bars_are_the_largest_features_under_their_own_names(boost):
    ranking = rp.importance(boost)
    figure = ranking_figure(ranking.estimates, top=2)
    bars, scale = marks(figure, "bars"), figure.scales[0]
    names = bars["x"].map(dict(zip(scale.breaks, scale.labels, strict=True)))
    assert list(zip(names, bars["y"], strict=True)) == list(
        ranking.data.head(2).itertuples(index=False, name=None)
    )
    assert figure.caption.endswith("The largest 2 are shown.")


def test_whole_survival_curves_of_rows_lie_under_their_own_mean(survival):
    options = {"times": [5, 10], "sample": 3, "grid_size": 11}
    curves = rp.ice(survival, "a", **options).estimates
    figure = described(rp.partial_dependence(survival, "a", **options), x="time", ice=curves)
    tables = {layer.role: layer.table.groupby("_panel", observed=True) for layer in figure.layers}
    assert list(tables["lines"].size()) == [9] * 6  # three rows, each with two times and a corner
    close(tables["lines"]["estimate"].max() >= tables["mean"]["estimate"].max(), [True] * 6)


def test_bars_ticks_and_totals_follow_the_weights():
    data = pd.DataFrame({"x": np.arange(10.0), "f": list("uv") * 5, "y": 1.0})
    model = rp.from_function(lambda d: d.x, data, target="y")
    options = {"data": data.assign(years=[1] * 9 + [91]), "weights": "years"}
    bars = described(rp.partial_dependence(model, "x", observed=True, **options))
    heights = marks(bars, "histogram")["high"]
    close(heights / heights.min(), options["data"].years)
    assert "Bars: years." in bars.caption
    close(marks(described(rp.partial_dependence(model, "x", **options)), "ticks")["x"], [9])
    levels = described(rp.partial_dependence(model, "f", observed=True, **options))
    heights = marks(levels, "histogram")["high"]
    close(heights / heights.min(), [1, 19])
    assert levels.scales[0].labels == ["u\nw=5", "v\nw=95"]
    groups = described(rp.partial_dependence(model, "x", by="f", **options))
    assert set(marks(groups, "mean")["color"]) == {"u (w=5)", "v (w=95)"}


def test_compared_models_share_their_crosses_only_on_the_same_rows(rows, forest, boost):
    def crosses(data):
        other = rp.partial_dependence(boost, "f", observed=True, data=data)
        both = rp.compare({"a": rp.partial_dependence(forest, "f", observed=True), "b": other})
        return marks(described(both), "observed")

    assert (len(crosses(rows)), "color" in crosses(rows)) == (4, False)
    assert list(crosses(rows[:60])["color"].value_counts()) == [4, 4]


def test_two_factors_of_many_levels_are_a_heat_map():
    data = pd.DataFrame({"f": list("abcdef"), "g": list("uvwxyz")})
    model = rp.from_function(
        lambda d: 10 * d.f.map(ord).astype(int) + d.g.map(ord).astype(int), data
    )
    result = rp.partial_dependence(model, ["f", "g"])
    figure = described(result)
    cells, (bottom, side) = marks(figure, "mean"), figure.scales[:2]
    names = [dict(zip(scale.breaks, scale.labels, strict=True)) for scale in (bottom, side)]
    f, g = (cells.xmin + 0.5).map(names[0]), (cells.ymin + 0.5).map(names[1])
    close(cells["fill"], 10 * f.map(ord) + g.map(ord))
    assert (side.labels[-1], len(marks(figure, "far"))) == ("u", 30)
    assert len(marks(described(result, x="f"), "mean")["color"].unique()) == 6


@pytest.mark.parametrize("kind", ["heatmap", "contour"])
def test_each_contour_is_labelled_with_its_height(kind):
    square = pd.DataFrame(np.indices((21, 21)).reshape(2, -1).T / 20, columns=["u", "v"])
    result = rp.partial_dependence(rp.from_function(lambda d: d.u + d.v, square), ["u", "v"])
    figure = described(result, kind=kind)
    labels = marks(figure, "levels")
    close(labels["label"].astype(float), labels["x"] + labels["y"])
    assert labels["label"].nunique() == marks(figure, "contours")["group"].nunique() >= 3


@pytest.fixture(scope="module")
def products():
    data = pd.DataFrame({"x": [1.0, 2.5, 3, 9], "z": [1.0, 2, 3, 4]})
    return rp.ice(rp.from_function(lambda d: d.x * d.z, data), "x", grid=[4, 1, 2]).estimates


def test_highlighted_rows_are_drawn_whatever_the_sample(products):
    figure = ice_figure(products, highlight=[3, 1], max_lines=0, look=Look(labels={"row:3": "Ann"}))
    lines = marks(figure, "highlight").groupby("color", observed=True)["y"].agg(list)
    assert lines.to_dict() == {"Ann": [4, 8, 16], "Row 1": [2, 4, 8]}
    close(marks(figure, "mean")["y"], [2.5, 5, 10])
    assert set(marks(ice_figure(products, highlight=3), "lines")["group"]) == {0, 1, 2}


def test_points_lie_on_their_lines_at_the_rows_own_values(products):
    figure = ice_figure(products, points=True)
    close(np.ravel(marks(figure, "points")), [1, 1, 2.5, 5, 3, 9])
    assert "(1 off the axis)" in figure.caption


@pytest.mark.parametrize(("feature", "grid"), [("a", "steps"), ("f", None)])
def test_points_on_exact_steps_and_levels_are_the_predictions(
    forest, classifier, boost, feature, grid
):
    for model in (forest, boost, classifier):
        figure = ice_figure(rp.ice(model, feature, grid=grid).estimates, points=True)
        close(np.sort(marks(figure, "points")["y"]), np.sort(np.ravel(model.predict())))


@pytest.mark.parametrize(
    "options", [{"highlight": 4}, {"highlight": [0.5]}, {"points": True, "max_lines": 0}]
)
def test_rows_that_cannot_be_marked_are_refused(products, options):
    with pytest.raises(rp.InputError) as caught:
        ice_figure(products, **options)
    assert caught.value.options[0] == next(iter(options))


def test_in_black_and_white_each_class_can_be_told_apart(classifier):
    faded = described(rp.partial_dependence(classifier, "a", support=True), look=Look("book"))
    assert marks(faded, "mean")["linetype"].nunique() == 3
    crossed = described(rp.partial_dependence(classifier, "a", observed=True), look=Look("book"))
    assert len(crossed.facets.headings) == 3
