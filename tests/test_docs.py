"""The manual's snippets and the examples that need no outside data."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import api_reference
import pytest
from helpers import ROOT, needs
from PIL import Image
from snippets import run_page

import rangerpdp as rp

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_snippets_run(page, tmp_path, monkeypatch):
    if page.name == "dask.md":
        pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    assert run_page(page) > 0


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r'(?:\]\(|src=")([\w./-]+)[#)"]', page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_reference_is_current_and_whole():
    text = (ROOT / "docs" / "api.md").read_text()
    assert text == api_reference.page(), "run python scripts/api_reference.py"
    assert [
        name for name in rp.__all__ if f"### {name}\n" not in text and f"`{name}`" not in text
    ] == []


def run_example(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / name))
    return capsys.readouterr().out


def test_the_boosting_lab_matches_to_every_printed_digit(tmp_path, monkeypatch, capsys):
    out = run_example("boston.py", tmp_path, monkeypatch, capsys)
    for published in ("18.39057", "16.54778", "44.48249588", "32.70281223", "4.85109954"):
        assert f"{published} (published {published})" in out
    assert re.search(r"rm +0\.30\d*\nlstat +1\.16", out)


def test_the_forest_lab_matches_to_every_printed_digit(tmp_path, monkeypatch, capsys):
    needs("randomForest")
    out = run_example("boston_forests.py", tmp_path, monkeypatch, capsys)
    for published in ("23.419", "20.066"):
        assert f"{published} (published {published})" in out


def test_the_labs_curves_are_plot_gbms():
    from helpers import close, frame, r

    r("""b <- MASS::Boston[names(MASS::Boston) != 'black']; set.seed(1); train <- sample(506, 253)
        set.seed(1)
        m <- gbm(medv ~ ., 'gaussian', b[train, ], n.trees = 5000, interaction.depth = 4)""")
    train = rp.r_data("Boston", "MASS").drop(columns="black").iloc[rp.r_sample(506, 253, seed=1)]
    boost = rp.fit_gbm("medv", train, n_trees=5000, interaction_depth=4, seed=1)
    for name in ("rm", "lstat"):
        lab = frame(f"plot(m, '{name}', return.grid = TRUE)")
        close(rp.partial_dependence(boost, name, grid=lab[name], estimator="traversal"), lab["y"])


def test_insurance_claims_balance(tmp_path, monkeypatch, capsys):
    out = run_example("insurance.py", tmp_path, monkeypatch, capsys)
    fitted, observed = map(int, re.search(r"(\d+) fitted, (\d+) observed", out).groups())
    assert fitted == pytest.approx(observed, rel=0.02)


def test_the_teaching_figure_has_its_table_and_its_blackboard(tmp_path, monkeypatch, capsys):
    lines = run_example("teaching.py", tmp_path, monkeypatch, capsys).splitlines()
    assert [line.split()[0] for line in lines[-6:]] == [*"01234", "mean"]
    with Image.open(tmp_path / "teaching.png") as image:
        assert image.getpixel((5, 5))[:3] == (0x16, 0x20, 0x2A)


def test_relativities_and_the_month_that_changed(tmp_path, monkeypatch, capsys):
    out = run_example("relativities.py", tmp_path, monkeypatch, capsys)
    assert re.search(r"<25 +glm +1\.71", out)  # the exponential of the glm's contrast
    assert (
        re.search(r"<li>\s*(\w+): May and April", (tmp_path / "may.html").read_text())[1] == "Age"
    )


def test_the_trials_subgroups_are_found(tmp_path, monkeypatch, capsys):
    out = run_example("subgroups.py", tmp_path, monkeypatch, capsys)
    for rule in ("age ≤ 65 and genotype = AA", "genotype in {AG, GG}", "age > 65"):
        assert rule in out


def test_the_journal_figure_has_its_size_and_its_number(tmp_path, monkeypatch, capsys):
    out = run_example("journal.py", tmp_path, monkeypatch, capsys)
    estimate, lower, upper = map(float, re.findall(r"-?\d\.\d\d", out))
    assert lower < estimate < upper < 0
    with Image.open(tmp_path / "journal.png") as image:
        assert image.size == pytest.approx((85 / 25.4 * 300, 60 / 25.4 * 300), abs=1)


def test_the_monthly_script(rows, tmp_path):
    rows[["y", "a"]].to_csv(tmp_path / "d.csv")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = ["sh", ROOT / "examples" / "monthly_report.sh", tmp_path / "d.csv", "y", "a", tmp_path]
    subprocess.run(script, env={**os.environ, "PATH": path}, check=True)
    assert sorted(file.name for file in tmp_path.glob("*-*/*")) == ["curve.csv", "report.html"]
