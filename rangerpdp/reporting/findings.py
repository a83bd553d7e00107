"""The computations behind a report, and the sampling that keeps them quick."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from rangerpdp.effects.axes import grid_choices, ranged_among, takes_size
from rangerpdp.effects.dependence import main_effects, partial_dependence
from rangerpdp.effects.ice import ice
from rangerpdp.effects.importance import importance
from rangerpdp.effects.interaction import interactions
from rangerpdp.effects.options import Options
from rangerpdp.effects.request import Request
from rangerpdp.effects.support import MIN_ROWS
from rangerpdp.io.progress import Tick
from rangerpdp.models.capabilities import stored_importance
from rangerpdp.models.model import Model
from rangerpdp.results.effect import Effect
from rangerpdp.results.ice import Ice
from rangerpdp.results.ranking import Ranking

_ICE_ROWS = 1_000
#: Rows for H², where the trees shorten it and where it takes rows² predictions.
_H_ROWS, _H_ROWS_SQUARED = 1_000, 100
#: Rows for the curves and the surfaces of a model that has to be asked for every prediction.
_CURVE_ROWS, _SURFACE_ROWS = 1_000, 200
_SURFACE_SIZE = 25
#: A pair gets a surface from this H² on.
WEAK = 0.001


@dataclass(frozen=True)
class Findings:
    """Everything that a report shows."""

    request: Request
    ranking: Ranking
    curves: list[tuple[Effect, Ice]]
    strengths: Ranking | None
    #: Each with its H².
    surfaces: list[tuple[Effect, float]]


def gather(
    model: Model, options: Options, top: int, pairs: int, bootstrap: int | None, tick: Tick
) -> Findings:
    """Compute a report's results."""
    request = Request.prepare(model, options)
    walks = request.engine.name == "trees"
    choices, ranged = grid_choices(request, model.features), ranged_among(request, model.features)

    def on(most: int | None, names: list[str], size: int | None = None, **changes: Any) -> Options:
        """The options for one part: at most so many rows, and what applies to `names`."""
        own = {name: choices[name] for name in names}
        # A method that was named for all features leaves the factors their levels.
        own = {n: None if isinstance(c, str) and n not in ranged else c for n, c in own.items()}
        size = (options.get("grid_size") or size) if takes_size(request, own) else None
        sample = min(filter(None, (most, options.get("sample"))), default=None)
        part = {"sample": sample, "progress": False, "grid": own or None, "grid_size": size}
        return cast(Options, {**options, **part, **changes})

    curve_rows = None if walks else options.get("sample") or _CURVE_ROWS
    stored = next(iter(stored_importance(model, request.output.n_trees).values()), None)
    if stored and set(stored.values.index) == set(model.features):
        ranking = importance(model, n_trees=options.get("n_trees"))
    else:
        ranking = importance(model, "spread", **on(curve_rows, model.features))
    order = (
        ranking.data.groupby("feature", sort=False)["estimate"].sum().sort_values(ascending=False)
    )
    names = [str(name) for name in order.index[:top]]
    tick(0.1)

    rows = request.rows
    seen = min(int(np.isfinite(rows.columns[rows.index(name)]).sum()) for name in names)
    support = (
        min(seen, len(rows) if request.weights is None else (request.weights > 0).sum()) >= MIN_ROWS
    )
    means = main_effects(
        model, names, support=bool(support), bootstrap=bootstrap, **on(curve_rows, names)
    )
    tick(0.3)
    curves = [(means[name], ice(model, name, **on(_ICE_ROWS, [name]))) for name in names]
    tick(0.1)
    if len(names) < 2 or pairs == 0:
        return Findings(request, ranking, curves, None, [])

    h_rows = _H_ROWS if request.engine.linear_time else _H_ROWS_SQUARED
    strengths = interactions(model, names[:8], **on(h_rows, []))
    # The raw size ranks the pairs: H² can be large where there is hardly any effect to share.
    table = strengths.data.dropna(subset="feature2").sort_values("unnormalized", ascending=False)
    table = table[table["estimate"] >= WEAK].drop_duplicates(["feature", "feature2"]).head(pairs)
    keyword = request.output.keyword
    surfaces = []
    for row in table.to_dict("records"):
        pair = [row["feature"], row["feature2"]]
        changes: dict[str, Any] = {keyword: [row["output"]]} if keyword else {}
        size = None if walks else _SURFACE_SIZE
        most = None if request.engine.linear_time else _CURVE_ROWS if walks else _SURFACE_ROWS
        surfaces.append(
            (partial_dependence(model, pair, **on(most, pair, size, **changes)), row["estimate"])
        )
    tick(0.1)
    return Findings(request, ranking, curves, strengths, surfaces)
