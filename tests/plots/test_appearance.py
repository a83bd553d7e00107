"""Labels, log axes, colours and themes."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from helpers import close
from matplotlib.colors import to_hex, to_rgb
from matplotlib.text import Text

import rangerpdp as rp

pd_ = rp.partial_dependence
NIGHT = p9.theme_minimal() + p9.theme(
    plot_background=p9.element_rect(fill="#101010"), text=p9.element_text(color="white")
)


@pytest.fixture(scope="module")
def model():
    data = pd.DataFrame({"x": np.geomspace(1, 1000, 60), "z": np.arange(60.0) % 7 + 1})
    data = data.assign(f=["No", "Yes"] * 30, g=["No", "No", "Yes"] * 20, flag=[0.0, 1] * 30)
    return rp.from_function(lambda d: np.log10(d.x) * d.z, data.assign(y=1.0), target="y")


def texts(figure):
    figure.canvas.draw()
    return {text.get_text().replace("\n", " ") for text in figure.findobj(Text)}


def test_compared_sets_of_rows_have_their_own_totals(model):
    some = pd_(model, "g", data=model.data.iloc[:30])
    every = {"all": pd_(model, "g"), "again": pd_(model, "g")}
    assert {"No n=40", "Yes n=20"} <= texts(rp.compare(every).plot().draw())
    shown = texts(rp.compare(every | {"some": some}).plot().draw())
    assert {"No n=40; 20", "Yes n=20; 10"} <= shown


def test_names_that_fit_are_not_turned_for_totals_that_do_not():
    rows = pd.DataFrame({"x": np.arange(3000.0), "job": ["Industrial", "Information"] * 1500})
    rows = rows.assign(course=[f"A long name, {k % 5}" for k in range(3000)])
    model = rp.from_function(lambda d: d.x, rows)
    sets = {
        str(count): rp.main_effects(model, ["course", "job", "x"], data=rows[:count])
        for count in (3000, 2600, 2200)
    }
    ticks = rp.compare(sets).plot().draw().axes[1].get_xticklabels()
    shown = [(tick.get_text(), tick.get_rotation()) for tick in ticks]
    assert shown == [("Industrial", 0), ("Information", 0)]


def test_labels_name_features_levels_groups_and_the_estimate(model):
    labels = {"f": "Smokes", "g": "Drinks", "Yes": "Often", "g:Yes": "Daily", "estimate": "Risk"}
    shown = texts(pd_(model, "f", by="g").plot(labels=labels).draw())
    assert {"Smokes", "Drinks", "Risk", "Often n=30", "Daily (n=20)", "No (n=40)"} <= shown


def test_labels_reach_every_kind_of_figure(model):
    surface, labels = pd_(model, ["x", "z"], grid_size=4), {"x": "Dose (mg)", "estimate": "Risk"}
    results = [rp.main_effects(model), rp.importance(model), rp.ice(model, "x"), surface]
    figures = [result.plot(labels=labels).draw() for result in results]
    for figure in (*figures, surface.perspective(labels=labels)):
        assert {"Dose (mg)", "Risk"} <= texts(figure)
    assert {"off", "on"} <= texts(pd_(model, "flag").plot(labels={0: "off", 1: "on"}).draw())
    both = rp.compare({"a": pd_(model, "x"), "b": pd_(model, "x")})
    assert {"May", "b"} <= texts(both.plot(labels={"a": "May"}).draw())


def test_a_log_axis_holds_the_curve_its_bars_and_added_layers(model):
    result = pd_(model, "x", grid=[1, 10, 1000], observed=True)
    axes = (result.plot(log_x=True) + p9.geom_vline(xintercept=100)).draw().axes[0]
    close(axes.lines[0].get_xdata(), [0, 1, 3])
    close(axes.collections[-1].get_segments()[0][:, 0], [2, 2])
    close([np.ptp(bar.vertices[:, 0]) for bar in axes.collections[0].get_paths()], [0.1] * 30)
    assert {"1", "10", "1000"} <= {tick.get_text() for tick in axes.get_xticklabels()}


def test_a_log_axis_may_hold_one_value(model):
    axes = pd_(model, "x", grid=[3]).plot(log_x=True).draw().axes[0]
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["3"]


def test_only_the_chosen_features_get_a_log_axis(model):
    grid = {"x": [1, 10, 1000], "z": [1, 2, 7]}
    panels = rp.main_effects(model, ["x", "z", "f"], grid=grid).plot(log_x="x").draw().axes
    close(np.ravel([axes.lines[0].get_xdata() for axes in panels[:2]]), [0, 1, 3, 1, 2, 7])
    axes = pd_(model, ["z", "x"], grid=grid).plot(log_x="x").draw().axes[0]
    close([*axes.get_xlim(), *axes.get_ylim()], [1, 7, 0, 3])


def test_the_colour_of_a_single_curve_and_of_bars(model):
    line = pd_(model, "x").plot(color="firebrick").draw().axes[0].lines[0]
    bars = rp.importance(model).plot(color="firebrick").draw().axes[0].collections[0]
    assert to_hex(line.get_color()) == to_hex(bars.get_facecolor()[0]) == "#b22222"


@pytest.mark.parametrize(
    ("features", "options", "named"),
    [
        ("x", {"labels": {"xx": "Dose"}}, "labels"),
        ("x", {"labels": {"x": 3}}, "labels"),
        ("f", {"labels": {"Yes": "No"}}, "labels"),
        ("f", {"log_x": True}, "log_x"),
        ("x", {"log_x": "z"}, "log_x"),
        ("flag", {"log_x": True}, "log_x"),
        ("x", {"color": "z"}, "color"),
        (["x", "f"], {"color": "red"}, "color"),
        (["x", "z"], {"color": "red"}, "color"),
        (["x", "f"], {"kind": "contour"}, "kind"),
        ("x", {"theme": p9.theme_bw}, "theme"),
    ],
)
def test_a_look_that_cannot_apply_is_refused(model, features, options, named):
    with pytest.raises(rp.InputError) as caught:
        pd_(model, features).plot(**options)
    assert caught.value.options[0] == named


@pytest.mark.parametrize(
    "theme", [p9.theme_classic(), p9.theme_538(), p9.theme_matplotlib(), p9.theme_seaborn(), NIGHT]
)
def test_a_complete_theme_keeps_the_size_and_the_turned_labels(theme):
    data = pd.DataFrame({"f": [f"a long level {k:02}" for k in range(20)], "x": np.arange(20.0)})
    effects = rp.main_effects(rp.from_function(lambda d: d.x, data))
    usual = effects.plot().draw().get_size_inches()
    for plot in (effects.plot(theme=theme), effects.plot() + theme):
        figure = plot.draw()
        assert [axes.get_xticklabels()[0].get_rotation() for axes in figure.axes] == [90, 0]
        np.testing.assert_allclose(figure.get_size_inches(), usual, rtol=0.2)


def test_marks_turn_light_on_a_dark_panel(model):
    result, black = pd_(model, "x"), p9.theme(panel_background=p9.element_rect(fill="black"))
    for plot in (
        result.plot(theme=NIGHT),
        result.plot() + p9.theme_dark(),
        result.plot(theme="book") + black,
    ):
        axes = plot.draw().axes[0]
        assert np.mean(to_rgb(axes.lines[0].get_color())) > 0.7
        assert to_hex(axes.collections[0].get_color()[0]) == "#ffffff"


def test_what_the_user_added_survives_a_new_layout(model):
    plot = pd_(model, "x").plot() + p9.labs(x="Mine") + p9.geom_hline(yintercept=50)
    plot += p9.theme(figure_size=(4, 3))
    figure = (plot + p9.theme_bw(base_size=9)).draw()
    (title,) = [text for text in figure.texts if text.get_text() == "Mine"]
    assert (title.get_fontsize(), *figure.get_size_inches()) == (9, 4, 3)
    assert figure.axes[0].get_ylim()[1] > 50


def test_the_users_theme_is_left_as_it_was(model):
    theme = p9.theme_bw()
    pd_(model, "x").plot(theme=theme).draw()
    assert theme == p9.theme_bw()


def test_a_probability_axis_has_no_negative_tick():
    data = pd.DataFrame({"x": np.linspace(0, 1, 200), "y": np.linspace(0, 1, 200)})
    result = pd_(
        rp.from_function(lambda d: d.x, data, target="y"), "x", observed=True, support=True
    )
    axes = result.plot().draw().axes[0]
    assert axes.get_ylim()[0] < -0.2
    assert min(axes.get_yticks()) == 0


def test_main_effects_stop_at_100_panels():
    wide = pd.DataFrame(np.eye(3, 101)).add_prefix("x")
    with pytest.raises(rp.LimitError, match="more than 100 panels"):
        rp.main_effects(rp.from_function(lambda d: d.x0, wide)).plot()


def test_one_dict_of_labels_serves_all_of_a_models_figures(model):
    labels = {
        "x": "Dose",
        "f": "Smokes",
        "g:Yes": "Daily",
        "No": "Never",
        "y": "Risk",
        "row:3": "A",
    }
    assert pd_(model, "z").plot(labels=labels).labels.x == "z"
    assert pd_(model, "x").plot(labels=labels).labels.x == "Dose"
    for name in ("flags", "g:Yess", "gg:Yes"):
        with pytest.raises(rp.InputError, match="the model lacks"):
            pd_(model, "z").plot(labels={name: "Text"})


def test_a_theme_that_was_set_is_used(model):
    curve, surface = pd_(model, "x"), pd_(model, ["x", "z"], grid_size=3)
    previous = p9.theme_set(NIGHT)
    try:
        figures = [curve.plot().draw(), surface.perspective(), curve.plot(theme="slide").draw()]
    finally:
        p9.options.set_option("current_theme", previous)
    assert to_hex(figures[1].get_facecolor()) == "#101010"
    lines = [to_hex(figures[k].axes[0].lines[-1].get_color()) for k in (0, 2)]
    assert lines == ["#7ccbfa", "#0072b2"]


def test_captions_stay_in_their_own_half_of_a_composition(model):
    one, other = (pd_(model, name, by="g", observed=True).plot() for name in "xz")
    figure = (one | other).draw()
    figure.draw_without_rendering()
    captions = [text for text in figure.findobj(Text) if text.get_text().startswith("Mean over")]
    left, right = (text.get_window_extent() for text in captions)
    assert left.x1 < right.x0 < right.x1 <= figure.bbox.x1


def test_one_value_is_a_labelled_point(model):
    shown = texts(pd_(model, "x", grid=[100], reference=10).plot().draw())
    assert {"100", f"   {model.data.z.mean():.3g}"} <= shown
    assert not any(text.startswith("99.") for text in shown)


def test_a_bar_that_dwarfs_the_others_is_cut():
    rows = pd.DataFrame({"x": np.r_[[50.0] * 200, np.linspace(51, 150, 200)], "y": 1.0})
    plot = pd_(rp.from_function(lambda d: 0 * d.x + 1, rows, target="y"), "x", observed=True).plot()
    bars = plot.layers[0].geom.data
    assert bars["_high"].median() > bars["_high"].max() / 3
    assert "cut short" in plot.labels.caption.replace("\n", " ")


def test_features_keep_their_own_axes_under_an_added_facet(model):
    plot = rp.main_effects(model, ["x", "f"], by="g").plot()
    figure = (plot + p9.facet_wrap(["feature", "group"])).draw()
    ticks = [[tick.get_text() for tick in axes.get_xticklabels()] for axes in figure.axes]
    assert ticks[2:] == [["No\nn=30", "Yes\nn=30"]] * 2
    with pytest.raises(rp.InputError, match="has to wrap by it"):
        plot + p9.facet_wrap("group")
