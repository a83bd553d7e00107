"""Every kind of figure, in plotnine and in ggplot2, with a user's facet, scale and theme added.

In each panel, the heights of the mean's marks have to be the estimates of that panel's key.
"""

import json

import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from helpers import Host

import rangerpdp as rp

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": RANDOM.uniform(1, 9, 80), "b": RANDOM.uniform(1, 9, 80)}).round(1)
ROWS = ROWS.assign(f=["u", "v"] * 40, k=list("pqrs") * 20, y=RANDOM.normal(9, 1, 80))

#: By kind of figure: the column to facet by, and the call in Python and in R.
FIGURES = {
    "curve": (
        "group",
        "rp.partial_dependence(m, 'a', by='f', observed=True, grid_size=4)",
        "rp_dependence(m, 'a', by = 'f', observed = TRUE, grid_size = 4)",
    ),
    "levels": ("group", "rp.partial_dependence(m, 'k', by='f')", "rp_dependence(m, 'k', by = 'f')"),
    "one value": (
        "group",
        "rp.partial_dependence(m, 'a', by='f', grid=[3], reference=5)",
        "rp_dependence(m, 'a', by = 'f', grid = I(3), reference = 5)",
    ),
    "two features": (
        "f",
        "rp.partial_dependence(m, ['a', 'f'], grid_size=4)",
        "rp_dependence(m, ~ a + f, grid_size = 4)",
    ),
    "surface": (
        "group",
        "rp.partial_dependence(m, ['a', 'b'], by='f', grid_size=3)",
        "rp_dependence(m, ~ a + b, by = 'f', grid_size = 3)",
    ),
    "ice": (
        "group",
        "rp.ice(m, 'a', by='f', grid_size=3)",
        "rp_ice(m, 'a', by = 'f', grid_size = 3)",
    ),
    "ale": (
        "group",
        "rp.ale(m, 'a', by='f', grid_size=3)",
        "rp_ale(m, 'a', by = 'f', grid_size = 3)",
    ),
    "subgroups": ("group", "rp.subgroups(m, 'a')", "rp_subgroups(m, 'a')"),
    "compared": (
        "model",
        "rp.compare({'PD': rp.partial_dependence(m, 'a'), 'ALE': rp.ale(m, 'a')})",
        "rp_compare(PD = rp_dependence(m, 'a'), ALE = rp_ale(m, 'a'))",
    ),
    "main effects": ("feature", "rp.main_effects(m, ['a', 'k'])", "rp_main_effects(m, ~ a + k)"),
    "ranking": (
        "model",
        "rp.compare({'all': rp.importance(m), 'a': rp.importance(m, 'spread', grid_size=3)})",
        "rp_compare(all = rp_importance(m), a = rp_importance(m, 'spread', grid_size = 3))",
    ),
}

IN_R = """
library(ggplot2)
d <- read.csv("rows.csv", stringsAsFactors = TRUE)
d$y <- d$a * (d$f == "u") + d$b + as.integer(d$k)^2
m <- lm(y ~ a * f + b + k, d)
pdf(NULL)
check <- function(kind, key, result) {
  plot <- autoplot(result) + facet_wrap(key) + theme_dark() +
    suppressMessages(scale_colour_brewer(palette = "Dark2"))
  print(plot)
  built <- ggplot_build(plot)
  means <- which(vapply(plot$layers, function(x) any(x$data$estimate %in% result$estimate), TRUE))
  found <- NULL
  for (panel in built$layout$layout$PANEL) {
    own <- as.character(result[[key]]) == built$layout$layout[[key]][as.integer(panel)]
    for (layer in means) {
      drawn <- built$data[[layer]]
      drawn <- drawn[drawn$PANEL == panel, ]
      if (nrow(drawn) != sum(own)) next
      if (kind == "surface" || isTRUE(all.equal(sort(drawn$y), sort(result$estimate[own])))) {
        found <- c(found, panel)
      }
    }
  }
  cat(kind, "has", length(unique(found)), "of", nrow(built$layout$layout), "panels\\n")
}
"""


@pytest.mark.parametrize("kind", FIGURES)
@pytest.mark.filterwarnings("ignore:.*Scale for 'color' is already present")
def test_in_plotnine(kind):
    model = rp.from_function(lambda d: d.a * (d.f == "u") + d.b + (d.k > "q"), ROWS, target="y")
    key, call, _ = FIGURES[kind]
    result = eval(call, {"rp": rp, "m": model})
    colors = p9.scale_color_brewer(type="qual", palette="Dark2")
    plot = result.plot() + p9.facet_wrap(key) + colors + p9.theme_dark()
    plot.draw()
    table = result.data
    assert len(plot.layout.layout) == 2
    for panel, value in plot.layout.layout[["PANEL", key]].to_numpy():
        own = np.sort(table.loc[table[key] == value, "estimate"])
        drawn = [layer.data[layer.data["PANEL"] == panel] for layer in plot.layers]
        whole = [marks for marks in drawn if len(marks) == len(own)]
        if kind == "surface":  # its estimates are colours
            assert whole
        else:
            assert any("y" in marks and np.allclose(np.sort(marks["y"]), own) for marks in whole)


def test_in_ggplot2(tmp_path):
    host = Host(tmp_path)
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    calls = (
        f"check({json.dumps(kind)}, '{key}', {call})" for kind, (key, _, call) in FIGURES.items()
    )
    said = host.run(IN_R + "\n".join(calls))
    assert [line for line in said.splitlines() if "panels" in line] == [
        f"{kind} has 2 of 2 panels" for kind in FIGURES
    ]
