"""Reading the files of Python models."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import Any

from rangerpdp.errors import InputError, RangerPDPError, SetupError
from rangerpdp.models.migration import first_format_classes
from rangerpdp.models.objectives import objective_of


def _xgboost(path: Path) -> Any:
    content = path.read_bytes()
    if content.startswith(b"binf"):
        raise InputError(
            f"{path.name} is in the binary format that xgboost no longer reads. Load it with the "
            "xgboost that wrote it, and save it under a name that ends in .json."
        )
    return import_module("xgboost").Booster(model_file=bytearray(content))


def _lightgbm(path: Path) -> Any:
    text = path.read_text("utf-8")
    # LightGBM prints its own errors, and can crash on a file that is cut short.
    if not text.startswith("tree") or "end of trees" not in text:
        raise ValueError("it does not hold a whole set of trees")
    return import_module("lightgbm").Booster(model_str=text)


def _catboost(path: Path) -> Any:
    """The file does not say which class wrote it, and the classes predict on different scales."""
    library = import_module("catboost")
    bare = library.CatBoost().load_model(str(path))
    loss = bare.get_all_params()["loss_function"].partition(":")[0]
    objective = objective_of("catboost", loss)
    if objective.is_score:
        return bare
    kind = library.CatBoostClassifier if objective.classifies else library.CatBoostRegressor
    return kind().load_model(str(path))


def _pickle(path: Path) -> Any:
    import joblib

    with first_format_classes():
        return joblib.load(path)


_READERS = {
    **dict.fromkeys([".json", ".ubj"], (_xgboost, "an xgboost model")),
    ".txt": (_lightgbm, "a LightGBM model"),
    ".cbm": (_catboost, "a CatBoost model"),
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], (_pickle, "a pickle")),
}
#: How a booster's own file begins, whatever it is called. R's `xgb.save` takes any name.
_BEGINNINGS = {b"{": ".ubj", b"binf": ".ubj", b"tree\n": ".txt", b"tree\r": ".txt", b"CBM1": ".cbm"}


def python_format(path: Path) -> str | None:
    """The extension that stands for a file's format; None if it is for R to read."""
    with path.open("rb") as file:
        start = file.read(8)
    known = next((kind for mark, kind in _BEGINNINGS.items() if start.startswith(mark)), None)
    return path.suffix.lower() if path.suffix.lower() in _READERS else known


def read_python_model(path: Path, suffix: str) -> Any:
    """Whatever a file holds, in the format that `suffix` stands for."""
    read, kind = _READERS[suffix]
    try:
        if path.stat().st_size == 0:
            raise ValueError("it is empty")
        return read(path)
    except RangerPDPError:
        raise
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0].replace("sklearn", "scikit-learn")
        raise SetupError(
            f"Reading {path.name} needs the Python package {package}. Install it."
        ) from error
    except Exception as error:  # a damaged pickle can raise anything
        reason = (str(error).splitlines() or [""])[0].rpartition(": ")[2][:120]
        raise InputError(
            f"Cannot read {path.name} as {kind} ({reason or type(error).__name__}). "
            "It is truncated or of another format."
        ) from error
