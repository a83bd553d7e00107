"""From what is chosen on the page to a result, its figure, and the call that gives both."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from rangerpdp.data.columns import show_number
from rangerpdp.effects.groups import groups_of
from rangerpdp.effects.support import MIN_ROWS
from rangerpdp.errors import InputError
from rangerpdp.exploring.calls import PYTHON, Call, Given, R, keywords, written
from rangerpdp.exploring.segments import Condition, segment_weights
from rangerpdp.exploring.setting import Setting
from rangerpdp.plots.description import Figure
from rangerpdp.plots.effects import effect_figure, main_effects_figure
from rangerpdp.plots.look import Look

#: A case has panels for so many features.
PANELS = 6


@dataclass(frozen=True)
class Choice:
    """The state of the page's controls."""

    features: tuple[str, ...]
    models: tuple[str, ...]
    output: int
    scale: str
    #: Among "ice", "center", "support", "observed" and "corrected".
    switches: frozenset[str] = frozenset()
    color: str | None = None
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class View:
    """One figure of the page, with what goes with it."""

    call: Call
    result: Any
    describe: Callable[..., Figure]
    #: The options of the result's `plot`, as they are written.
    drawing: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def figure(self) -> Figure:
        return self.describe(look=Look(labels=self.drawing.get("labels")))

    def code(self, language: str) -> str:
        call, options = written(self.call, language), keywords(self.drawing, language)
        if language == R:
            return f"result <- {call}\nggplot2::autoplot({', '.join(['result', *options])})"
        return f"result = {call}\nresult.plot({', '.join(options)})"


def _possible(setting: Setting, choice: Choice, segment: Given | None) -> tuple[Choice, list[str]]:
    """As much of a choice as one figure can show, and why anything is left out."""
    on, color, notes = set(choice.switches), choice.color, []

    def leave(switches: set[str], why: str) -> None:
        notes.extend([why] * bool(on & switches))
        on.difference_update(switches)

    lacking = [m for m in choice.models if not {*choice.features} <= {*setting.models[m].features}]
    models = tuple(m for m in choice.models if m not in lacking) or choice.models
    notes += [f"{m} does not use this feature." for m in choice.models if m not in models]
    if segment is not None:
        inside = segment.value[setting.request.chosen.positions] > 0
        rows = "sampled rows" if len(inside) < len(setting.frame) else "rows"
        notes.append(f"The segment has {inside.sum():,} of {len(inside):,} {rows}.")
        if inside.sum() < MIN_ROWS:
            leave({"support"}, "Those are too few to judge what is plausible.")
    if len(choice.features) > 1:
        why = "Lines, observed means and the corrected curve are for one feature."
        leave({"ice", "observed", "corrected"}, why)
    if "corrected" in on:
        why = "Lines, support and observed means are for the model's own curve."
        leave({"ice", "observed", "support"}, why)
    if len(models) > 1:
        leave({"ice"}, "Lines are for one model at a time.")
    if segment is not None and color is not None and "ice" not in on:
        groups = groups_of(replace(setting.request, grouped_by=[], notes=[]), color, None)
        if groups and set(groups.codes[inside]) != set(groups.codes):
            notes.append(
                f"It lacks some groups of {setting.names.of(color)}, so it has no colours."
            )
            color = None
    return replace(choice, models=models, switches=frozenset(on), color=color), notes


def curve_view(setting: Setting, choice: Choice) -> View:
    """The mean curves or surfaces of the chosen models, for all rows and for the segment."""
    segment = segment_weights(setting, choice.conditions)
    choice, notes = _possible(setting, choice, segment)
    options, on = setting.options(choice.output, choice.scale), choice.switches
    rows, features = {"All rows": options}, list(choice.features)
    if segment is not None:
        rows["Segment"] = options | {"weights": segment}
        if "ice" in on:
            rows.pop("All rows")
            notes.append("Switch the lines off to see it beside all rows.")
    own: dict[str, Any] = {name: True for name in ("support", "observed") if name in on}
    shared: dict[str, Any] = {}
    if on & {"center", "corrected"}:
        shared["reference"] = {name: setting.typical(name, segment) for name in features}
    drawing: dict[str, Any] = {}
    if "ice" in on:
        arguments = (setting.model(choice.models[0]), features[0])
        drawing["ice"] = Call("ice", arguments, shared | next(iter(rows.values())))
        drawing |= {} if choice.color is None else {"ice_color": choice.color}
    elif choice.color is not None and choice.color not in features:
        own["by"] = choice.color
    name = "corrected" if "corrected" in on else "partial_dependence"
    named = features[0] if len(features) == 1 else features
    call = compared(
        {
            ", ".join(filter(None, [model, part * (len(rows) > 1)])): Call(
                name, (setting.model(model), named), own | shared | given
            )
            for model in choice.models
            for part, given in rows.items()
        }
    )
    result, extras = setting.results.of(call), setting.results.of(drawing)
    if "ice" in extras:
        extras["ice"] = extras["ice"].estimates
    describe = partial(effect_figure, result.estimates, **extras)
    grouped = [] if choice.color is None or not (own.get("by") or drawing) else [choice.color]
    return View(
        call, result, describe, drawing | labels_for(setting, result, grouped), tuple(notes)
    )


def compared(calls: dict[str, Call]) -> Call:
    return Call("compare", (calls,)) if len(calls) > 1 else next(iter(calls.values()))


def labels_for(setting: Setting, result: Any, grouped: list[str]) -> dict[str, Any]:
    """Those of the user's labels that a figure of this result knows."""
    known = result.provenance.vocabulary
    labels = {
        k: v for k, v in setting.labels.items() if str(k) in known or k in ("estimate", *grouped)
    }
    return {"labels": labels} if labels else {}


def position(setting: Setting, number: Any) -> Given:
    """A case, which the page counts from 1."""
    if not isinstance(number, int) or not 1 <= number <= len(setting.frame):
        raise InputError(f"Choose a case from 1 to {len(setting.frame):,}.")
    return Given(number - 1, written(number - 1, PYTHON), written(number, R))


def case_view(setting: Setting, choice: Choice, number: Any, edits: Mapping[str, str]) -> View:
    """The profile of a case, with the values that were typed in place of its own."""
    case, changes = position(setting, number), {}
    for name, text in edits.items():
        column = setting.columns[name][0]
        if column.discrete and text:
            changes[name] = column.level_values[int(text)]
        else:
            changes[name] = column.decode(column.encode_values([text]))[0] if text.strip() else None
    options = setting.options(choice.output, choice.scale)
    options |= {} if "support" in choice.switches else {"support": False}
    shared = [
        name
        for name in dict.fromkeys([*choice.features, *setting.features])
        if all(name in setting.models[model].features for model in choice.models)
    ]
    calls, notes = {}, []
    for model in choice.models:
        used = {k: v for k, v in changes.items() if k in setting.models[model].features}
        given = options | ({"changes": used} if used else {})
        calls[model] = Call("profile", (setting.model(model), case, shared[:PANELS]), given)
        curves = setting.results.of(calls[model])
        own, output = curves.data.query("is_own"), curves[shared[0]].provenance.output
        for row in own[own["feature"].isin(own["feature"][:1])].to_dict("records"):
            value, quantity = show_number(row["estimate"], 4), output.quantity(row.get("output"))
            notes.append(f"{model or 'The model'} gives {value} as {quantity}.")
    result = setting.results.of(call := compared(calls))
    describe = partial(main_effects_figure, [effect.estimates for effect in result.values()])
    return View(call, result, describe, labels_for(setting, result[shared[0]], []), tuple(notes))
