"""Several results as one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rangerpdp.data.columns import label_of
from rangerpdp.errors import ArgumentError, InputError
from rangerpdp.estimates.table import RESERVED, Feature, grid_column
from rangerpdp.results.base import Provenance, Result
from rangerpdp.results.effect import CENTERED, Effect
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.ranking import Ranking

R = TypeVar("R", Effect, MainEffects, Ranking)


def compare(results: Mapping[str, R]) -> R:
    """Put results side by side, in one table with a `model` column and one plot.

    They may come from different models, reference populations or methods, but must show the
    same features and the same quantity on the same scale. ALE is centred by definition, so
    partial dependence is centred to go beside it.

    Parameters
    ----------
    results : dict
        From a name for the legend to a result. All are curves or surfaces, all `main_effects`,
        or all rankings. For ICE curves, pass their `.mean()`.

    Examples
    --------
    >>> import rangerpdp as rp
    >>> forest = rp.fit_ranger("mpg", rp.r_data("mtcars"), seed=1)
    >>> both = rp.compare({"PD": rp.partial_dependence(forest, "wt"), "ALE": rp.ale(forest, "wt")})
    >>> list(both.data.columns)
    ['wt', 'model', 'estimate']
    """
    if not isinstance(results, Mapping) or not results:
        raise ArgumentError('compare needs a dict of results, such as {"forest": a, "boost": b}.')
    named: dict[str, Any] = {str(name): result for name, result in results.items()}
    kinds = {type(result) for result in named.values()}
    merge: dict[type, Callable[[Any], Any]] = {
        Effect: _effects,
        MainEffects: _main_effects,
        Ranking: _rankings,
    }
    if len(kinds) > 1 or not kinds <= merge.keys():
        raise ArgumentError(
            "compare needs results of one kind: curves, main effects or rankings. "
            "For ICE curves, pass their .mean()."
        )
    merged: R = merge[kinds.pop()](named)
    return merged


def _require_same(what: str, fix: str, values: Mapping[str, Any]) -> None:
    if len({str(value) for value in values.values()}) > 1:
        found = "; ".join(f"{name}: {value}" for name, value in values.items())
        raise InputError(f"These results differ in {what} ({found}). {fix}")


def _effects(results: dict[str, Effect]) -> Effect:
    def same(what: str, fix: str, fact: Callable[[Effect], Any]) -> None:
        _require_same(what, fix, {name: fact(result) for name, result in results.items()})

    same("their features", "Compare one feature at a time.", lambda r: r.features)
    same("scale", "Compute them with the same scale=.", lambda r: r.provenance.output.unit)
    same(
        "class, time or quantile",
        "Pass the same classes=, times= or quantiles=.",
        lambda r: sorted(map(label_of, r.provenance.output.labels)),
    )
    same("their groups", "Pass the same by=.", lambda r: r.groups and r.groups.name)
    same("their features' types", "Refit one of them.", lambda r: [f.discrete for f in r.plotted])
    targets = {name: r.provenance.output.target for name, r in results.items()}
    known = {name: target.name for name, target in targets.items() if target.named}
    _require_same("their target", "Compare models of one target.", known)
    if any(result.shift == CENTERED for result in results.values()):
        results = {name: r if r.shift else r.centered() for name, r in results.items()}
    same("centring", "Centre all of them alike.", lambda r: r.shift or "not centred")

    every = list(results.values())
    first = next((results[name] for name in known), every[0])
    plotted = tuple(_merged([r.plotted[k] for r in every]) for k in range(len(first.plotted)))
    label = first.label
    if len({result.label for result in every}) > 1:
        quantity = first.provenance.output.quantity()
        label = (
            f"Centred effect on {quantity}"
            if first.shift
            else first.provenance.output.mean_quantity()
        )
    sentences = {name: f"{r.basis} {r.provenance.rows}" for name, r in results.items()}
    for name, result in results.items():
        if result.plotted[0].axis.trimmed and not plotted[0].axis.trimmed:
            sentences[name] += ", from the 1st to the 99th percentile"
    basis = [f"{name}: {text[0].lower()}{text[1:]}." for name, text in sentences.items()]
    shared = len(set(sentences.values())) == 1
    provenance = _provenance(results, first)
    observed = {name: r.observed for name, r in results.items() if r.observed is not None}
    return Effect(
        _stack({name: _aligned(r.data, r, first, plotted) for name, r in results.items()}),
        replace(provenance, notes=(*([] if shared else basis), *provenance.notes)),
        plotted,
        "Comparison",
        label,
        basis=first.basis if shared else "",
        shift=first.shift,
        groups=first.groups and replace(first.groups, codes=np.full(len(plotted[0].values), -1)),
        observed=_stack({n: _aligned(t, results[n], first, plotted) for n, t in observed.items()})
        if observed
        else None,
        to_extremes=any(result.to_extremes for result in every),
        band=" ".join(dict.fromkeys(result.band for result in every if result.band)),
    )


def _merged(features: list[Feature]) -> Feature:
    """One axis for all the grids. Rows that several results share count once in the ticks."""
    first, column = features[0], features[0].axis.column
    if column.kind == "factor":
        levels = dict.fromkeys(level for f in features for level in f.axis.column.levels)
        alike = len({f.axis.column.level_type for f in features}) == 1
        column = replace(
            column, levels=tuple(levels), level_type=column.level_type if alike else "str"
        )
    column = replace(column, no_missing=None)

    def recoded(feature: Feature, values: Any) -> Any:
        return column.encode(pd.Series(feature.axis.column.decode(values)))

    samples: list[Any] = []
    for values in (recoded(feature, feature.values) for feature in features):
        if not any(np.array_equal(values, other, equal_nan=True) for other in samples):
            samples.append(values)
    axis = replace(
        first.axis,
        column=column,
        values=pd.unique(np.concatenate([recoded(f, f.axis.values) for f in features])),
        trimmed=all(feature.axis.trimmed for feature in features),
        step=first.axis.step if len({feature.axis.step for feature in features}) == 1 else None,
    )
    return Feature(first.key, axis, np.concatenate(samples))


def _aligned(
    table: pd.DataFrame, result: Effect, first: Effect, plotted: tuple[Feature, ...]
) -> pd.DataFrame:
    """A result's table with the merged levels, and its classes spelled as the first's."""
    table = table.copy()
    for feature in plotted:
        if feature.axis.column.kind == "factor":
            codes = feature.axis.column.encode(table[feature.key])
            table[feature.key] = grid_column(feature.axis, codes)
    if first.provenance.output.kind == "class":
        spelled = {label_of(label): label for label in first.provenance.output.labels}
        labels = [spelled[label_of(label)] for label in table["output"]]
        table["output"] = pd.Categorical(labels, list(spelled.values()))
    return table


def _stack(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if any("model" in table for table in tables.values()):
        raise InputError("One of these is a comparison already. Pass all results in one call.")
    stacked = pd.concat([t.assign(model=name) for name, t in tables.items()], ignore_index=True)
    stacked["model"] = pd.Categorical(stacked["model"], list(tables))
    if "group" in stacked and stacked["group"].dtype != "category":
        stacked["group"] = pd.Categorical(stacked["group"], stacked["group"].unique())
    own = [name for name in stacked.columns if name not in RESERVED]
    return stacked[[*own, *(name for name in RESERVED if name in stacked)]]


def _provenance(results: Mapping[str, Result], first: Result) -> Provenance:
    provenances = [result.provenance for result in results.values()]
    trees = {provenance.output.n_trees for provenance in provenances}
    seeds = {provenance.seed for provenance in provenances}
    return Provenance(
        replace(first.provenance.output, n_trees=trees.pop() if len(trees) == 1 else None),
        " and ".join(dict.fromkeys(provenance.engine for provenance in provenances)),
        max(provenance.n_rows for provenance in provenances),
        seeds.pop() if len(seeds) == 1 else None,
        " and ".join(dict.fromkeys(provenance.rows for provenance in provenances)),
        tuple(dict.fromkeys(note for provenance in provenances for note in provenance.notes)),
    )


def _main_effects(results: dict[str, MainEffects]) -> MainEffects:
    _require_same(
        "their features",
        "Name the same ones with features=.",
        {n: sorted(r) for n, r in results.items()},
    )
    features = next(iter(results.values()))
    return MainEffects({f: _effects({n: r[f] for n, r in results.items()}) for f in features})


def _rankings(results: dict[str, Ranking]) -> Ranking:
    first = next(iter(results.values()))
    units = {
        n: f"scaling='raw', {r.label}" if r.scaling == "raw" else f"scaling={r.scaling!r}"
        for n, r in results.items()
    }
    _require_same("scale", "Use one measure, or scaling='max' for all.", units)
    _require_same(
        "their columns", "Ask for the same classes.", {n: list(r.data) for n, r in results.items()}
    )
    one_measure = len({result.label for result in results.values()}) == 1
    return replace(
        first,
        data=_stack({name: result.data for name, result in results.items()}),
        provenance=_provenance(results, first),
        measure=" and ".join(dict.fromkeys(result.measure for result in results.values())),
        label=first.label if one_measure else f"Importance ({first.label.rpartition('(')[2]}",
        caption=" ".join(f"{name}: {result.caption}" for name, result in results.items()),
    )
