"""Files that cannot be written, and what is left of those that they would replace."""

import contextlib
import errno
import io
import os
import resource
import sys
from pathlib import Path

import plotnine as p9
import pytest

import rangerpdp as rp


@contextlib.contextmanager
def size_limit(size):
    before, no_bytecode = resource.getrlimit(resource.RLIMIT_FSIZE), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Python would keep a cut .pyc, and fail on it ever after
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        sys.dont_write_bytecode = no_bytecode


@pytest.fixture(scope="module")
def plot(forest):
    return rp.partial_dependence(forest, "a").plot()


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg", "tiff"])
def test_a_figure_that_does_not_fit_leaves_the_old_one(forest, plot, tmp_path, suffix):
    surface = rp.partial_dependence(forest, ["a", "b"], grid_size=4)
    (path := tmp_path / f"old.{suffix}").write_text("good")
    for save in (
        plot.save,
        (rp.main_effects(forest, ["a", "f"]).plot() + p9.theme_bw()).save,
        lambda path: plot.save(path.name, path=str(path.parent)),
        surface.perspective().savefig,
    ):
        with pytest.raises(OSError, match=f"Cannot write {path}: ") as error, size_limit(3000):
            save(path)
        assert error.value.errno == errno.EFBIG
        assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"good"]


def test_a_plot_takes_plotnines_arguments(plot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    plot.save("a.svg", None, "in", 5, 3)
    assert 'width="360pt"' in Path("in/a.svg").read_text()
    plot.save(path="in")
    (unnamed,) = Path("in").glob("plotnine-save-*.pdf")
    assert unnamed.read_bytes().startswith(b"%PDF")
    plot.save("bare")
    assert Path("bare.png").read_bytes().startswith(b"\x89PNG")
    plot.save("stated", format="pdf")
    assert Path("stated").read_bytes().startswith(b"%PDF")
    for kind, start in {"png": b"\x89PNG", "tiff": b"II"}.items():
        plot.save(file := io.BytesIO(), kind, dpi=30)
        assert file.getvalue().startswith(start)
    plot.save(os.devnull, "png")
    with pytest.warns(p9.exceptions.PlotnineWarning) as said:
        plot.save("told.png", verbose=True)
    assert "Filename: told.png" in [str(warning.message) for warning in said]
