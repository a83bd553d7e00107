"""What a model's scores are, and the scales on which they can be shown.

Models produce *scores*: for trees, the quantity that adds up over them. A `Link` lists the
scales that have a meaning for one kind of score. A model with a new kind brings its own `Link`;
nothing else asks which one it is.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from rangerpdp.data.frames import Floats

Transform = Callable[[Floats], Floats]

#: Forests predict probabilities of exactly 0, which have no logarithm.
FLOOR = 1e-6
#: Scores this close count as tied, so that rounding cannot decide a row's class.
_TIE = 1e-11


def same(scores: Floats) -> Floats:
    return scores


def sigmoid(score: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-score)))


def softmax(scores: Floats) -> Floats:
    powers: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def _signed(score: Floats) -> Floats:
    """One score for the second of two classes, as a score for each."""
    return np.concatenate([-score, score], axis=-1)


def _share(shares: Floats) -> Floats:
    return np.clip(shares, 0, 1)  # only rounding can leave the range


def _winner(scores: Floats) -> Floats:
    """1 for the best class. Tied classes share it, as a random tie-break does on average."""
    best = scores >= scores.max(axis=-1, keepdims=True) - _TIE
    shares: Floats = best / best.sum(axis=-1, keepdims=True)
    return shares


def _first_winner(scores: Floats) -> Floats:
    """1 for the best class, or for the first of those that are tied."""
    best = _winner(scores) > 0
    return np.asarray(best & (best.cumsum(axis=-1) == 1), dtype=np.float64)


def _centre(scores: Floats) -> Floats:
    centred: Floats = scores - scores.mean(axis=-1, keepdims=True)
    return centred


def _centred_log(shares: Floats) -> Floats:
    return _centre(np.log(np.clip(shares, FLOOR, 1 - FLOOR)))


def _survival(cumulative_hazard: Floats) -> Floats:
    return np.exp(-np.maximum(cumulative_hazard, 0))


def _risk(cumulative_hazard: Floats) -> Floats:
    return 1 - _survival(cumulative_hazard)


def restricted_mean(steps: Floats, horizons: Floats, cumulative_hazard: Floats) -> Floats:
    """The area under survival curves up to each horizon. They are 1 until their first step."""
    widths = np.diff(np.minimum(np.r_[steps, np.inf][:, None], horizons), axis=0)
    return np.asarray(horizons - _risk(cumulative_hazard) @ widths)


def _times(factor: float | Floats) -> Transform:
    return partial(np.multiply, factor)


def _in_turn(steps: tuple[Transform, ...], scores: Floats) -> Floats:
    for step in steps:
        scores = step(scores)
    return scores


def chain(*steps: Transform) -> Transform:
    """One transform after another, in a form that can be sent to another process."""
    return partial(_in_turn, steps)


@dataclass(frozen=True)
class Scale:
    """One way to turn a row's scores (the last axis) into the numbers that are averaged."""

    finish: Transform = field(compare=False)
    #: What the numbers measure. Results with equal units can share an axis.
    unit: str
    #: Their name. `{}` stands for "predicted y", or for classes "y = Yes".
    wording: str = "{}"
    #: The name of their mean, if that is not "Mean ...".
    mean_wording: str | None = None
    #: Finishing the mean of the scores gives the mean of the finished rows.
    linear: bool = False
    #: The numbers can be set beside the observed response.
    like_response: bool = False
    #: What the model is asked for in place of its usual scores: its linear predictor, or 1 for
    #: the class that it assigns and 0 for the others.
    asks: Literal["scores", "link", "labels"] = "scores"
    #: A sentence for the caption.
    note: str | None = None


@dataclass(frozen=True)
class Link:
    """A kind of score."""

    #: By the value of `scale=` that chooses them.
    scales: Mapping[str, Scale]
    #: How an offset enters the response scale: added to it, or its exponential as a factor.
    offset: Literal["added", "factor"] | None = None
    #: Two classes share one signed score, with no probability behind it.
    signed: bool = False

    def with_scale(self, name: str, scale: Scale | None) -> Link:
        """The same link with one scale replaced, or for None taken away."""
        scales = {**self.scales, name: scale}
        return replace(self, scales={key: kept for key, kept in scales.items() if kept})


def _labels(finish: Transform) -> Scale:
    wordings = "indicator of predicted {}", "Share of rows assigned {}"
    return Scale(finish, "share of rows assigned", *wordings)


def _probability(finish: Transform, wording: str = "P({})", *, linear: bool = False) -> Scale:
    return Scale(finish, "probability", wording, linear=linear, like_response=True)


_RESPONSE = Scale(same, "response", linear=True, like_response=True)
#: The model's own labels, whatever rule it assigns them by.
OWN_LABELS = replace(_labels(same), linear=True, asks="labels")

#: The scores are the prediction itself.
IDENTITY = Link({"response": _RESPONSE, "link": _RESPONSE}, offset="added")
#: The same, where it is not known whether a link lies behind them.
UNKNOWN = IDENTITY.with_scale("link", None)
CUMULATIVE_HAZARD = Link(
    {
        "response": Scale(
            _survival, "survival probability", "survival probability{}", like_response=True
        ),
        "risk": Scale(_risk, "risk", "risk{}", like_response=True),
        # Its `finish` depends on the times, so `choose_output` supplies it.
        "rmst": Scale(same, "restricted mean", "restricted survival time{}", like_response=True),
        "cumhaz": Scale(same, "cumulative hazard", "cumulative hazard{}", linear=True),
    }
)
#: 1 for the predicted class and 0 for the others, from a model that gives nothing more.
LABELS_ONLY = Link(
    {
        "response": replace(_labels(same), linear=True, like_response=True),
        "label": replace(_labels(same), linear=True),
    }
)
#: Positive for the second class.
MARGIN = Link(
    {
        "response": Scale(_signed, "margin", "margin score for {}", linear=True),
        "link": Scale(_signed, "margin", "margin score for {}", linear=True),
        "label": _labels(chain(_signed, _winner)),
    },
    signed=True,
)
#: A log-probability for each class, up to a constant.
SOFTMAX = Link(
    {
        "response": _probability(softmax),
        "link": Scale(same, "multinomial score", "multinomial score for {}", linear=True),
        "label": _labels(_winner),
        "clr": Scale(_centre, "centred log probability", "centred log P({})", linear=True),
    }
)


def linked_value(name: str, inverse: Transform) -> Link:
    """Scores that are a named function of a numeric prediction, such as its log."""
    return Link(
        {
            "response": Scale(inverse, "response", like_response=True),
            "link": Scale(same, f"{name} of the response", f"{{}}, {name} scale", linear=True),
        },
        offset="factor" if name == "log" else None,
    )


LOG = linked_value("log", np.exp)
#: The scores are the prediction itself, from a model with a log link.
EXPONENTIATED = Link(
    {"response": _RESPONSE, "link": replace(LOG.scales["link"], finish=np.log, linear=False)},
    offset="factor",
)


def log_odds(slope: float = 1) -> Link:
    """One score, which times `slope` is the log-odds of the second class."""
    unit = "log-odds" if slope == 1 else f"{'half' if slope == 2 else f'1/{slope:g}'} log-odds"
    return Link(
        {
            "response": _probability(chain(_signed, _times(slope), sigmoid)),
            "link": Scale(_signed, unit, f"{unit} of {{}}", linear=True),
            "label": _labels(chain(_signed, _winner)),
        }
    )


def each_against_the_rest(slope: float) -> Link:
    """A score for each class, which times `slope` is the log-odds of that class alone."""
    odds = log_odds(slope).scales["link"]
    return Link(
        {
            "response": _probability(chain(_times(slope), sigmoid)),
            "link": replace(odds, finish=same),
            "label": _labels(_winner),
        }
    )


def shares(n_classes: int, *, votes: bool = False, cutoff: Floats | None = None) -> Link:
    """A probability for each class, or its share of the trees' `votes`.

    With a `cutoff` for each class, a row is assigned the class whose share is largest for it.
    """
    share = "vote share for {}" if votes else "P({})"
    floored = f"Shares below {FLOOR:g} count as {FLOOR:g}."
    centred = Scale(_centred_log, "centred log probability", f"centred log {share}", note=floored)
    odds = f"logit of {share}" if votes else "log-odds of {}"
    logit = Scale(chain(_centred_log, _times(2)), "log-odds", odds, note=floored)
    return Link(
        {
            "response": _probability(_share, share, linear=True),
            "link": logit if n_classes == 2 else centred,
            "label": _labels(_winner if cutoff is None else chain(_times(1 / cutoff), _winner)),
            "clr": centred,
        }
    )


def with_own_link(link: Link, name: str, *, classes: bool) -> Link:
    """`link` for a model that gives its linear predictor when asked, as a `glm` does."""
    if not classes:
        scale = linked_value(name, same).scales["link"]
        link = replace(link, offset="factor" if name == "log" else None)
    elif name == "logit":
        scale = log_odds().scales["link"]
    else:
        scale = Scale(_signed, name, f"{name} of P({{}})", linear=True)
    return link.with_scale("link", replace(scale, asks="link"))


def first_class_wins_ties(link: Link) -> Link:
    """`link` for a library that assigns a tied row to the first of its best classes."""
    return link.with_scale("label", _labels(chain(link.scales["label"].finish, _first_winner)))
