"""Running a fit in R, away from the user's process."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import pandas as pd

from rangerpdp.bridge.dataframes import frame_to_r
from rangerpdp.bridge.forks import CrashError, in_copy
from rangerpdp.bridge.isolation import call_apart, can_fork
from rangerpdp.bridge.session import call
from rangerpdp.bridge.values import RObject
from rangerpdp.data.columns import Column, as_numbers
from rangerpdp.data.frames import Floats
from rangerpdp.errors import ModelError, RError
from rangerpdp.models.r.metadata import Expression, FitSettings, Metadata

_AGAIN = ContextVar("again", default=False)


@contextmanager
def fitting_again() -> Iterator[None]:
    """Mark the fits within as refits of one that has worked."""
    token = _AGAIN.set(True)
    try:
        yield
    finally:
        _AGAIN.reset(token)


def run_fit(
    package: str,
    function: str,
    *args: Any,
    settings: FitSettings,
    cause: str = "",
) -> Any:
    """Call one of the bridge's fitting functions. `cause` says why this fit is likely to crash.

    Without such a cause, a refit is not worth a fresh process, nor any fit in a copy of this.
    """
    draws, quiet = settings.seed is None, not settings.args.get("verbose")
    if not cause and (in_copy() or (_AGAIN.get() and not can_fork(package))):
        return call(function, *args, draws=draws, quiet=quiet)
    try:
        return call_apart(package, function, *args, draws=draws, quiet=quiet)
    except CrashError:
        cause = cause or "It may have run out of memory, or an argument may be out of its range."
        raise ModelError(f"{package} crashed while fitting this model. {cause}") from None
    except RError as error:  # an older version may stop where a newer one crashes
        if not cause:
            raise
        raise ModelError(f"{package} failed to fit this model ({error}). {cause}") from error


def training_rows(
    frame: pd.DataFrame, response: Expression | None, settings: FitSettings
) -> pd.DataFrame:
    """The columns that a fit reads."""
    groups = settings.args.get("distribution")
    groups = groups.get("group", []) if isinstance(groups, dict) else []
    used = {
        *settings.features,
        *settings.offset_columns,
        *([groups] if isinstance(groups, str) else groups),
    }
    used |= set(response.columns if response else ())
    return with_status_codes(frame[[name for name in frame.columns if name in used]], response)


def with_status_codes(frame: pd.DataFrame, response: Expression | None) -> pd.DataFrame:
    """The table with numbers for a time or a status that has Stata's or SPSS's value labels."""
    if response is None or "Surv(" not in response.source:
        return frame
    return frame.assign(**{n: as_numbers(frame[n]) for n in response.columns if n in frame})


def fitted_metadata(
    frame: pd.DataFrame, response: Expression | None, settings: FitSettings
) -> Metadata:
    """What the training rows say of a model that is fitted here."""
    columns = {name: Column.infer(frame[name]) for name in settings.features}
    # R spells every level as text; the data know that they were, say, integers.
    spelled = Column.infer(frame[response.name]) if response and response.is_column else None
    classes = spelled if spelled and spelled.kind == "factor" else None
    return Metadata(columns, classes, response, settings, trained_on_data=True)


def fit_by_call(
    settings: FitSettings,
    response: Expression | None,
    frame: pd.DataFrame,
    weights: Floats | None,
) -> tuple[RObject, Metadata]:
    """The fit of `fit_r`."""
    package, _, name = str(settings.function).partition("::")
    rows = training_rows(frame, response, settings)
    unused = {
        c: rows[c].cat.remove_unused_categories() for c in rows.select_dtypes("category").columns
    }
    data = frame_to_r(rows.assign(**unused))
    fit = run_fit(
        package,
        "fit_by_call",
        *(package, name, settings.formula, data, settings.args, weights, settings.seed),
        settings=settings,
    )
    return fit, replace(fitted_metadata(frame, response, settings), package=package)
