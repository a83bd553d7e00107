import base64
import io
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.reporting import sentences


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def downloads(self):
        links = {a["download"]: a["href"] for _, a in self.tags if "download" in a}
        return {
            name: base64.b64decode(url.split(",")[1]).decode("utf-8-sig")
            for name, url in links.items()
        }


def test_the_page_is_self_contained_and_keeps_text_as_text(rows, tmp_path):
    name = "<script>alert(1)</script>"
    data = rows[["y", "a", "b"]].assign(**{name: rows.f.cat.rename_categories({"mid": "=cmd|<b>"})})
    model = rp.fit_ranger("y", data, num_trees=30, seed=1)
    page = Page(rp.report(model, tmp_path / "r.html", top=3, pairs=1, bootstrap=2, threads=1))
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    anchors = {f"#{a['id']}" for _, a in page.tags if "id" in a}
    for tag, attributes in page.tags:
        for url in filter(None, map(attributes.get, ("src", "href"))):
            assert url.startswith("data:") or url in anchors
        assert tag != "img" or len(attributes["alt"]) > 20
    for phrase in (name, "Out-of-bag mean squared error", "all 120 rows", "2 refits", "ranger 0."):
        assert phrase in page.text
    files = page.downloads()
    curve = pd.read_csv(io.StringIO(files["curve_a.csv"]))
    close(curve["estimate"], rp.partial_dependence(model, "a").data["estimate"])
    assert list(curve.columns) == ["a", "estimate", "lower", "upper", "support"]
    assert any("\n'=cmd" in text for text in files.values())
    assert not any("\n=" in text or ",=" in text or "row," in text for text in files.values())


@pytest.mark.parametrize(
    ("family", "phrase"), [("classifier", "y, z, x"), ("survival", "concordance")]
)
def test_other_kinds_of_model(family, phrase, request, tmp_path):
    page = Page(rp.report(request.getfixturevalue(family), tmp_path / "r.html", top=2, pairs=1))
    assert phrase in page.text
    assert "this one changes most" in page.text


def test_sampling_is_stated(tmp_path):
    data = pd.DataFrame({"x": np.arange(3000) % 7, "z": np.arange(3000) % 2})
    page = Page(rp.report(rp.from_function(lambda d: d.x + d.z, data), tmp_path / "r.html"))
    assert "a sample of 1,000 of 3,000 rows" in page.text
    assert "a sample of 100 of 3,000 rows" in page.text
    assert "no surface is drawn" in page.text


ROWS = pd.DataFrame({"x": np.arange(110) % 11.0, "sign": np.where(np.arange(110) < 77, 1, -1)})


def text_of(model, tmp_path, **options):
    return " ".join(Page(rp.report(model, tmp_path / "r.html", pairs=0, **options)).text.split())


def sheets_of(model, tmp_path, **options):
    return pd.read_excel(rp.report(model, tmp_path / "r.xlsx", **options), sheet_name=None)


def test_sentences_follow_the_numbers(tmp_path):
    rows = ROWS.assign(y=ROWS.sign * 10.0 * (ROWS.x > 6) + 3 * (ROWS.x == 2))
    text = text_of(
        rp.from_function(lambda d: d.sign * 10.0 * (d.x > 6), rows, target="y"), tmp_path
    )
    assert text.index("At a glance") < text.index("x010+4.0") < text.index("Importance")
    for said in (
        "As x goes from 0 to 10, the mean predicted y rises by 4.0, from 0.0 to 4.0. "
        "Most of that change lies between 6 and 7.",
        "From 0 to 10, the middle 80% of rows change by −10.0 to +10.0. "
        "30% move against the mean, so the mean hides opposite effects.",
        "The widest gap is near 2, with 3.0 observed and 0.0 modelled.",
        "2 groups explain 100% of the spread among the curves. "
        "Where sign ≤ -1 (30% of rows), the change from 0 to 10 is −10.0."
        "Where sign > -1 (70% of rows), the change from 0 to 10 is +10.0.",
    ):
        assert said in text


def test_sentences_on_a_peak_a_flat_curve_and_a_perfect_fit(tmp_path):
    rows = ROWS.assign(y=25 - (ROWS.x - 4) ** 2)
    text = text_of(rp.from_function(lambda d: 25 - (d.x - 4) ** 2, rows, target="y"), tmp_path)
    for said in (
        "The mean predicted y is lowest at x = 10 (−11). "
        "It is highest at 4 (25), a difference of 36.",
        "From 10 to 4, every row's prediction changes by the same amount.",
        "At every value of sign, the mean predicted y is 14.",
        "The modelled mean is the observed one in every bin.",
    ):
        assert said in text
    assert "Subgroups" not in text


def test_sentences_on_support_and_a_surface():
    rows = ROWS.assign(x=ROWS.x % 5)
    model = rp.from_function(lambda d: d.x * d.sign, rows, target="y")
    means, ice = rp.partial_dependence(model, "x").estimates, rp.ice(model, "x").estimates
    for support, sentence in (
        ([0.1, 0.2, 0.9, 0.25, 0], "Support is poor from 0 to 1 and at 4."),
        ([0.499, 1, 1, 1, 1], "Support is at least 49% throughout."),
        ([0.1] * 5, "Support is poor throughout."),
    ):
        assert sentence in sentences.of_curve(replace(means, support=np.array([support])), ice)
    assert sentences.of_surface(rp.partial_dependence(model, ["x", "sign"]), 0.512) == (
        "H² = 0.51. Mean predicted y runs from −4.0 to 4.0 over this grid."
    )


def test_sentences_are_of_the_class_that_changes_most():
    def shares(d):
        return pd.DataFrame({"u": 0.4 - d.x / 100, "v": 0.4 - d.x / 50, "w": 0.2 + 0.03 * d.x})

    model = rp.from_function(shares, ROWS, target="k")
    said = sentences.of_curve(
        *(f(model, "x", grid=[0, 4, 8]).estimates for f in (rp.partial_dependence, rp.ice))
    )
    assert said[:2] == [
        "As x goes from 0 to 8, the mean P(k = w) rises by 0.240, from 0.200 to 0.440.",
        "Of the 3 classes shown, this one changes most.",
    ]


def test_a_size_has_the_interval_of_its_contrast(boost, tmp_path):
    options = {"bootstrap": 5, "threads": 1, "level": 0.8, "transform": "exp"}
    options |= {"reference": {"f": "mid"}, "contrast": "ratio"}
    sheets = sheets_of(boost, tmp_path, pairs=0, **options)
    row = sheets["summary"].set_index("feature").loc["f"]
    curve = rp.partial_dependence(boost, "f", **options).data.set_index("f")
    assert (row["from"], row["to"]) == ("mid", (curve.estimate - 1).abs().idxmax())
    close(row[["estimate", "lower", "upper"]], curve.loc[row["to"]])
    close(sheets["effects"].query("feature == 'f'").estimate, curve.estimate)
    assert sentences.size_texts(
        pd.Series({"estimate": 1.234, "lower": 0.9, "upper": 2}), ratio=True
    ) == (
        "1.23",
        "0.90 to 2.00",
    )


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
        "On these rows, the mean predicted y is 52.2 in <b>May and 57.0 in April.",
        "new: <b>May and April are typically 4.0 apart. At True, <b>May is 8.0 higher. "
        "It is no feature of April.",
        "x: <b>May and April are typically 0.57 apart. At 10, <b>May is 1.82 higher.",
        "sign: the curves have the same shape.",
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
        ({"grid": {"aa": [1]}}, "Unknown feature in grid"),
        ({"grid": "steps", "grid_size": 9}, "grid_size= is for automatic"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(boost, tmp_path, options, message):
    with pytest.raises(rp.InputError, match=message):
        rp.report(boost, tmp_path / "r.html", **options)
