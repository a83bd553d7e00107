"""What a model's curves leave out: how much, and in which pairs and subgroups."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rangerpdp.data.grids import GRID_SIZE
from rangerpdp.effects.dependence import CurveOptions, mean_curves
from rangerpdp.effects.distill import FEWEST_ROWS, measured, sample_of
from rangerpdp.effects.distillation.wishes import BANDS, wishes_of
from rangerpdp.effects.interaction import interactions
from rangerpdp.effects.request import Request
from rangerpdp.estimates.means import Means
from rangerpdp.reporting.sizes import Span, span_of
from rangerpdp.reporting.subjects import CURVE_ROWS, Subject
from rangerpdp.results.ranking import Ranking

#: Rows for H², where the trees shorten it and where it takes rows² predictions.
_H_ROWS, _H_ROWS_SQUARED = 1_000, 100
#: Rows and grid size for the surfaces of a model that has to be asked for every prediction.
_SURFACE_ROWS, _SURFACE_SIZE = 200, 25
_SHARE_ROWS = 10_000
#: A pair gets a surface from this H² on.
WEAK = 0.001


@dataclass(frozen=True)
class Pair:
    """Two features that act together."""

    surface: Means
    #: The share of the variance of the predictions that only the two together give.
    share: float
    #: The first feature's span; and two typical cells of the second, at which that change is told.
    span: Span
    where: tuple[int, int]

    @property
    def curves(self) -> Any:
        """The second feature's cells, by the first's, by one label."""
        sizes = [len(feature.axis) for feature in self.surface.features]
        return self.surface.estimate[0].reshape(*sizes, -1).swapaxes(0, 1)


@dataclass(frozen=True)
class Story:
    """Of one model."""

    #: The share of its predictions' variation that its curves explain, if there are enough rows.
    explained: float | None
    strengths: Ranking | None
    pairs: list[Pair]


def story_of(
    subject: Subject, curves: dict[str, Means], label: Any, count: int, ratio: bool
) -> Story:
    """With up to `count` pairs among the features of `curves`. For a `ratio`, effects that
    multiply are no interaction."""
    names = list(curves)[:8]
    k = subject.position(label)
    explained = _explained(subject, k, ratio)
    if len(names) < 2 or count == 0:
        return Story(explained, None, [])
    request, logs = subject.request, {"transform": subject.in_logs} if ratio else {}
    h_rows = _H_ROWS if request.engine.linear_time and not ratio else _H_ROWS_SQUARED
    strengths = interactions(subject.model, names, **subject.options(h_rows, [], None, **logs))
    # The raw size ranks the pairs: H² can be large where there is hardly any effect to share.
    table = strengths.data.dropna(subset="feature2").sort_values("unnormalized", ascending=False)
    table = table[table["output"] == request.output.labels[k]] if "output" in table else table
    table = table[table["estimate"] >= WEAK].head(count)
    predicted = request.predictions
    variances = (
        np.log(np.maximum(predicted, 1e-6 * predicted.mean())) if ratio else predicted
    ).var(0)
    pairs = []
    for row in table.to_dict("records"):
        # Lines run along a number, where one of the two is a number.
        both = sorted(
            (curves[row["feature"]], curves[row["feature2"]]), key=lambda m: m.features[0].discrete
        )
        pairs.append(_pair(subject, both, k, row["unnormalized"] / variances[k], ratio))
    return Story(explained, strengths, pairs)


def _one_label(subject: Subject, k: int, most: int | None) -> Request:
    output = subject.request.output
    return subject.part(
        most, [], **({output.keyword: [output.labels[k]]} if output.keyword else {})
    )


def _explained(subject: Subject, k: int, ratio: bool) -> float | None:
    request = _one_label(subject, k, _SHARE_ROWS)
    if len(request.rows if request.weights is None else request.weights.nonzero()[0]) < FEWEST_ROWS:
        return None
    sample = sample_of(request)
    if ratio and sample.family.centre > 0:
        sample = replace(sample, family=replace(sample.family, name="log"))
    wishes = wishes_of(request.rows, subject.model.features, BANDS, None, None, None)
    return max(measured(request, sample, wishes, 0)[1][0], 0.0)


def _pair(subject: Subject, both: list[Means], k: int, share: float, ratio: bool) -> Pair:
    quick = subject.request.engine.linear_time
    request = _one_label(
        subject, k, None if quick else CURVE_ROWS if subject.walks else _SURFACE_ROWS
    )
    axes, spans = [], []
    for means in both:
        span = span_of(means, k, ratio=ratio)
        axes.append(
            span.thinned(means.features[0].axis, GRID_SIZE if subject.walks else _SURFACE_SIZE)
        )
        cells = axes[-1].nearest(means.features[0].axis.values[[span.start, span.stop]])
        spans.append(Span(int(cells[0]), int(cells[1]), 0))
    (surface,) = mean_curves(request, [axes], CurveOptions())
    return Pair(surface, float(share), spans[0], (spans[1].start, spans[1].stop))
