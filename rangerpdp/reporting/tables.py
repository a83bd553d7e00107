"""The numbers of a report, as named tables: its downloads, and the sheets of its workbook."""

from __future__ import annotations

import pandas as pd

from rangerpdp.data.columns import show_number
from rangerpdp.estimates import wording
from rangerpdp.estimates.means import Means
from rangerpdp.estimates.table import free_name
from rangerpdp.models.capabilities import HasHistory, History
from rangerpdp.reporting.findings import Findings, together
from rangerpdp.reporting.subjects import Subject
from rangerpdp.results.effect import Effect


def tables_of(findings: Findings) -> dict[str, pd.DataFrame]:
    """Every table. None has a row of the data, so there are no ICE curves."""
    tables = {"summary": findings.sizes}
    if findings.changes:
        table = pd.DataFrame(map(vars, findings.changes)).dropna(axis="columns", how="all")
        names = {"other": "against", "label": "output", "size": "rms_gap", "gap": "largest_gap"}
        tables["changes"] = table.rename(columns=names)
    tables |= {"effects": findings.effects.data, "importance": findings.ranking.data}
    for name, finding in findings.features.items():
        tables[f"curve_{name}"] = together(finding.curves).data
        if finding.fit:
            tables[f"observed_{name}"] = _beside(finding.fit)
        if finding.subgroups:
            tables[f"subgroups_{name}"] = finding.subgroups.data
    if findings.strengths:
        tables["interactions"] = findings.strengths.data
    return tables | {pair_name(surface): surface.data for surface, _ in findings.surfaces}


def pair_name(surface: Effect) -> str:
    return "pair_" + " and ".join(surface.features)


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
