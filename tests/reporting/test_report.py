import io

import numpy as np
import pandas as pd
import pytest
from helpers import close, numbers
from pages import Page, sheets_of, text_of

import rangerpdp as rp

ROWS = pd.DataFrame({"x": np.arange(110) % 11.0, "sign": np.where(np.arange(110) < 77, 1, -1)})


def test_the_page_is_self_contained_and_keeps_text_as_text(rows, tmp_path):
    name = "<script>alert(1)</script>"
    data = rows[["y", "a", "b"]].assign(**{name: rows.f.cat.rename_categories({"mid": "=cmd|<u>"})})
    model = rp.fit_ranger("y", data, num_trees=30, seed=1)
    page = Page(rp.report(model, tmp_path / "r.html", top=3, pairs=1, bootstrap=2, threads=1))
    assert not {"script", "u"} & {tag for tag, _ in page.tags}
    anchors = {f"#{a['id']}" for _, a in page.tags if "id" in a}
    for _, attributes in page.tags:
        for url in filter(None, map(attributes.get, ("src", "href"))):
            assert url.startswith("data:") or url in anchors
        assert attributes.get("role") != "img" or len(attributes["aria-label"]) > 20
    for phrase in (name, "Out-of-bag mean squared error", "all 120 rows", "2 refits", "ranger 0."):
        assert phrase in page.text
    files = page.downloads()
    curve = pd.read_csv(io.StringIO(files["curve_a.csv"]))
    close(curve["estimate"], rp.partial_dependence(model, "a").data["estimate"])
    assert list(curve.columns) == ["a", "estimate", "lower", "upper", "support"]
    assert any("\n'=cmd" in text for text in files.values())
    assert not any("\n=" in text or ",=" in text or "row," in text for text in files.values())


@pytest.mark.parametrize(
    ("family", "phrases"),
    [
        ("classifier", ["y, z, x", "in percentage points", "it is right for"]),
        ("survival", ["concordance", "chance of no event by time", "This cannot be checked"]),
    ],
)
def test_other_kinds_of_model(family, phrases, request, tmp_path):
    text = text_of(request.getfixturevalue(family), tmp_path, top=2, pairs=1)
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_opening_has_the_four_questions_and_none_of_our_terms(classifier, tmp_path):
    opening = text_of(classifier, tmp_path, top=3).split("A row is")[1].split("The detail")[0]
    questions = ["How good is", "What drives it?", "do the data bear out?", "the whole story?"]
    assert sorted(questions, key=opening.index) == questions
    terms = ("H²", "P(", "entred", "Brier", "ut-of-bag", "ICE", "partial", "no effect")
    assert [term for term in terms if term in opening] == []


def test_sampling_is_stated(tmp_path):
    data = pd.DataFrame({"x": np.arange(3000) % 7, "z": np.arange(3000) % 2})
    text = text_of(rp.from_function(lambda d: d.x + d.z, data), tmp_path)
    assert "a sample of 1,000 of 3,000 rows" in text
    assert "No pair has enough of it to be drawn" in text


def test_sentences_follow_the_numbers(tmp_path):
    rows = ROWS.assign(y=ROWS.sign * 10.0 * (ROWS.x > 6) + 3 * (ROWS.x == 2))
    model = rp.from_function(lambda d: d.sign * 10.0 * (d.x > 6), rows, target="y")
    text = text_of(model, tmp_path)
    for said in (
        "As x goes from 1 to 9, the predicted y rises from 0.0 to 4.0 on average (+4.0).",
        "For the middle 80% of rows that is −10 to +10. "
        "30% go the other way, so the average hides opposite effects.",
        "They are farthest apart at 2, with 3.0 observed and 0.0 predicted.",
        "−10 where sign ≤ -1 (30% of the data); +10 where sign > -1 (70% of the data).",
    ):
        assert said in text


def test_sentences_on_a_peak_a_flat_curve_and_a_perfect_fit(tmp_path):
    rows = ROWS.assign(y=25 - (ROWS.x - 4) ** 2)
    text = text_of(rp.from_function(lambda d: 25 - (d.x - 4) ** 2, rows, target="y"), tmp_path)
    for said in (
        "As x goes from 4 to 9, the predicted y falls from 25 to 0 on average (−25).",
        "That is the same for every row.",
        "the predicted y stays at 14.0.",
        "The predictions match what was observed throughout.",
    ):
        assert said in text
    assert "Subgroups" not in text


def test_training_rows_alone_say_nothing_of_how_good_a_model_is(tmp_path):
    rows = ROWS.assign(y=ROWS.x + np.random.default_rng(1).normal(size=110))
    model = rp.from_function(lambda d: d.x, rows, target="y")
    assert "How good the model is cannot be told" in text_of(model, tmp_path)
    assert not {"accuracy", "evidence"} & set(sheets_of(model, tmp_path))
    (row,) = sheets_of(model, tmp_path, unseen=True)["accuracy"].itertuples()
    close([row.error, row.error_of_guess], [np.mean((rows.y - rows.x) ** 2), np.var(rows.y)])
    assert f"is {row.reduction:.0%} smaller" in text_of(model, tmp_path, unseen=True)


def test_a_forest_is_judged_out_of_bag_and_its_borrowed_effect_is_not_borne_out(tmp_path):
    random = np.random.default_rng(2)
    data = pd.DataFrame({"real": random.normal(size=500), "noise": random.normal(size=500)})
    data["twin"] = data.real + random.normal(0, 0.5, 500)
    data["y"] = 2 * data.real + random.normal(size=500)
    forest = rp.fit_ranger("y", data, num_trees=100, seed=1)
    sheets = sheets_of(forest, tmp_path, pairs=0)
    close(sheets["accuracy"].error, numbers("m$prediction.error", m=forest.to_r()))
    assert sheets["summary"].set_index("feature").estimate["twin"] > 1
    verdicts = sheets["evidence"].set_index("feature").verdict
    assert dict(verdicts) == {"real": "borne out", "twin": "not shown", "noise": "not shown"}
    close(sheets["evidence"].level, [1 - 0.05 / 3] * 3)
    close(sheets["explained"].explained, rp.distill(forest).stages.explained[:1])


def test_features_labels_and_groups(forest, tmp_path):
    options = {"features": ["f", "a"], "by": "o", "pairs": 0}
    sheets = sheets_of(forest, tmp_path, **options)
    assert sheets["summary"].feature.tolist() == ["f", "a"]
    for _, row in sheets["groups"].query("feature == 'f'").iterrows():
        curve = rp.partial_dependence(forest, "f", by="o", reference=row["from"]).data
        close(
            [row.estimate], curve[(curve.f == row["to"]) & (curve.group == row["group"])].estimate
        )
    text = text_of(forest, tmp_path, labels={"a": "Age", "y": "pay", "o": "Grade"}, **options)
    assert all(said in text for said in ("As Age goes", "predicted pay", "where Grade is"))
    assert "As a goes" not in text


def test_a_size_has_the_interval_of_its_contrast(boost, tmp_path):
    options = {"bootstrap": 5, "threads": 1, "level": 0.8, "transform": "exp"}
    options |= {"reference": {"f": "mid"}, "contrast": "ratio"}
    sheets = sheets_of(boost, tmp_path, pairs=0, **options)
    row = sheets["summary"].set_index("feature").loc["f"]
    curve = rp.partial_dependence(boost, "f", **options).data.set_index("f")
    assert (row["from"], row["to"]) == ("mid", np.log(curve.estimate).abs().idxmax())
    close(row[["estimate", "lower", "upper"]], curve.loc[row["to"]])
    close(sheets["effects"].query("feature == 'f'").estimate, curve.estimate)


def test_modelled_means_are_of_the_rows_own_predictions(forest, rows, tmp_path):
    table = sheets_of(forest, tmp_path, pairs=0)["observed_f"]
    close(table.observed, rows.y.groupby(rows.f, observed=True).mean())
    close(table.modelled, forest.predict().groupby(rows.f, observed=True).mean())


def test_several_models_have_the_largest_change_first(tmp_path):
    rows = ROWS.assign(big=np.arange(110) % 2, new=np.arange(110) % 5 == 0)
    may = rp.from_function(lambda d: 100 * d.big + 2 * (d.x == 10) + 10 * d.new, rows, target="y")
    april = rp.from_function(lambda d: 100 * d.big + 7, rows.drop(columns="new")[:9], target="y")
    models = {"<b>May": may, "April": april}
    changes = sheets_of(models, tmp_path)["changes"]
    assert changes.feature.tolist()[:2] == ["new", "x"]
    close(changes.rms_gap, [4, 2 * 10**0.5 / 11, 0, 0])
    text = text_of(models, tmp_path, top=3)
    for said in (
        "On these rows, the average predicted y is 52.2 in <b>May and 57.0 in April.",
        "new: <b>May and April are typically 4.0 apart.",
        "x: <b>May and April are typically 0.57 apart.",
        "larger than refitting alone gives is unknown",
        "What the model does, in April",
    ):
        assert said in text


def test_models_of_different_quantities_are_refused(forest, classifier, tmp_path):
    with pytest.raises(rp.InputError, match="differ in scale"):
        rp.report({"a": forest, "b": classifier}, tmp_path / "r.html")
    with pytest.raises(rp.InputError, match="a name of its own"):
        rp.report({}, tmp_path / "r.html")


def test_classifiers_are_compared_class_by_class_on_their_own_steps(classifier, rows, tmp_path):
    turned = rows.assign(three=rows.three.cat.reorder_categories(["x", "y", "z"]))
    other = rp.fit_ranger("three ~ o + f + a", turned, num_trees=30, seed=2)
    sheets = sheets_of({"one": classifier, "two": other}, tmp_path, grid="steps", pairs=0)
    assert sheets["changes"].rms_gap.between(0.001, 0.1).all()
    row = sheets["summary"].query("feature == 'f' and model == 'two'").iloc[0]
    curve = rp.partial_dependence(other, "f", classes=row.output, reference=row["from"]).data
    close([row.estimate], curve.set_index("f").estimate[row["to"]])
    flat = sheets["curve_b"].query("model == 'two'").groupby("output").estimate.mean()
    close(flat, other.predict().mean()[flat.index])
    seen = sheets["observed_f"].query("model == 'two' and f == 'mid'").set_index("output")
    close(seen.modelled, other.predict()[rows.f == "mid"].mean()[seen.index])


def test_grid_options_reach_the_features_that_take_them(boost, tmp_path):
    options = {"top": 4, "pairs": 1, "grid": "uniform", "grid_size": 3}
    files = Page(rp.report(boost, tmp_path / "r.html", **options)).downloads()
    assert [len(pd.read_csv(io.StringIO(files[f"curve_{name}.csv"]))) for name in "af"] == [3, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 1, "pairs": 2}, "pairs= needs at least two"),
        ({"features": ["aa"]}, "Unknown feature in features"),
        ({"labels": {"aa": "A"}}, "aa"),
        ({"loss": "auc"}, "is for classes"),
        ({"grid": {"aa": [1]}}, "Unknown feature in grid"),
        ({"grid": "steps", "grid_size": 9}, "grid_size= is for automatic"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(boost, tmp_path, options, message):
    with pytest.raises(rp.InputError, match=message):
        rp.report(boost, tmp_path / "r.html", **options)


def test_the_page_fits_two_screens_and_a_phone(browser, classifier, tmp_path):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto(rp.report(classifier, tmp_path / "r.html").as_uri())
    assert page.evaluate("document.querySelector('#detail').offsetTop") < 1800
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    sizes = "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
    assert min(page.locator("figure b, figcaption").evaluate_all(sizes)) >= 10
