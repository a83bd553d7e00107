"""The front door for Python's estimators."""

from __future__ import annotations

from typing import Any

from rangerpdp.errors import ArgumentError, ModelError
from rangerpdp.models.evidence.response import require_response_scale
from rangerpdp.models.model import Model
from rangerpdp.models.python.containers import named_frame
from rangerpdp.models.python.estimator import EstimatorModel, Stated
from rangerpdp.models.python.libraries import class_name
from rangerpdp.models.python.pipelines import unwrap
from rangerpdp.models.python.snapshots import Snapshot
from rangerpdp.models.stated import stated_margin, stated_marker, stated_weights


def is_estimator(thing: Any) -> bool:
    """Whether `from_python` is the way to wrap it."""
    bare = class_name(thing) in ("xgboost.Booster", "lightgbm.Booster")
    return bare or (hasattr(thing, "get_params") and not isinstance(thing, type))


def require_fitted(estimator: Any) -> None:
    """Refuse an estimator that cannot predict yet, or ever."""
    if not hasattr(estimator, "get_params"):
        return
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    name = type(estimator).__name__
    try:
        final = unwrap(estimator)[1]
        if not hasattr(final, "is_fitted"):
            check_is_fitted(estimator)
        elif not final.is_fitted():  # CatBoost
            raise NotFittedError
    except NotFittedError:
        raise ModelError(f"This {name} is not fitted. Call its fit first.") from None
    if not hasattr(estimator, "predict"):
        raise ModelError(f"This {name} has no predict.")


def from_python(
    estimator: Any,
    data: Any = None,
    *,
    target: str | None = None,
    weights: Any = None,
    margin: bool | None = None,
    missing: float | str | None = None,
) -> Model:
    """Wrap a fitted scikit-learn estimator or pipeline, or an xgboost, LightGBM or CatBoost model.

    It needs no R. The model is a copy: fitting the estimator again does not change it. Every
    effect also takes such an estimator directly, with `data=`.

    Parameters
    ----------
    estimator : object
        A classifier is asked through `predict_proba` where it has one.
    data : DataFrame, array or sparse matrix, optional
        The default reference rows. If the model stored no column names, the columns are taken in
        order, and their number must match. An array's columns are called x0, x1 and so on.
    target : str, optional
        The name of the response, for labels. If `data` has that column, it serves
        `observed=True`, permutation importance and the bootstrap.
    weights : str or array-like, optional
        The sample weights of the fit, so that refits have them. They do not weight the curves.
    margin : bool, optional
        Whether a booster was fitted with `base_margin`, `init_score` or `baseline`, which its
        curves then leave out. By default that is read off its first trees.
    missing : number or "none", optional
        The number that an xgboost model took as missing in training, such as -999, or 0 for a
        sparse matrix. By default that is found by sending the rows down its trees.
    """
    if not is_estimator(estimator):
        raise ArgumentError(
            f"Expected a fitted estimator or booster, not {type(estimator).__name__}. "
            "Wrap a function with from_function, and an R object with from_r."
        )
    require_fitted(estimator)
    frame = None if data is None or weights is None else named_frame(estimator, data)
    weights = stated_weights(weights, frame)
    stated = Stated(target, weights, stated_margin(margin), stated_marker(missing))
    state = Snapshot.of(estimator)
    model = EstimatorModel(state.copy() if state else estimator, data, stated, original=estimator)
    if model.has_rows:
        require_response_scale(model, *model.table_and_rows(None))
    return model
