"""What a booster's margins mean, by the name of its objective."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np

from rangerpdp.data.columns import Column
from rangerpdp.data.frames import Floats
from rangerpdp.errors import ModelError
from rangerpdp.models import links
from rangerpdp.models.links import Link
from rangerpdp.models.outputs import Target
from rangerpdp.trees.readers.lightgbm import parameters_of


@dataclass(frozen=True)
class Objective:
    link: Link = links.IDENTITY
    #: As in `Target`, with {} for the response's name and {alpha} for a quantile's level.
    quantity: str | None = None
    is_score: bool = False

    @property
    def classifies(self) -> bool:
        return "label" in self.link.scales

    def of_predictions(self) -> Objective:
        """The same for a wrapper, which gives numeric predictions and not their margins."""
        known = ((links.IDENTITY, links.IDENTITY), (links.LOG, links.EXPONENTIATED))
        return replace(self, link=next((b for a, b in known if self.link is a), links.UNKNOWN))

    def target(self, name: str | None, classes: Column | None, width: int = 1) -> Target:
        """`width` margins for each row. Classes without labels are numbered from 0."""
        called = name or "response"
        if not self.classifies and width > 1:
            raise ModelError(
                f"This model has {width} outputs that are not classes. Fit one for each, or wrap "
                "a function that returns one of them with from_function."
            )
        if self.classifies:
            numbers = tuple(map(str, range(max(width, 2))))
            classes = replace(
                classes or Column("", "factor", numbers, level_type="int"), name=called
            )
        return Target(
            called,
            self.link,
            classes if self.classifies else None,
            self.quantity and self.quantity.replace("{}", called),
            self.is_score,
            named=name is not None,
        )


def _signed_square(score: Floats) -> Floats:
    return score * np.abs(score)


def _softplus(score: Floats) -> Floats:
    return np.logaddexp(0, score)


_MEAN = Objective()
_MEDIAN = Objective(quantity="predicted median {}")
_QUANTILE = Objective(quantity="predicted {alpha} quantile of {}")
_LEAST_PERCENTAGE = Objective(quantity="predicted {} (least percentage error)")
_LOG = Objective(links.LOG)
_SHARE = Objective(links.linked_value("logit", links.sigmoid))
_BINARY, _SEVERAL = Objective(links.log_odds()), Objective(links.SOFTMAX)
_RANKING = Objective(quantity="ranking score for {}", is_score=True)
_UNKNOWN = Objective(links.UNKNOWN, "raw score for {}", is_score=True)
_LOG_ODDS_ITSELF = replace(
    _BINARY.link.with_scale("response", _BINARY.link.scales["link"]), signed=True
)

_OBJECTIVES = {
    "gbm": {
        **dict.fromkeys(["gaussian", "tdist"], _MEAN),
        "laplace": _MEDIAN,
        "quantile": _QUANTILE,
        "coxph": Objective(quantity="log relative hazard", is_score=True),
        "poisson": _LOG,
        "pairwise": replace(_RANKING, link=_SHARE.link),
        "bernoulli": _BINARY,
        "adaboost": Objective(links.log_odds(2)),
        "huberized": Objective(links.MARGIN),
        "multinomial": _SEVERAL,
    },
    "xgboost": {
        **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"], _MEAN),
        "reg:absoluteerror": _MEDIAN,
        "reg:quantileerror": _QUANTILE,
        "reg:logistic": _SHARE,
        **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], _LOG),
        "survival:cox": Objective(links.LOG, "relative hazard", is_score=True),
        "survival:aft": Objective(links.LOG, "predicted survival time"),
        "binary:logistic": _BINARY,
        "binary:logitraw": Objective(_LOG_ODDS_ITSELF),
        "binary:hinge": Objective(
            links.MARGIN.with_scale("response", links.MARGIN.scales["label"])
        ),
        **dict.fromkeys(["multi:softprob", "multi:softmax"], _SEVERAL),
        **dict.fromkeys(["rank:pairwise", "rank:ndcg", "rank:map"], _RANKING),
    },
    "lightgbm": {
        **dict.fromkeys(["regression", "huber", "fair"], _MEAN),
        "regression_l1": _MEDIAN,
        "quantile": _QUANTILE,
        "mape": _LEAST_PERCENTAGE,
        **dict.fromkeys(["poisson", "gamma", "tweedie"], _LOG),
        "cross_entropy": _SHARE,
        "cross_entropy_lambda": Objective(
            links.linked_value("raw", _softplus), "intensity of {}", True
        ),
        "binary": _BINARY,
        "multiclass": _SEVERAL,
        **dict.fromkeys(["lambdarank", "rank_xendcg"], _RANKING),
    },
    "catboost": {
        **dict.fromkeys(["RMSE", "Huber", "LogCosh"], _MEAN),
        "MAE": _MEDIAN,
        "Quantile": _QUANTILE,
        "MAPE": _LEAST_PERCENTAGE,
        **dict.fromkeys(["Poisson", "Tweedie"], _LOG),
        **dict.fromkeys(["Logloss", "CrossEntropy"], _BINARY),
        "MultiClass": _SEVERAL,
        "MultiClassOneVsAll": Objective(links.each_against_the_rest(1)),
    },
    "sklearn": {
        **dict.fromkeys(["squared_error", "friedman_mse", "huber"], _MEAN),
        "absolute_error": _MEDIAN,
        "quantile": _QUANTILE,
        **dict.fromkeys(["poisson", "gamma"], _LOG),
        "binary log_loss": _BINARY,
        "binary exponential": Objective(links.log_odds(2)),
        "multiclass log_loss": _SEVERAL,
    },
}
GBM_DISTRIBUTIONS = tuple(_OBJECTIVES["gbm"])


def objective_of(library: str, name: str | None, alpha: float | None = None) -> Objective:
    """An objective that is not known, such as the user's own, gives raw scores labelled so."""
    objective = _OBJECTIVES[library].get(name or "", _UNKNOWN)
    level = "a" if alpha is None else f"{alpha:g}"
    return replace(
        objective, quantity=objective.quantity and objective.quantity.replace("{alpha}", level)
    )


def lightgbm_objective(text: str) -> Objective:
    """From the lines of a saved model, such as `objective=binary sigmoid:2`."""
    line = re.search(r"^objective=(.*)$", text, re.M)
    name, *settings = line[1].split() if line else [""]
    alpha = parameters_of(text).get("alpha")
    objective = objective_of("lightgbm", name, float(alpha) if alpha else None)
    slope = next((float(s.partition(":")[2]) for s in settings if s.startswith("sigmoid:")), 1)
    if name == "binary":
        return Objective(links.log_odds(slope))
    if name == "multiclassova":
        return Objective(links.each_against_the_rest(slope))
    if "sqrt" in settings:
        return replace(objective, link=links.linked_value("square root", _signed_square))
    return objective
