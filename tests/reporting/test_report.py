import base64
import io
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from helpers import close

import rangerpdp as rp
from rangerpdp.reporting.sentences import describe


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


def test_sentences_follow_the_numbers():
    data = pd.DataFrame({"x": np.arange(100) % 11.0, "sign": np.where(np.arange(100) < 70, 1, -1)})
    model = rp.from_function(lambda d: d.sign * 10.0 * (d.x > 6), data, target="y")
    sentences = describe(rp.partial_dependence(model, "x"), rp.ice(model, "x"))
    assert sentences == [
        "As x goes from 0 to 10, the mean predicted y rises by 4.0, from 0.0 to 4.0. "
        "Most of that change lies between 6 and 7.",
        "From 0 to 10, the middle 80% of rows change by −10.0 to +10.0; 30% move against the mean, "
        "so the mean hides opposite effects.",
    ]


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
