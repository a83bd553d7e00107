"""The numbers of a report, as named tables: its downloads, and the sheets of its workbook."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import free_name
from rangerpdp.models.capabilities import HasHistory, History
from rangerpdp.reporting.accuracy import contests
from rangerpdp.reporting.evidence import level_for, verdict_of
from rangerpdp.reporting.findings import Findings, InModel, OnFeature, together
from rangerpdp.reporting.sizes import span_words
from rangerpdp.reporting.story import Pair
from rangerpdp.reporting.subjects import Subject
from rangerpdp.results.effect import Effect

Rows = Iterator[dict[str, Any]]


def tables_of(findings: Findings) -> dict[str, pd.DataFrame]:
    """Every table. None has a row of the data, so there are no ICE curves."""
    sizes = [row for found in findings.features.values() for row in found.sizes]
    judged = {name: each.judged for name, each in findings.evidence.items() if each.judged}
    tables = {"summary": pd.DataFrame(sizes)}
    for name, lines in _OF_EACH_MODEL.items():
        rows = [
            {"model": model, **row} for model in findings.subjects for row in lines(findings, model)
        ]
        tables[name] = pd.DataFrame(rows).drop(
            columns="model" if rows and not findings.changes else []
        )
    if findings.changes:
        table = pd.DataFrame(map(vars, findings.changes))
        names = {"other": "against", "label": "output", "size": "rms_gap", "gap": "largest_gap"}
        table = table.drop(columns="label") if table["label"].isna().all() else table
        tables["changes"] = table.rename(columns=names)
        tables["contests"] = contests(judged) if len(judged) > 1 else pd.DataFrame()
    tables |= {"effects": findings.effects.data, "importance": findings.ranking.data}
    for name, found in findings.features.items():
        tables[f"curve_{name}"] = together(found.curves).data
        if found.fit:
            tables[f"observed_{name}"] = _beside(found.fit)
        for model, detail in found.details.items():
            if detail.subgroups:
                tables[sheet(findings, model, f"subgroups_{name}")] = detail.subgroups.data
            if corrected := findings.evidence[model].curves.get(name):
                tables[sheet(findings, model, f"corrected_{name}")] = corrected.table
    for model, story in findings.stories.items():
        if story.strengths:
            tables[sheet(findings, model, "interactions")] = story.strengths.data
        for pair in story.pairs:
            tables[sheet(findings, model, pair_name(pair))] = pair.surface.table
    return {name: table for name, table in tables.items() if len(table)}


def sheet(findings: Findings, model: str, name: str) -> str:
    """The name of one model's own table. The first model's go by the plain name."""
    return name if model == next(iter(findings.subjects)) else f"{name} in {model}"


def pair_name(pair: Pair) -> str:
    return "pair_" + " and ".join(feature.name for feature in pair.surface.features)


def _details(findings: Findings, model: str) -> Iterator[tuple[dict[str, Any], OnFeature, InModel]]:
    """For each of a model's features: the columns that name its change, and what was found."""
    for name, found in findings.features.items():
        if detail := found.details.get(model):
            yield {"feature": name, **span_words(detail.curve, detail.span)}, found, detail


def _accuracy(findings: Findings, model: str) -> Rows:
    judged = findings.evidence[model].judged
    yield from [judged.scores()] if judged else []


def _fifths(findings: Findings, model: str) -> Rows:
    judged = findings.evidence[model].judged
    yield from judged.fifths() if judged else []


def _evidence(findings: Findings, model: str) -> Rows:
    evidence, count = findings.evidence[model], len(findings.subjects[model].model.features)
    for head, _, detail in _details(findings, model):
        name, span = head["feature"], detail.span
        if name in evidence.curves:
            place = detail.curve.features[0].axis.values[span.stop]
            found = verdict_of(evidence.curves[name], place, span.label, count, findings.ratio)
            yield head | found | {"level": level_for(count)}
        elif name in evidence.refused:
            yield head | {"verdict": evidence.refused[name]}


def _explained(findings: Findings, model: str) -> Rows:
    if (share := findings.stories[model].explained) is not None:
        yield {"explained": share}


def _pairs(findings: Findings, model: str) -> Rows:
    for pair in findings.stories[model].pairs:
        first, second = pair.surface.features
        head = {"feature": first.name, "feature2": second.name, "share": pair.share}
        label = pair.surface.provenance.output.labels[0]
        head |= {"output": label} if findings.first.request.output.labels[1:] else {}
        places = second.axis.column.show_apart(second.axis.values[list(pair.where)])
        changes = pair.span.change(pair.curves[list(pair.where)], ratio=findings.ratio)
        for place, change in zip(places, changes, strict=True):
            yield head | span_words(pair.surface, pair.span) | {"where": place, "estimate": change}


def _subgroups(findings: Findings, model: str) -> Rows:
    for head, _, detail in _details(findings, model):
        if groups := detail.subgroups:
            changes = detail.span.change(groups.estimates.estimate, ratio=findings.ratio)
            for (_, rule, share), change in zip(groups.rules.to_numpy(), changes, strict=True):
                yield head | {"rule": rule, "share": share, "estimate": change}


def _groups(findings: Findings, model: str) -> Rows:
    for head, found, detail in _details(findings, model):
        if found.grouped and (means := found.grouped[model]).groups:
            changes = detail.span.change(means.estimate, ratio=findings.ratio)
            for group, change in zip(means.groups.labels.categories, changes, strict=True):
                yield head | {"by": means.by, "group": str(group), "estimate": change}


def _rows(findings: Findings, model: str) -> Rows:
    """The middle 80% of single rows' changes, and the share that go the other way."""
    for head, _, detail in _details(findings, model):
        ice, none = detail.ice, float(findings.ratio)
        changes = detail.span.change(ice.values, ratio=findings.ratio)
        weights = np.ones(len(changes)) if ice.weights is None else ice.weights
        low, high = np.quantile(changes, [0.1, 0.9], weights=weights, method="inverted_cdf")
        way = (
            np.sign(detail.span.change(detail.curve.estimate[0], ratio=findings.ratio) - none) or 1
        )
        rounding = 1e-9 * (1 if findings.ratio else np.abs(ice.values).max())
        against = np.average((changes - none) * way < -rounding, weights=weights)
        alike = bool(np.ptp(changes) <= rounding)
        yield head | {"low": low, "high": high, "other_way": against, "all_alike": alike}


def _mean_predictions(findings: Findings, model: str) -> Rows:
    subject = findings.subjects[model]
    labels = subject.request.output.labels
    for label, mean in zip(labels, subject.mean_prediction, strict=True):
        yield ({"output": label} if labels[1:] else {}) | {"mean": mean}


_OF_EACH_MODEL = {
    "mean_predictions": _mean_predictions,
    "accuracy": _accuracy,
    "fifths": _fifths,
    "evidence": _evidence,
    "explained": _explained,
    "pairs": _pairs,
    "subgroups": _subgroups,
    "groups": _groups,
    "single_rows": _rows,
}


def _beside(fit: Effect) -> pd.DataFrame:
    """Each bin's observed and modelled mean, in one row."""
    assert fit.observed is not None
    keys = [fit.estimates.features[0].key, *(k for k in ("output", "model") if k in fit.observed)]
    observed = fit.observed.rename(columns={"estimate": free_name("observed", keys)})
    modelled = fit.data[[*keys, "estimate"]]
    return observed.merge(modelled.rename(columns={"estimate": free_name("modelled", keys)}))


def history_of(subject: Subject) -> History:
    return subject.model.history() if isinstance(subject.model, HasHistory) else History()


def facts_of(findings: Findings) -> pd.DataFrame:
    """What is known of each model: facts by models."""
    curves = next(iter(findings.features.values())).curves
    facts = {name: _facts(subject, curves[name]) for name, subject in findings.subjects.items()}
    names = dict.fromkeys(fact for own in facts.values() for fact in own)
    return pd.DataFrame(facts).reindex(list(names)).fillna("")


def _facts(subject: Subject, curve: Means) -> dict[str, str]:
    model, output, history = subject.model, subject.request.output, history_of(subject)
    facts = {"Model": model.description, "Target": model.target.name}
    facts["Features"] = f"{len(model.features):,}"
    if output.n_trees:
        facts["Trees"] = f"{output.n_trees:,}"
        facts["Trees"] += f" of {model.target.max_trees:,}" * (
            output.n_trees != model.target.max_trees
        )
    facts |= {"Fitted with": history.settings} if history.settings else {}
    measures = {name: show_number(value) for name, value in history.accuracy.items()}
    facts |= measures or {"Out-of-bag or held-out error": "not recorded by the model"}
    facts["Reference rows"] = wording.rows(curve.provenance)
    facts["Scale"] = f"{output.scale}: {output.mean_quantity()}"
    if output.keyword:
        labels = (label if output.kind == "class" else f"{label:g}" for label in output.labels)
        facts[f"{output.keyword.capitalize()} shown"] = ", ".join(map(str, labels))
    if len(output.labels) <= 10:
        facts["Mean prediction"] = ", ".join(show_number(m, 4) for m in subject.mean_prediction)
    return facts
