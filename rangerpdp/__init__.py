"""Exact partial dependence and ICE curves for tree models from R and Python.

Names load on first use, so importing the package starts neither R, numba nor plotnine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "bridge.dataframes": ["r_data"],
    "models.r.fitting": ["fit_gbm", "fit_r", "fit_ranger"],
    "models.loading": ["from_r", "load_model", "restore_model"],
    "models.python.wrapping": ["from_python"],
    "bridge.seeds": ["r_sample", "set_seed"],
    "effects.ale": ["ale"],
    "effects.corrected": ["corrected"],
    "effects.dependence": ["main_effects", "partial_dependence"],
    "effects.distill": ["distill"],
    "effects.ice": ["ice"],
    "effects.importance": ["importance"],
    "effects.interaction": ["interactions"],
    "effects.profile": ["profile"],
    "effects.subgroups": ["subgroups"],
    "errors": [
        "ArgumentError",
        "InputError",
        "LimitError",
        "ModelError",
        "RError",
        "RWarning",
        "RangerPDPError",
        "RangerPDPWarning",
        "SetupError",
    ],
    "exploring.server": ["explore"],
    "models.python.function": ["from_function"],
    "models.model": ["Model"],
    "reporting.page": ["report"],
    "results.compare": ["compare"],
    "results.distilled": ["Distilled"],
    "results.effect": ["Effect"],
    "results.ice": ["Ice"],
    "results.main_effects": ["MainEffects"],
    "results.ranking": ["Ranking"],
    "results.subgroups": ["Subgroups"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}

if TYPE_CHECKING:
    from rangerpdp.bridge.dataframes import r_data as r_data
    from rangerpdp.bridge.seeds import r_sample as r_sample
    from rangerpdp.bridge.seeds import set_seed as set_seed
    from rangerpdp.effects.ale import ale as ale
    from rangerpdp.effects.corrected import corrected as corrected
    from rangerpdp.effects.dependence import main_effects as main_effects
    from rangerpdp.effects.dependence import partial_dependence as partial_dependence
    from rangerpdp.effects.distill import distill as distill
    from rangerpdp.effects.ice import ice as ice
    from rangerpdp.effects.importance import importance as importance
    from rangerpdp.effects.interaction import interactions as interactions
    from rangerpdp.effects.profile import profile as profile
    from rangerpdp.effects.subgroups import subgroups as subgroups
    from rangerpdp.errors import ArgumentError as ArgumentError
    from rangerpdp.errors import InputError as InputError
    from rangerpdp.errors import LimitError as LimitError
    from rangerpdp.errors import ModelError as ModelError
    from rangerpdp.errors import RangerPDPError as RangerPDPError
    from rangerpdp.errors import RangerPDPWarning as RangerPDPWarning
    from rangerpdp.errors import RError as RError
    from rangerpdp.errors import RWarning as RWarning
    from rangerpdp.errors import SetupError as SetupError
    from rangerpdp.exploring.server import explore as explore
    from rangerpdp.models.loading import from_r as from_r
    from rangerpdp.models.loading import load_model as load_model
    from rangerpdp.models.loading import restore_model as restore_model
    from rangerpdp.models.model import Model as Model
    from rangerpdp.models.python.function import from_function as from_function
    from rangerpdp.models.python.wrapping import from_python as from_python
    from rangerpdp.models.r.fitting import fit_gbm as fit_gbm
    from rangerpdp.models.r.fitting import fit_r as fit_r
    from rangerpdp.models.r.fitting import fit_ranger as fit_ranger
    from rangerpdp.reporting.page import report as report
    from rangerpdp.results.compare import compare as compare
    from rangerpdp.results.distilled import Distilled as Distilled
    from rangerpdp.results.effect import Effect as Effect
    from rangerpdp.results.ice import Ice as Ice
    from rangerpdp.results.main_effects import MainEffects as MainEffects
    from rangerpdp.results.ranking import Ranking as Ranking
    from rangerpdp.results.subgroups import Subgroups as Subgroups
else:
    __all__ = sorted(_HOME_OF)

    def __getattr__(name: str) -> Any:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'rangerpdp' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"rangerpdp.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
