"""What the rows say of a report's models: how good each is, and which effects they bear out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rangerpdp.data.grids import GRID_SIZE, Axis
from rangerpdp.effects.bootstrap import BandOptions
from rangerpdp.effects.contrasts import Contrast
from rangerpdp.effects.corrected import corrected_curves
from rangerpdp.effects.correction.held_out import NotOutOfSampleError, held_out
from rangerpdp.effects.observed import response_of
from rangerpdp.effects.request import Request
from rangerpdp.errors import InputError, ModelError
from rangerpdp.estimates.means import Means
from rangerpdp.reporting.accuracy import Judged
from rangerpdp.reporting.sizes import Span
from rangerpdp.reporting.subjects import Subject

#: The chance of calling any effect of a model borne out where none is.
RISK = 0.05
#: The most rows that are judged, where the trees are walked and where they are not.
_ROWS, _ROWS_ASKED = 10_000, 3_000

UNSEEN = (
    "none of these rows is known to be new to it, and a model looks too good on the rows that it "
    "learnt from. If they are new, say so with the option unseen"
)
_OTHER_SCALE = "the check is for averages, classes and rates, not for survival or other scales"
_NO_RESPONSE = "these rows hold no response that its predictions can be set against"


@dataclass
class Evidence:
    """What is known of one model, and why anything is not."""

    judged: Judged | None = None
    unjudged: str = ""
    #: By feature: the corrected curve against its span's start, or why that feature has none.
    curves: dict[str, Means] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    uncorrected: str = ""


def evidence_of(
    subject: Subject,
    spans: Mapping[str, tuple[Axis, Span]],
    label: Any,
    contrast: str | None,
    unseen: bool,
) -> Evidence:
    """Judge a model, and correct the curves of `spans`, if any."""
    output, found, errors = subject.request.output, Evidence(), None
    k = subject.position(label) if output.kind == "class" else 0
    plain: dict[str, Any] = {"scale": None, "transform": None, "quantiles": None}
    if output.kind == "time":
        plain["times"] = label
    try:
        request = subject.part(_ROWS if subject.all_walk else _ROWS_ASKED, list(spans), **plain)
        response_of(request)
    except (InputError, ModelError):
        return Evidence(unjudged=_NO_RESPONSE, uncorrected=_NO_RESPONSE)
    try:
        if output.kind == "time" or request.output != output:
            found.uncorrected = _OTHER_SCALE
        elif spans:
            errors = _correct(request, spans, contrast, unseen, found)
        found.judged = Judged.of(request, errors or held_out(request, [], None, unseen), k)
    except NotOutOfSampleError:
        found.unjudged = found.uncorrected = UNSEEN
    except (InputError, ModelError):
        found.unjudged = "these rows have too few responses that its predictions can be set against"
    return found


def level_for(count: int) -> float:
    """The confidence of each interval that allows for so many features, by Bonferroni's rule."""
    return 1 - RISK / count


def _correct(
    request: Request,
    spans: Mapping[str, tuple[Axis, Span]],
    contrast: str | None,
    unseen: bool,
    found: Evidence,
) -> Any:
    axes = [span.thinned(axis, GRID_SIZE) for axis, span in spans.values()]
    points = {name: axis.values[span.start] for name, (axis, span) in spans.items()}
    width = BandOptions(level=level_for(len(request.model.features)))
    try:
        compared = Contrast.at(request, axes, points, contrast)
        found.curves, refused, errors = corrected_curves(
            request, compared, None, width, unseen, True
        )
    except NotOutOfSampleError:
        raise
    except (InputError, ModelError):
        found.uncorrected = "these rows are too few, or hold too few cases of some outcome"
        return None
    found.refused = {name: error.in_short for name, error in refused.items()}
    return errors


def verdict_of(means: Means, place: float, label: int, count: int, ratio: bool) -> dict[str, Any]:
    """A line of the table of evidence, for the corrected curve at an encoded value."""
    assert means.ends is not None
    assert means.uncorrected is not None
    assert means.tests is not None
    cell = int(np.argmax(means.features[0].axis.values == place))
    estimate, lower, upper, own = (
        a[0, cell, label] for a in (means.estimate, *means.ends, means.uncorrected)
    )
    p_flat, none = min(means.tests["p_flat"].iloc[label] * count, 1), float(ratio)
    verdict = "some effect" if p_flat < RISK else "not shown"
    if lower > none or upper < none:
        verdict = "borne out" if (estimate - none) * (own - none) >= 0 else "opposite"
    numbers = {"estimate": estimate, "lower": lower, "upper": upper, "p_adjusted": p_flat}
    return numbers | {
        "verdict": "the rows do not reach those values" if np.isnan(estimate) else verdict
    }
