"""Estimates in words: titles, axis labels and captions. Nothing reads these back."""

from __future__ import annotations

from dataclasses import replace

from rangerpdp.estimates.bands import Interval, Refits, Spread
from rangerpdp.estimates.comparison import AnyMeans, ComparedMeans
from rangerpdp.estimates.curves import RowCurves
from rangerpdp.estimates.means import ON_MEAN, Centring, Means
from rangerpdp.estimates.provenance import Provenance, RowsUsed
from rangerpdp.estimates.scores import ComparedScores, Scores
from rangerpdp.estimates.table import Feature
from rangerpdp.models.outputs import Output

#: Each method's name, and how the rows go into it.
_METHODS = {
    "dependence": ("Partial dependence", "mean over"),
    "traversal": ("Traversal estimate (plot.gbm)", "traversal estimate, as in plot.gbm, from"),
    "ale": ("Accumulated local effects", "local effects accumulated over"),
    "binned": ("Mean prediction by bin", "predictions at the rows' own values, by bin, for"),
    "tables": ("Table", "tables fitted to the model's predictions for"),
    "profile": (
        "Profile",
        "one case, with a dot at its own value. Dotted, or ×: the mean over",
    ),
    "corrected": ("Corrected curve", "association adjusted for the model's other features, over"),
}
_SCALINGS = {
    "raw": "",
    "sum": " (sum = 100)",
    "max": " (largest = 100)",
    "sqrt": " (square root, largest = 100)",
}
_LOSSES = {
    "squared error": "rise in mean squared error",
    "squared error of the rate": "rise in mean squared error of the rate",
    "Brier score": "rise in Brier score",
    "absolute": "rise in mean absolute error",
    "deviance": "rise in mean deviance",
    "auc": "fall in AUC",
    "error_rate": "rise in error rate",
}


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def rows(provenance: Provenance) -> str:
    """The rows that were used: "all 506 rows", "a sample of 100 of 506 rows (seed 0)"."""
    return " and ".join(dict.fromkeys(map(_rows, provenance.rows)))


def _rows(used: RowsUsed) -> str:
    text = {
        "all": f"all {used.total:,} rows" if used.total > 1 else "1 row",
        "sample": f"a sample of {used.count:,} of {used.total:,} rows (seed {used.seed})",
        "kept": f"{used.count:,} of {used.total:,} rows",
        "out of bag": f"the {used.count:,} of {used.total:,} rows that are ever out of bag",
        "nodes": "the trees' node weights",
        "stored": "as recorded in the fit",
    }[used.choice]
    if isinstance(used.weights, str):
        return f"{text}, weighted by {used.weights}"
    return f"{text}, weighted" if used.weights else text


def facts(provenance: Provenance) -> str:
    """How a result was computed, in one line."""
    output, seed = provenance.output, provenance.seed
    said = [rows(provenance), f"scale {output.scale}", f"engine {provenance.engine}"]
    said += [f"{output.n_trees:,} trees"] if output.n_trees else []
    unsaid = seed is not None and all(used.seed != seed for used in provenance.rows)
    return ", ".join([*said, f"seed {seed}"] if unsaid else said)


def centring(centred: Centring | None, slopes: bool = False) -> str:
    """What has been done to the level of a curve."""
    if centred is None:
        return "slopes" if slopes else "not centred"
    if centred.ratio:
        return f"relative to {centred.shown}"
    said = {"mean": "centred", "main effects": "main effects removed"}
    return said.get(centred.on, f"centred at {centred.shown}")


def _change(output: Output, feature: Feature, slopes: bool) -> str:
    if not slopes:
        return f"change in {output.quantity()}"
    units = {"date": " per day", "datetime": " per second"}
    return f"slope of {output.quantity()}{units.get(feature.axis.column.kind, '')}"


def curves_label(curves: RowCurves) -> str:
    """What one row's curve shows."""
    output = curves.provenance.output
    if curves.centring and curves.centring.ratio:
        return f"{_capital(output.quantity())}, ratio to the reference"
    if curves.slopes or curves.centring:
        return _capital(_change(output, curves.feature, curves.slopes))
    return _capital(output.quantity())


def means_title(means: AnyMeans) -> str:
    """The method, the features and the quantity."""
    method = "Comparison" if isinstance(means, ComparedMeans) else _METHODS[means.method][0]
    return f"{method} on {', '.join(f.name for f in means.features)}: {means_label(means)}"


def means_label(means: AnyMeans) -> str:
    """What the estimates are, for an axis."""
    output = means.provenance.output
    if isinstance(means, ComparedMeans):
        if len({part.method for part in means.parts.values()}) == 1:
            return means_label(means.leader)
        centred = means.leader.centring
        if centred and centred.ratio:
            return means_label(means.leader)
        return f"Centred effect on {output.quantity()}" if centred else output.mean_quantity()
    if means.method == "ale":
        return f"{'Interaction ' * (len(means.features) > 1)}ALE on {output.quantity()}"
    if means.method == "profile":
        return _capital(output.quantity())
    if means.method == "corrected":
        return _adjusted(output, means.centring)
    if means.centring and means.centring.ratio:
        return f"{output.mean_quantity()}, ratio to the reference"
    if means.slopes or means.centring not in (None, ON_MEAN):
        return f"Mean {_change(output, means.features[0], means.slopes)}"
    label = output.mean_quantity()
    if means.method == "traversal":
        label = f"{_capital(output.quantity())} (traversal estimate)"
    if means.centring is None:
        return label
    # "Centred log probability, centred" would say too little.
    clr = output.target.link.scales.get("clr")
    return f"{label}, {'less its mean' if clr and clr.unit == output.rule.unit else 'centred'}"


def _adjusted(output: Output, centred: Centring | None) -> str:
    """A corrected curve is of the response itself, and not of predictions."""
    quantity = f"mean {output.target.name}"
    if output.kind == "class":
        quantity = f"P({output.target.name} = {'class' if output.labels[1:] else output.labels[0]})"
    elif output.exposure:
        quantity = f"{output.target.name} per unit of {output.exposure}"
    elif output.target.omits_offset:
        quantity += ", excluding offset"
    how = "" if centred is None else "ratio of " if centred.ratio else "difference in "
    return f"Adjusted {how}{quantity}"


def basis(means: AnyMeans) -> list[str]:
    """How the rows went in: one sentence, or one for each compared result if they differ."""
    ways = {
        name: (part.method, part.provenance.rows, _trimmed_alone(part, means))
        for name, part in means.parts.items()
    }
    said = {}
    for name, (method, _, trimmed) in ways.items():
        said[name] = f"{_METHODS[method][1]} {rows(means.parts[name].provenance)}"
        said[name] += ", from the 1st to the 99th percentile." if trimmed else "."
    if len(set(ways.values())) == 1:
        return [_capital(next(iter(said.values())))]
    return [f"{name}: {text}" for name, text in said.items()]


def _trimmed_alone(part: Means, whole: AnyMeans) -> bool:
    return part.features[0].axis.trimmed and not whole.features[0].axis.trimmed


def remarks(*every: AnyMeans) -> list[str]:
    """The notes made on the way, and the references, for the results of one call."""
    centrings = [next(iter(means.parts.values())).centring for means in every]
    anchors = [centred for centred in centrings if centred and centred.on == "value"]
    said = list(dict.fromkeys(note for means in every for note in means.provenance.notes))
    if anchors:
        together = replace(anchors[0], shown=", ".join(anchor.shown for anchor in anchors))
        said.append(f"{_capital(centring(together))}.")
    return said


def bands(means: AnyMeans) -> list[str]:
    """What each band shows."""
    said = {name: _band(part.band) for name, part in means.parts.items() if part.band}
    apart = len(set(said.values())) > 1
    return [f"Band{f' of {name}' * apart}: {text}" for name, text in said.items()]


def _band(band: Refits | Spread | Interval) -> str:
    central = f"the central {band.level:.0%} of"
    if isinstance(band, Spread):
        return f"{central} rows (spread, not uncertainty)."
    where = "for the whole curve at once" if band.simultaneous else "at each point"
    if isinstance(band, Interval):
        clustered = f", allowing for clusters of {band.cluster}" if band.cluster else ""
        return f"{100 * band.level:.4g}% confidence {where}{clustered}."
    small = f" of {band.few_trees} trees" if band.few_trees else ""
    drawn = f"clusters of {band.cluster}" if band.cluster else "rows"
    refits = f"{len(band.curves):,} refits{small} on resampled {drawn}."
    text = f"{band.level:.0%} {where}, from {refits}"
    if band.of_quantiles:
        text = f"{central} {refits}"
    if band.n_repaired:
        text += f" {band.n_repaired:,} resamples lost a level or class"
        text += " and got a row of it back."
    return text


def scores_label(scores: Scores | ComparedScores) -> str:
    """What a ranking's estimates are, for an axis."""
    measure, *others = (part.measure for part in scores.parts.values())
    kinds = {(m.name, m.recorded is None, m.loss) for m in (measure, *others)}
    if len(kinds) > 1:
        name = "Importance"
    elif measure.recorded:
        name = measure.recorded[0]
    elif measure.loss:
        name = f"Permutation importance: {_LOSSES[measure.loss]}"
    elif measure.name == "spread":
        name = "Standard deviation of partial dependence"
    else:
        name = "Interaction strength H²"
    return name + _SCALINGS[measure.scaling]


def scores_caption(scores: Scores | ComparedScores) -> str:
    """How a ranking was measured."""
    if isinstance(scores, ComparedScores):
        return " ".join(f"{name}: {scores_caption(part)}" for name, part in scores.parts.items())
    measure, output, used = scores.measure, scores.provenance.output, rows(scores.provenance)
    if measure.recorded:
        text = measure.recorded[1]
    elif measure.loss:
        text = f"Mean of {measure.repeats} shuffles of each feature in {used}."
        text += " These are the model's own training rows." * measure.own_rows
    elif measure.name == "spread":
        text = f"Spread of each curve of {output.quantity()}, over {used}."
    else:
        text = f"Share of variance left to interaction: {output.quantity()}, {used}."
    return text + f" Mean over the {output.keyword}." * scores.averaged
