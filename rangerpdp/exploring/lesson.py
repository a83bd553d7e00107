"""How partial dependence is made, a step at a time."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from rangerpdp.data.columns import show_number
from rangerpdp.errors import InputError
from rangerpdp.exploring.calls import Call
from rangerpdp.exploring.setting import Setting
from rangerpdp.exploring.views import Choice, View, labels_for, position
from rangerpdp.plots.description import Figure, Layer
from rangerpdp.plots.effects import ice_figure
from rangerpdp.plots.look import Look

STEPS = ("One row", "One other value", "That row's curve", "All rows", "Their mean")
#: The step, from 0, at which each kind of mark appears. The mean comes last.
_APPEARS = {"points": 0, "ticks": 0, "substituted": 1, "highlight": 2, "lines": 3}
_GRID_SIZE = 15
_ROW_COLOR = "#D55E00"


def lesson_view(setting: Setting, choice: Choice, number: Any, step: int) -> View:
    """The ICE figure of the first chosen feature and model, with its later marks held back."""
    case, model, name = (
        position(setting, number),
        setting.model(choice.models[0]),
        choice.features[0],
    )
    options = setting.options(choice.output, choice.scale)
    options = {k: v[:1] if k == setting.request.output.keyword else v for k, v in options.items()}
    options.pop("sample", None)  # which might lack the case
    column, values = setting.columns[name]
    if np.isnan(values[case.value]):
        raise InputError(f"Case {number} has no value of {name}. Choose another.")
    few = {} if column.discrete else {"grid_size": _GRID_SIZE}
    own = Call("profile", (model, case, [name]), options | few | {"support": False})
    means = setting.results.of(own)[name].estimates
    grid, curve = means.features[0].axis, means.estimate[0, :, 0]
    call = Call("ice", (model, name), options | {"grid": list(grid.column.decode(grid.values))})
    result = setting.results.of(call)
    start = int(means.is_own.argmax())
    other = int(np.abs(curve - curve[start]).argmax()) if np.ptp(curve) else start - 1
    here, there = (
        f"{setting.names.of(name)} = {grid.column.show(grid.values[k])}" for k in (start, other)
    )
    first, second, mean = (
        show_number(v, 4) for v in (*curve[[start, other]], means.mean_curve[0, other, 0])
    )
    weights = setting.request.all_weights
    weighted = weights is not None
    count = len(values) if weights is None else np.count_nonzero(weights)
    said = (
        f"Take one row. Case {number} has {here}, and the model predicts {first}.",
        f"Pretend that {there}, and keep the row's other values. The model now predicts {second}.",
        "Do that for every value. The result is this row's own curve, which is called ICE.",
        f"Do it for all {count:,} rows{' that have a weight' * weighted}. Each has its own curve.",
        f"Average the curves{' by their weights' * weighted}. "
        f"That is the partial dependence: at {there}, it is {mean}.",
    )

    def describe(look: Look) -> Figure:
        figure = ice_figure(result.estimates, highlight=case.value, points=True, look=look)
        return _up_to(figure, step, case.value, other)

    drawing = {"highlight": case, "points": True} | labels_for(setting, result, [])
    return View(call, result, describe, drawing, (said[step],))


def _up_to(figure: Figure, step: int, row: int, cell: int) -> Figure:
    """Marks of later steps are blank, so that the axes stay as they are."""
    layers: list[Layer] = []
    for layer in figure.layers:
        if layer.role not in ("points", "highlight"):
            layers.append(layer)
            continue
        mapping = {name: key for name, key in layer.mapping.items() if name != "color"}
        table, fixed = layer.table[layer.table["row"] == row], layer.fixed | {"color": _ROW_COLOR}
        layers.append(replace(layer, table=table, mapping=mapping, fixed=fixed, legends=()))
        if layer.role == "highlight":
            cross = {"color": _ROW_COLOR, "shape": "cross", "size": 5, "stroke": 1.2}
            along = {name: key for name, key in mapping.items() if name != "group"}
            layers.append(Layer("substituted", "point", table.iloc[[cell]], along, cross))
    shown = [
        layer if step >= _APPEARS.get(layer.role, len(STEPS) - 1) else replace(layer, geom="blank")
        for layer in layers
    ]
    scales = [scale for scale in figure.scales if scale.aesthetic in ("x", "y")]
    return replace(figure, layers=shown, scales=scales, caption=figure.caption * (step >= 3))
