"""The page's layout and controls. A control's value is a position, never a name from the data."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from shiny import ui

from rangerpdp.exploring.calls import PYTHON, R
from rangerpdp.exploring.lesson import STEPS
from rangerpdp.exploring.segments import Condition
from rangerpdp.exploring.setting import Setting

SWITCHES = {
    "ice": "A line for each row (ICE)",
    "center": "Centre at a typical value",
    "support": "Fade implausible values",
    "observed": "Observed means",
    "corrected": "The corrected curve",
}
#: So many of a case's values can be edited.
EDITABLE = 60
_EMPTY: Any = None


def _numbered(texts: Iterable[Any], none: str | None = None) -> dict[str, str]:
    return ({} if none is None else {"": none}) | {str(k): str(t) for k, t in enumerate(texts)}


def page(setting: Setting, language: str) -> Any:
    features = list(map(setting.names.of, setting.features))
    columns = list(map(setting.names.of, setting.columns))
    models, outputs = _numbered(setting.models), _numbered(text for text, _ in setting.outputs)
    quantity = {"class": "Class", "time": "Time"}.get(setting.request.output.kind, "Quantile")

    def if_several(choices: Any, control: Any) -> Any:
        return ui.div(control, hidden=len(choices) < 2)

    side = ui.tags.aside(
        ui.tags.h1(f"A model of {setting.names.of(setting.request.model.target.name)}"),
        ui.input_select("feature", "Feature, by importance", _numbered(features)),
        ui.input_select("second", "Second feature", _numbered(features, "None")),
        if_several(
            models, ui.input_checkbox_group("models", "Models", models, selected=list(models))
        ),
        if_several(outputs, ui.input_select("output", quantity, outputs or ["0"])),
        if_several(setting.scales, ui.input_select("scale", "Scale", _numbered(setting.scales))),
        ui.input_checkbox_group("switches", "Show", SWITCHES),
        ui.input_select("color", "Colour by", _numbered(columns, "Nothing")),
        ui.input_select("column", "Narrow the rows by", _numbered(columns)),
        ui.input_action_button("narrow", "Add condition", class_="btn-sm"),
        ui.input_action_button("widen", "All rows", class_="btn-sm"),
        ui.output_ui("conditions"),
        ui.input_radio_buttons("language", "Calls in", [PYTHON, R], selected=language, inline=True),
    )
    steps = _numbered(f"{k + 1}. {step}" for k, step in enumerate(STEPS))
    main = ui.tags.main(
        ui.input_radio_buttons("step", "How it is made", {"": "Off", **steps}, inline=True),
        _panel("curve"),
        ui.tags.h2("One case"),
        ui.input_numeric("case", "Type its row's number, or click its line", _EMPTY, min=1),
        _panel("case"),
        ui.output_ui("values"),
    )
    head = ui.head_content(
        ui.tags.link(rel="icon", href="data:,"),
        ui.tags.link(rel="stylesheet", href="page.css"),
        *(ui.tags.script(src=name, type="module") for name in ("vega.js", "page.js")),
    )
    return ui.page_fluid(head, ui.div(side, main, id="layout"), title="rangerpdp", lang="en")


def _panel(name: str) -> Any:
    """A figure with its words, its call and its downloads, which page.js fills."""
    return ui.tags.section(
        ui.div(
            ui.tags.progress(aria_label="Computing"), ui.span(class_="seconds"), class_="waiting"
        ),
        ui.p(class_="notes", role="status"),
        ui.p(class_="problem", role="alert"),
        ui.div(
            ui.div(class_="figure"),
            ui.p(class_="caption"),
            ui.tags.button("Copy the call", class_="copy btn btn-default btn-sm", type="button"),
            ui.download_button(f"{name}_figure", "Download the figure", class_="btn-sm"),
            ui.download_button(f"{name}_table", "Download the table", class_="btn-sm"),
            ui.tags.pre(class_="call", tabindex="0"),
            class_="answer",
            hidden=True,
        ),
        id=f"{name}-panel",
    )


def condition_box(setting: Setting, key: str, condition: Condition) -> Any:
    """Its controls are `key`, or that with "_low" and "_high"."""
    (column, values), title = setting.columns[condition.column], setting.names.of(condition.column)
    if column.discrete:
        chosen = list(map(str, condition.levels or ()))
        return ui.input_checkbox_group(key, title, _numbered(column.level_values), selected=chosen)
    ends = map(column.show, (np.nanmin(values), np.nanmax(values)))
    boxes = (
        ui.input_text(f"{key}_{side}", f"{title} {word}", text, placeholder=end, update_on="blur")
        for side, word, text, end in zip(
            ("low", "high"), ("from", "to"), condition.ends, ends, strict=True
        )
    )
    return ui.div(*boxes, class_="range")


def text_of(setting: Setting, name: str, row: int) -> str:
    """A row's value as its control holds it."""
    column, values = setting.columns[name]
    if np.isnan(values[row]):
        return ""
    if column.discrete:
        return str(int(values[row]))
    return str(column.decode(values[[row]])[0]).removesuffix(".0")


def value_box(setting: Setting, key: str, name: str, row: int) -> Any:
    column, title, text = (
        setting.columns[name][0],
        setting.names.of(name),
        text_of(setting, name, row),
    )
    if column.discrete:
        return ui.input_select(
            key, title, _numbered(column.level_values, "(missing)"), selected=text
        )
    return ui.input_text(key, title, text, update_on="blur")
