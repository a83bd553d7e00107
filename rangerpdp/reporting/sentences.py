"""Findings in short sentences. Their numbers come from the report's tables and nowhere else."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.data.frames import Floats
from rangerpdp.data.grids import Axis
from rangerpdp.reporting.words import Words, capital, listed, number, percent

#: Support below this is called poor.
POOR = 0.25
_VERDICTS = {
    "borne out": "Borne out",
    "opposite": "The data go the other way",
    "some effect": "Some effect, but not shown between these values",
    "not shown": "Not shown by these rows",
}


def of_accuracy(row: Any, fifths: pd.DataFrame, words: Words, who: str) -> str:
    """How a model does on unseen rows, against guessing the average."""
    reduction, average = row["reduction"], fifths["average"].iloc[0]
    text = (
        f"On rows that it had not seen, the error of {who} is {percent(abs(reduction))} "
        f"{'smaller' if reduction > 0 else 'larger'} than that of guessing the average for all"
    )
    if pd.notna(row.get("right")):
        own, guess = (percent(row[key]) for key in ("right", "right_of_guess"))
        return f"{text}: it is right for {own} of rows, against {guess}."
    if pd.notna(row.get("miss")):
        own, guess = (number(row[key], row["miss_of_guess"]) for key in ("miss", "miss_of_guess"))
        return f"{text}: it misses by {own} on average, against {guess}."
    low, high = (words.amount(value, average) for value in fifths["observed"].iloc[[0, -1]])
    text += f": the fifth that it rates highest had {high} {words.quantity()}"
    return f"{text}, and the lowest {low}."


def of_contest(row: Any) -> str:
    """Which of two models predicts better."""
    first, other, gap = row["model"], row["against"], row["estimate"]
    if abs(gap) < 1e-9 and row["upper"] - row["lower"] < 1e-9:
        return f"{first} and {other} predict these rows equally well."

    def said(share: float) -> str:
        size = number(100 * abs(share), 100 * (row["upper"] - row["lower"]))
        return f"{size}% {'larger' if share > 0 else 'smaller'}"

    head = "These rows do not show which predicts better."
    if row["upper"] < 0 or row["lower"] > 0:
        head = f"{other if gap > 0 else first} predicts these rows better."
    return (
        f"{head} The error of {first} is {said(gap)} than that of {other}; with 95% confidence, "
        f"between {said(row['lower'])} and {said(row['upper'])}."
    )


def of_levels(means: dict[str, float], words: Words) -> str:
    """The models' mean predictions, whose difference the changes of shape leave out."""
    span = max(np.ptp(list(means.values())), max(map(abs, means.values())) / 10)
    each = [f"{words.amount(mean, span)} in {name}" for name, mean in means.items()]
    return f"On these rows, the average predicted {words.quantity()} is {listed(each)}."


def of_change(row: Any, first: str, words: Words) -> str:
    """How far a feature's curves lie apart, and whether refitting alone gives as much."""
    name, size, chance = words.names.of(row["feature"]), row["rms_gap"], row["by_refitting"]

    def apart(gap: float) -> str:
        if words.ratio:
            return f"{number(100 * np.expm1(abs(gap)), 100 * size)}%"
        return words.change(abs(gap), size).removeprefix("+")

    text = f"{name}: {first} and {row['against']} are typically {apart(size)} apart"
    if np.isnan(chance):
        return f"{text}."
    if size <= chance:
        return f"{text}, which refitting alone can give."
    place, way = (
        words.value(row["feature"], row["where"]),
        "higher" if row["largest_gap"] > 0 else "lower",
    )
    return (
        f"{text}, more than the {apart(chance)} that refitting alone can give. "
        f"They differ most at {place}, where {first} is {way}."
    )


def of_verdict(verdict: str) -> str:
    return _VERDICTS.get(verdict, f"Cannot be checked: {verdict}")


def of_evidence(row: Any, words: Words) -> str:
    """The verdict on one feature, with the corrected change and its interval."""
    if pd.isna(row["estimate"]):
        return f"{of_verdict(row['verdict'])}."
    width = row["upper"] - row["lower"]
    size, ends = (
        words.change(row["estimate"], width),
        words.range_of(row["lower"], row["upper"], width),
    )
    return (
        f"{of_verdict(row['verdict'])}. From {words.between(row)}, the data give {size} ({ends})."
    )


def of_explained(share: float, ratio: bool, who: str) -> str:
    how = "multiplied together" if ratio else "taken one at a time"
    varies = f"how the predictions of {who} vary"
    return f"The features' curves, {how}, account for {percent(share)} of {varies}."


def of_pair(rows: pd.DataFrame, words: Words) -> str:
    """One feature's change at two values of another."""
    other = rows.iloc[0]["feature2"]
    wheres = [f"{words.names.of(other)} is {words.value(other, at)}" for at in rows["where"]]
    return _of_cases(rows, wheres, ", and ", words)


def of_parts(rows: pd.DataFrame, words: Words) -> str:
    """A feature's change in each subgroup, or in each group that the user asked for."""
    wheres = [
        f"{words.rule(row['rule'])} ({percent(row['share'])} of the data)"
        if "rule" in row
        else f"{words.names.of(row['by'])} is {words.value(row['by'], row['group'])}"
        for _, row in rows.iterrows()
    ]
    return _of_cases(rows, wheres, "; ", words)


def _of_cases(rows: pd.DataFrame, wheres: list[str], between: str, words: Words) -> str:
    head, sizes = rows.iloc[0], rows["estimate"]
    span = min(sizes.abs().max(), 5 * np.ptp(sizes) or np.inf)
    each = [
        f"{words.change(size, span)} where {at}" for size, at in zip(sizes, wheres, strict=True)
    ]
    return (
        f"As {words.names.of(head['feature'])} goes from {words.between(head)}, the "
        f"{'factor' if words.ratio else 'change'} is {between.join(each)}."
    )


def of_size(row: Any, words: Words) -> str:
    """The model's change between a feature's two values."""
    name, quantity = words.names.of(row["feature"]), words.quantity()
    first, second = row["mean_from"], row["mean_to"]
    head = f"As {name} goes from {words.between(row)}, the predicted {quantity}"
    if abs(second - first) <= 1e-9 * abs(first):
        return f"{head} stays at {words.amount(first, abs(first) / 10)}."
    low, high = (words.amount(value, abs(second - first)) for value in (first, second))
    way = "rises" if second > first else "falls"
    return f"{head} {way} from {low} to {high} on average ({words.change(row['estimate'])})."


def of_rows(row: Any, words: Words) -> str:
    """How single rows differ in that change."""
    if row["all_alike"]:
        return "That is the same for every row."
    span = max(abs(row["low"]), abs(row["high"]))
    text = f"For the middle 80% of rows that is {words.range_of(row['low'], row['high'], span)}."
    if row["other_way"] == 0:
        return text
    hidden = ", so the average hides opposite effects" * bool(row["other_way"] >= 0.2)
    return f"{text} {capital(percent(row['other_way']))} go the other way{hidden}."


def of_fit(rows: pd.DataFrame, feature: str, key: str, words: Words) -> str:
    """The bin whose observed mean is farthest from its modelled one."""
    gaps = (rows["observed"] - rows["modelled"]).abs()
    if gaps.max() <= 1e-9 * rows["observed"].abs().max():
        return "The predictions match what was observed throughout."
    row = rows.iloc[int(gaps.argmax())]
    place = show_number(row[key]) if rows[key].dtype.kind == "f" else str(row[key])
    seen, modelled = (words.amount(row[name], gaps.max()) for name in ("observed", "modelled"))
    place = words.value(feature, place)
    return f"They are farthest apart at {place}, with {seen} observed and {modelled} predicted."


def of_support(axis: Axis, support: Floats) -> str:
    """Where few rows are like those that the curve imagines. Empty if that is nowhere."""
    order = np.arange(len(axis)) if axis.column.discrete else np.argsort(axis.values)
    points, poor, show = axis.values[order], support[order] < POOR, axis.column.show
    if not poor.any():
        return ""
    runs = [list(run) for is_poor, run in groupby(range(len(poor)), poor.__getitem__) if is_poor]
    places = [
        f"from {show(points[run[0]])} to {show(points[run[-1]])}"
        if run[1:]
        else f"at {show(points[run[0]])}"
        for run in ([[k] for k in np.flatnonzero(poor)] if axis.column.discrete else runs)
    ]
    if len(places) > 4:
        places[3:] = [f"in {len(places) - 3} more places"]
    where = "throughout" if poor.all() else listed(places)
    return f"Few rows could have such a value {where}, so there the model is guessing."
