"""What a report says is what its numbers and figures show."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import close, r
from pages import sheets_of, text_of

import rangerpdp as rp

_NUMBER = r"([+−]?[\d,.]*\d)"
_SIZE = rf"(rises|falls) from {_NUMBER}%? to {_NUMBER}%? on average \(×?{_NUMBER}"
_TICK = r'class="%s" style="\w+:(.*?)%%">([^<\n]*)'


def glm(data):
    return rp.fit_r("stats::glm", "n ~ a + b + c", data, family="poisson")


@pytest.fixture(scope="module")
def counts():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.uniform(size=(400, 3)), columns=list("abc"))
    return data.assign(n=5 * random.poisson(np.exp(2 * data.a + 1.5 * data.b - data.c)))


def test_a_model_that_is_a_multiple_of_another_changed_only_in_level(counts, tmp_path):
    models = {"May": glm(counts.assign(n=counts.n * 6 // 5)), "April": glm(counts)}
    sheets = sheets_of(models, tmp_path, contrast="ratio", top=1)
    assert (sheets["changes"].rms_gap == 0).all()
    close(np.divide(*sheets["mean_predictions"]["mean"]), 1.2, 1e-6)
    assert "Apart from that, nothing changed" in text_of(models, tmp_path, contrast="ratio", top=1)


def test_effects_that_multiply_are_no_interaction_among_ratios(counts, tmp_path):
    model = glm(counts)
    assert {"pairs", "subgroups"} <= set(sheets_of(model, tmp_path))
    sheets = sheets_of(model, tmp_path, contrast="ratio")
    assert not {"pairs", "subgroups"} & set(sheets)
    assert sheets["interactions"].estimate.max() < 1e-9
    assert sheets["single_rows"].all_alike.all()
    assert sheets["explained"].explained.item() > 0.95


def test_a_forest_does_not_differ_from_itself_as_a_function(tmp_path):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(3000, 2)), columns=["a", "b"])
    data["y"] = data.a * data.b + data.a
    forest = rp.fit_ranger("y", data, num_trees=5, seed=1)
    models = {"trees": forest, "function": rp.from_function(forest.predict, data, target="y")}
    sheets = sheets_of(models, tmp_path, top=1, grid_size=5)
    assert (sheets["changes"].rms_gap == 0).all()


def test_a_change_is_set_against_refitting(tmp_path):
    random = np.random.default_rng(3)
    data = pd.DataFrame(random.normal(size=(900, 3)), columns=list("abc"))
    data["y"] = data.a + data.b + random.normal(size=900)
    one, two, new = data[:300], data[300:600], data[600:]

    def changes(second):
        fits = [rp.fit_ranger("y", part, num_trees=50, seed=1) for part in (one, second)]
        models = dict(zip(("one", "two"), fits, strict=True))
        sheets = sheets_of(models, tmp_path, data=new, top=1)
        table = sheets["changes"].set_index("feature")
        return fits, list(table.index[table.rms_gap > table.by_refitting]), sheets["contests"]

    assert changes(two)[1] == []
    fits, found, contest = changes(two.assign(y=two.y + 2 * two.c))
    assert found == ["c"]
    ours, theirs = (np.mean((fit.predict(new) - new.y) ** 2) for fit in fits)
    close(contest.estimate, [ours / theirs - 1])
    assert contest.lower.item() < contest.estimate.item() < contest.upper.item() < 0


def test_a_size_is_between_typical_values(tmp_path):
    data = pd.DataFrame({"x": np.r_[np.linspace(0, 4, 299).round(1), 60], "z": np.arange(300) % 2})
    model = rp.from_function(lambda d: d.x + 100 * (d.x > 50) + 5 * d.z, data)
    summary = sheets_of(model, tmp_path)["summary"].set_index("feature")
    assert summary.index.tolist() == ["z", "x"]
    close(summary.loc["x", ["from", "to"]].astype(float), data.x.quantile([0.1, 0.9]), 0.11)


def test_a_refusal_names_its_fix_in_the_commands_terms(run):
    for name in ("may", "april"):
        r(f"saveRDS(ranger(y ~ a + b, simulate()[1:80, ], num.trees = 9), '{name}.rds')")
    code, _, said = run("report d.csv --model may.rds --model april.rds --bootstrap fast")
    assert code == 2
    assert said.strip().endswith("its training rows as DATA, or leave out --bootstrap.")


def read(text):
    """A number as the page writes it, and half of its last digit."""
    decimals = len(text.partition(".")[2])
    return float(text.replace("−", "-").replace(",", "")), 0.5001 * 10**-decimals


def drawn_at(figure, value):
    """The height of a figure's mean at a value or a level, read off its ticks."""
    ticks = {
        side: [(float(at), text) for at, text in re.findall(_TICK % side, figure)]
        for side in ("side", "below")
    }

    def scale(side):
        places, texts = zip(*ticks[side], strict=True)
        return np.poly1d(np.polyfit(places, [read(text)[0] for text in texts], 1))

    if line := re.search(r'class="halo" d="M([^"]*)"', figure):
        x, y = np.array([point.split() for point in line[1].split("L")], float).T
        return np.interp(float(value), scale("below")(x), scale("side")(y))
    points = dict(np.array(re.findall(r'class="mean" x="(.*?)%" y="(.*?)%"', figure), float))
    (place,) = (at for at, text in ticks["below"] if text == value)
    return scale("side")(points[place])


@pytest.mark.parametrize(
    ("family", "factor", "options"),
    [
        ("forest", 1, {}),
        ("classifier", 100, {}),
        ("survival", 100, {}),
        ("boost", 1, {"transform": "exp", "contrast": "ratio"}),
    ],
)
def test_each_sentence_agrees_with_the_workbook_and_its_figure(
    family, factor, options, request, tmp_path
):
    model, none = request.getfixturevalue(family), float("contrast" in options)
    options = options | {"features": ["a", "f"], "pairs": 0}
    summary = sheets_of(model, tmp_path, **options)["summary"]
    page = rp.report(model, tmp_path / "r.html", **options).read_text()
    parts = re.findall(r"What the model does</h3><p>(.*?)</p><figure>(.*?)</figure>", page, re.S)
    for (_, row), (sentence, figure) in zip(summary.iterrows(), parts, strict=True):
        assert sentence.startswith(f"As {row.feature} goes from {row['from']} to {row['to']},")
        way, *texts = re.search(_SIZE, sentence).groups()
        assert way == ("rises" if row.estimate > none else "falls")
        for text, value in zip(texts, row[["mean_from", "mean_to", "estimate"]], strict=True):
            said, rounding = read(text)
            assert abs(said - factor * value) <= rounding
        size = factor * row.estimate
        close(drawn_at(figure, str(row["from"])), none, 0.05 * abs(size - none))
        close(drawn_at(figure, str(row["to"])), size, 0.05 * abs(size - none))
