"""The explorer in a real browser, against the API."""

import threading

import numpy as np
import pytest
from helpers import close
from pages import Visit
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rangerpdp as rp

FIRST = "Feature, by importance"
CASE = "Type its row's number, or click its line"


@pytest.fixture(scope="module", params=["ranger", "pipeline"])
def model(request, rows):
    if request.param == "ranger":
        return rp.fit_ranger("y ~ a + b + f", rows, num_trees=50, seed=1)
    encode = make_column_transformer((OneHotEncoder(), ["f"]), remainder="passthrough")
    pipeline = make_pipeline(encode, RandomForestClassifier(20, min_samples_leaf=3, random_state=1))
    return rp.from_python(pipeline.fit(rows[["a", "b", "f"]], rows.two), rows, target="two")


@pytest.fixture
def opened(browser):
    visits = []

    def opened(model, **options):
        explorer = rp.explore(model, browser=False, wait=False, **options)
        visits.append((explorer, visit := Visit(browser, explorer.url)))
        return visit

    yield opened
    for explorer, visit in visits:
        visit.page.context.close()
        explorer.stop()
        assert visit.errors == []
        assert [url for url in visit.requests if not url.startswith(explorer.url)] == []


def shows(visit, expected, scope, panel="curve"):
    """The figure, the table and the copied call all have the API's numbers."""
    numbers = expected.data.estimate.to_numpy()
    close(visit.table(panel).estimate, numbers)
    assert np.abs(np.array(visit.drawn(panel))[:, None] - numbers).min(axis=1).max() < 1e-3
    scope = {"rp": rp, **scope}
    exec(visit.copied(panel), scope)
    close(scope["result"].data.estimate, numbers)


def test_features_and_switches(opened, model):
    visit, scope = opened(model), {"model": model, "rows": model.data}
    order = visit.page.locator("#feature option").all_inner_texts()
    assert order == list(rp.main_effects(model, top=3))
    visit.choose(FIRST, "a")
    visit.until('"a"')
    shows(visit, rp.partial_dependence(model, "a"), scope)
    visit.page.locator("#curve-panel svg [aria-label*='estimate: ']").last.hover(force=True)
    visit.page.locator("#vg-tooltip-element.visible", has_text="estimate: ").wait_for()

    for name in ("A line for each row", "Centre at", "Fade implausible", "Observed means"):
        visit.page.get_by_label(name).check()
    visit.choose("Colour by", "f")
    panel = visit.until("ice_color", "support=True", "observed=True", "reference=", "Thin lines")
    middle = np.sort(model.data.a)[59]
    shows(visit, rp.partial_dependence(model, "a", reference=middle), scope)
    assert panel.locator(".mark-line path").count() >= 120
    assert {"low", "mid", "high", "top"} <= set(panel.locator("svg text").all_text_contents())
    with Image.open(visit.download("figure")) as image:
        assert image.width > 1000

    visit.choose("Colour by", "Nothing")
    visit.page.get_by_label("The corrected curve").check()
    visit.until("rp.corrected", without=["by="])
    shows(visit, rp.corrected(model, "a", reference=middle), scope)

    for box in visit.page.locator("input[name=switches]").all():
        box.uncheck()
    visit.choose("Second feature", "f")
    visit.until('["a", "f"]', without=["reference", "support"])
    shows(visit, rp.partial_dependence(model, ["a", "f"]), scope)
    visit.choose("Second feature", "b")
    visit.until('["a", "b"]')
    shows(visit, rp.partial_dependence(model, ["a", "b"]), scope)


def test_a_segment(opened, model):
    visit, rows = opened(model), model.data
    visit.choose(FIRST, "a")
    visit.choose("Narrow the rows by", "b")
    visit.page.click("#narrow")
    visit.type("b from", "0")
    visit.until(f"The segment has {(rows.b >= 0).sum()} of 120")
    visit.choose("Narrow the rows by", "f")
    visit.page.click("#narrow")
    visit.page.get_by_label("mid", exact=True).uncheck()
    segment = rows[(rows.b >= 0) & (rows.f != "mid")]
    visit.until(f"The segment has {len(segment)} of 120", '"a"')
    every = rp.partial_dependence(model, "a")
    own = rp.partial_dependence(model, "a", data=segment, grid=every.data.a)
    shows(visit, rp.compare({"all": every, "own": own}), {"model": model, "rows": rows})
    visit.type("b from", "99")
    assert not visit.until("No row meets these conditions").locator(".figure").is_visible()
    visit.type("b from", "__import__('os')")
    visit.until("Values for 'b' must be numbers")
    visit.page.click("#widen")
    visit.until("result", without=["weights", "must be"])


def test_a_case_is_picked_and_edited(opened, model):
    visit, rows = opened(model), model.data
    visit.choose(FIRST, "a")
    visit.page.get_by_label("A line for each row").check()
    line = visit.until("rp.ice", '"a"').locator(".mark-line [opacity='0']").nth(7)
    line.dispatch_event("click")
    visit.until("rp.profile(model, 7,", panel="case")
    assert visit.page.get_by_label(CASE).input_value() == "8"
    visit.type("b", "1.5")
    visit.choose("f", level := "low" if rows.f[7] != "low" else "top")
    panel = visit.until('"b": 1.5', f'"f": "{level}"', panel="case")
    edited = rows.iloc[[7]].assign(b=1.5, f=level)
    said = panel.locator(".notes").inner_text().split()[3].rstrip(".")
    close([float(said)], np.ravel(model.predict(edited))[-1:], 1e-3)
    expected = rp.profile(model, edited, list(dict.fromkeys(["a", *rp.main_effects(model, top=3)])))
    shows(visit, expected, {"model": model, "rows": rows}, "case")
    visit.type("b", "many")
    visit.until("Values for 'b' must be numbers", panel="case")
    visit.type(CASE, "3")
    visit.until("rp.profile(model, 2,", without=["changes", "must be"], panel="case")
    visit.type(CASE, "500")
    visit.until("Choose a case from 1 to 120", panel="case")


def test_the_steps_can_be_taken_by_keyboard(opened, model):
    visit, rows, counts = opened(model), model.data, []
    visit.choose(FIRST, "a")
    visit.until('"a"')
    visit.page.get_by_label("Off").focus()
    said = []
    for text in ("Take one row", "Pretend that", "called ICE", "all 120 rows. Each", "Average the"):
        visit.page.keyboard.press("ArrowRight")
        panel = visit.until(text)
        counts.append(panel.locator(".role-mark > path").count())
        said.append(panel.locator(".notes").inner_text().replace(",", "").rstrip(".").split())
    assert counts == sorted(set(counts))
    other = float(said[1][4])
    predicted = [np.ravel(model.predict(row))[-1] for row in (rows[:1], rows[:1].assign(a=other))]
    close([float(said[k][-1]) for k in (0, 1)], predicted, 1e-3)
    close([float(said[4][-1])], rp.partial_dependence(model, "a", grid=[other]).data.estimate, 1e-3)
    exec(visit.copied(), {"rp": rp, "model": model, "rows": rows})


def test_several_models(opened, model):
    rows = model.data
    other = rp.fit_ranger(f"{model.target.name} ~ a + f", rows, num_trees=10, seed=2)
    visit = opened(models := {"May": model, "April": other})
    visit.choose(FIRST, "a")
    visit.until('"a"', "rp.compare")
    both = {name: rp.partial_dependence(m, "a", data=rows) for name, m in models.items()}
    shows(visit, rp.compare(both), {"models": models, "rows": rows})
    visit.page.get_by_label("May", exact=True).uncheck()
    visit.until('models["April"]', without=["rp.compare"])
    close(visit.table().estimate, both["April"].data.estimate)


def test_the_class_the_time_and_the_scale(opened, classifier, survival):
    for model, label, options in (
        (classifier, "Class", {"classes": "z", "scale": "label"}),
        (survival, "Time", {"times": 30, "scale": "risk"}),
    ):
        visit = opened(model, **({"times": [10, 30]} if label == "Time" else {}))
        visit.choose(FIRST, "a")
        visit.choose(label, str(next(iter(options.values()))))
        visit.choose("Scale", options["scale"])
        visit.until('"a"', f'scale="{options["scale"]}"')
        expected = rp.partial_dependence(model, "a", **options)
        shows(visit, expected, {"model": model, "rows": model.data})


def test_names_and_levels_stay_text(opened, rows):
    name, level = "<img src=x onerror=alert(1)>'\"].datum\\", "</script><u>{{7*7}}"
    data = rows[["a"]].assign(**{name: rows.f.cat.rename_categories({"mid": level})}, image=rows.b)
    model = rp.from_function(lambda d: d.a + 9 * (d[name] == level) + d.image, data)
    visit = opened(model)
    visit.choose(FIRST, name)
    visit.choose("Narrow the rows by", name)
    visit.page.click("#narrow")
    visit.page.get_by_label("low", exact=True).uncheck()
    visit.type(CASE, "1")
    visit.until("rp.profile", panel="case")
    texts = visit.until("The segment has", "onerror").locator("svg text").all_text_contents()
    assert all("".join(text.split()) in "".join("".join(texts).split()) for text in (name, level))
    assert visit.page.locator("img, u").count() == 0
    exec(visit.copied(), {"rp": rp, "model": model, "rows": data})


def test_slow_work_shows_progress_and_a_newer_choice_replaces_it(opened, rows):
    free = threading.Event()

    def predict(d):
        assert free.wait(120)
        return 9 * d.a + 3 * d.b + d.e

    free.set()
    visit = opened(rp.from_function(predict, rows[["a", "b", "e"]]))
    free.clear()
    visit.choose(FIRST, "b")
    visit.page.locator("#curve-panel progress").wait_for()
    visit.choose(FIRST, "e")
    free.set()
    assert visit.until('"e"').locator("svg text").all_text_contents().count("b") == 0
