"""Figures at the size of a journal's column, and the files that they make."""

import itertools

import matplotlib
import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

import rangerpdp as rp

pd_ = rp.partial_dependence
COLUMN = {"width": 85, "height": 60, "units": "mm"}
LONG = {
    "x": "Body mass index at the first visit (kg/m²)",
    "estimate": "Ten-year risk of diabetes (%)",
}
BELOW = p9.theme(legend_position="bottom")
JOBS = ["Management", "Technician", "Blue collar", "Administration", "Services", "Self-employed"]
FIGURES = {
    "curve": lambda m: pd_(m, "x", observed=True, support=True).plot(labels=LONG, log_x=True),
    "groups": lambda m: pd_(m, "x", by="job").plot(labels=LONG),
    "legend below": lambda m: pd_(m, "x", by="job").plot() + BELOW,
    "bar below": lambda m: rp.ice(m, "x").plot(color="z") + BELOW,
    "levels": lambda m: pd_(m, "job", observed=True).plot(),
    "dates": lambda m: pd_(m, "day").plot(),
    "panels": lambda m: rp.main_effects(m, ["x", "z", "day", "town"]).plot(labels=LONG),
    "ice": lambda m: rp.ice(m, "x").plot(color="z", band=True, labels=LONG),
    "teaching": lambda m: rp.ice(m, "x").plot(highlight=range(6), points=True, max_lines=0),
    "heat map": lambda m: pd_(m, ["x", "z"], grid_size=15, support=True).plot(labels=LONG),
    "contours": lambda m: pd_(m, ["x", "z"], grid_size=15).plot(kind="contour", theme="book"),
    "two factors": lambda m: pd_(m, ["job", "town"]).plot(),
    "ranking": lambda m: rp.importance(m).plot(labels=LONG),
}


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.uniform(1, 50, (300, 25))).add_prefix("n")
    data = data.rename(columns={"n0": "x", "n1": "z", "n2": "y"}).assign(
        job=random.choice(JOBS, 300),
        town=random.choice(list("ABCDEFG"), 300),
        day=pd.date_range("2023-01-01", periods=300, freq="2D"),
    )
    return rp.from_function(
        lambda d: d.x * d.z / 99 + d.job.astype(str).str.len(), data, target="y"
    )


def boxes(plot):
    """The figure at the column's size, and each text on it with its extent."""
    figure = plot.save_helper(**COLUMN, verbose=False).figure
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    shown = [
        text for text in figure.findobj(Text) if text.get_visible() and text.get_text().strip()
    ]
    return figure, {text: text.get_window_extent(canvas.get_renderer()) for text in shown}


@pytest.mark.parametrize("theme", [None, p9.theme_dark()], ids=["own", "dark"])
@pytest.mark.parametrize("name", FIGURES)
def test_in_a_column_text_is_whole_apart_and_legible(model, name, theme):
    figure, texts = boxes(FIGURES[name](model) + theme)
    assert len(texts) > 5
    for text, box in texts.items():
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
        assert text.get_fontsize() >= 6, text
    for (one, box), (other, second) in itertools.combinations(texts.items(), 2):
        # An extent includes the room for accents and descenders.
        assert not box.padded(-1.5).overlaps(second.padded(-1.5)), (one, other)
    assert sum(axes.bbox.width * axes.bbox.height for axes in figure.axes) > 0.15 * np.prod(
        figure.bbox.size
    )


def test_a_tight_legend_drops_the_counts_before_the_names(model):
    regions = [f"Region no. {k}" for k in range(8)]
    data = model.table_and_rows(None)[0].assign(region=np.resize(regions, 300))
    texts = boxes(pd_(model, "x", by="region", data=data).plot())[1]
    assert set(regions) <= {text.get_text() for text in texts}


def test_a_ranking_shows_as_many_bars_as_fit_and_says_so(model):
    figure, texts = boxes(rp.importance(model).plot())
    count = len(figure.axes[0].get_yticks())
    assert 10 <= count < 20
    assert any(f"largest {count} are" in " ".join(text.get_text().split()) for text in texts)
    with pytest.warns(rp.RangerPDPWarning, match="85 × 60 mm is too small for 27 bars"):
        boxes(rp.importance(model).plot(top=None))


@pytest.mark.parametrize("way", ["result", "plot", "perspective"])
def test_files_are_as_journals_ask(model, tmp_path, way):
    result, before = pd_(model, ["x", "z"], grid_size=4), dict(matplotlib.rcParams.copy())
    save = {
        "result": lambda path: result.save(path, labels={"x": "Dose"}, **COLUMN),
        "plot": lambda path: (result.plot(labels={"x": "Dose"}) + p9.theme_matplotlib()).save(
            path, **COLUMN
        ),
        "perspective": result.perspective(labels={"x": "Dose"}).savefig,
    }[way]
    for suffix in ("pdf", "svg", "tiff"):
        save(tmp_path / f"f.{suffix}")
    pdf = (tmp_path / "f.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert ">Dose</text>" in (tmp_path / "f.svg").read_text("utf-8")
    with Image.open(tmp_path / "f.tiff") as image:
        assert (image.mode, image.info["compression"], image.info["dpi"]) == (
            "RGB",
            "tiff_lzw",
            (600, 600),
        )
        assert image.width == pytest.approx(4800 if way == "perspective" else 2008, abs=1)
    changed = {
        name for name in before if name != "backend" and matplotlib.rcParams[name] != before[name]
    }
    assert not changed


def test_save_writes_the_table_or_a_figure_without_its_caption(model, tmp_path):
    result = pd_(model, "x", grid=[10, 20])
    result.save(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "t.parquet"), result.data)
    for caption in (True, False):
        result.save(tmp_path / "f.svg", caption=caption)
        assert ("300 rows" in (tmp_path / "f.svg").read_text("utf-8")) == caption


@pytest.mark.parametrize(
    ("file", "options", "said"),
    [
        ("f.doc", {}, "must end in"),
        ("t.csv", {"log_x": True}, "log_x= is for a figure"),
        ("f.png", {"width": 4}, "needs both"),
        ("f.png", {"width": 85, "height": 60}, "width=85 is not from 1 to 25 in"),
        ("f.png", {"width": 85, "height": 60, "units": "px"}, "Unknown units"),
    ],
)
def test_save_refuses_and_writes_nothing(model, tmp_path, file, options, said):
    with pytest.raises(rp.InputError, match=said):
        pd_(model, "x").save(tmp_path / file, **options)
    assert not list(tmp_path.iterdir())
