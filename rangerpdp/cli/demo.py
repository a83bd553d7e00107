"""The figures of `rangerpdp demo`, from models fitted on the spot to data in R's MASS."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rangerpdp.bridge.dataframes import r_data
from rangerpdp.effects.dependence import main_effects, partial_dependence
from rangerpdp.effects.ice import ice
from rangerpdp.io.files import destination
from rangerpdp.models.r.fitting import fit_gbm, fit_ranger
from rangerpdp.plots.render import with_title


def _figures() -> Iterator[tuple[str, str, Any]]:
    boston = r_data("Boston", package="MASS").drop(columns="black")
    forest = fit_ranger("medv ~ .", boston, num_trees=500, seed=1)
    boost = fit_gbm(
        "medv ~ .", boston, distribution="gaussian", n_trees=5000, interaction_depth=4, seed=1
    )
    both = ["rm", "lstat"]
    yield "boston_gbm", "Boston: gbm, 5,000 trees", main_effects(boost, both).plot()
    yield "boston_ranger", "Boston: ranger, 500 trees", main_effects(forest, both).plot()
    curves = ice(forest, "rm", center=True)
    yield "boston_ice", "Boston: centred ICE curves, ranger", curves.plot(color="lstat")
    yield "boston_surface", "Boston: joint effect, ranger", partial_dependence(forest, both).plot()

    births = r_data("birthwt", package="MASS").drop(columns="bwt")
    births["low"] = births["low"].astype("category").cat.rename_categories(["No", "Yes"])
    births["smoke"] = births["smoke"].astype("category").cat.rename_categories(["No", "Yes"])
    classifier = fit_ranger("low ~ .", births, seed=1)
    effects = main_effects(classifier, ["smoke", "lwt"])
    yield "birthwt_probability", "Low birth weight: probability forest", effects.plot()


def write_demo(folder: Path) -> Iterator[Path]:
    """Write the figures as PNG files, yielding each path."""
    folder.mkdir(parents=True, exist_ok=True)
    destination(folder / "boston_gbm.png")  # before the fits
    for name, title, plot in _figures():
        path = folder / f"{name}.png"
        with_title(plot, title).save(path)
        yield path
