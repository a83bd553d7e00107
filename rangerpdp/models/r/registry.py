"""Which adapter serves an R object."""

from __future__ import annotations

import pandas as pd

from rangerpdp.bridge.session import call_as
from rangerpdp.bridge.values import RObject
from rangerpdp.models.r.base import RModel
from rangerpdp.models.r.boosters import BoosterModel
from rangerpdp.models.r.gbm import GbmModel
from rangerpdp.models.r.generic import GenericModel
from rangerpdp.models.r.metadata import Metadata
from rangerpdp.models.r.ranger import RangerModel
from rangerpdp.models.stated import not_for

#: By R class, the families that can do more than `GenericModel` makes of their entry in R.
_ADAPTERS: dict[str, type[RModel]] = {
    "ranger": RangerModel,
    "gbm": GbmModel,
    "xgb.Booster": BoosterModel,
    "lgb.Booster": BoosterModel,
}


def adapt_r_model(fit: RObject, metadata: Metadata, data: pd.DataFrame | None) -> RModel:
    """Wrap an R object. With the user's own predict function, its class decides nothing."""
    classes = (
        () if metadata.predict else call_as(tuple[str, ...], "class_of", fit, metadata.package)
    )
    adapter = next((_ADAPTERS[name] for name in classes if name in _ADAPTERS), GenericModel)
    model = adapter.adapt(fit, metadata, data)
    for name in ("margin", "missing") if adapter is not BoosterModel else ():
        if getattr(metadata, name) is not None:
            raise not_for(name, "a bare booster", model.description)
    return model
