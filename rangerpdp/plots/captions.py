"""The caption of a figure of means: how they were computed, and what each mark shows."""

from __future__ import annotations

from collections.abc import Sequence

from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import AnyMeans
from rangerpdp.plots.dimensions import Dimension
from rangerpdp.plots.marks import Curve


def means_caption(
    means: AnyMeans, curves: Sequence[Curve] = (), beside: Sequence[AnyMeans] = ()
) -> str:
    """For a figure of `curves`, or with none for a surface. Other panels show those `beside`."""
    sentences = wording.basis(means)
    if means.by is not None:
        sentences.append("Each group's mean is over its own rows.")
    sentences += wording.remarks(means, *beside)
    shown = [curve.feature for curve in curves]
    if any(feature.axis.trimmed for feature in (*means.features, *shown)):
        sentences.append("Grid: 1st to 99th percentile.")
    binned, weight = any(not feature.discrete for feature in shown), _weight(means, shown)
    if beside_them := [curve.observed for curve in curves if curve.observed is not None]:
        crosses = any(table["estimate"].notna().any() for table in beside_them)
        sentences.append(f"×: observed response{' by bin' * binned}." * crosses)
        if any("modelled" in table for table in beside_them):
            sentences.append("Triangles: the model's mean prediction for the same rows.")
        sentences.append(f"Bars: {weight or 'rows'}.")
        sentences.append("A bar with a gap is cut short." * any(c.has_cut_bar for c in curves))
    elif any(curve.has_ticks for curve in curves):
        sentences.append("Ticks: weighted deciles." if weight else "Ticks: deciles.")
    if any("support" in curve.table for curve in curves):
        alone = any("is_own" in curve.table for curve in curves)
        faded = "Faded: implausible for this case."
        sentences.append(
            faded if alone else "Support: share of rows for which the value is plausible."
        )
    if shapes := {feature.discrete or len(feature.axis) == 1 for feature in shown}:
        marks = " and ".join(["dotted"] * (False in shapes) + ["×"] * (True in shapes))
        own = f"{marks.capitalize()}: the model's own curve."
        sentences.append(own * any("uncorrected" in curve.table for curve in curves))
    if any("lower" in curve.table for curve in curves):
        sentences += wording.bands(means)
    sentences += [note for curve in curves for note in curve.notes]
    return " ".join(dict.fromkeys(filter(None, sentences)))


def _weight(means: AnyMeans, shown: Sequence[Dimension]) -> str | None:
    """What the rows are weighted by, where bars and ticks follow weights."""
    weighted = any(feature.weights is not None and not feature.counted for feature in shown)
    named = {used.weights for used in means.provenance.rows}
    name = named.pop() if len(named) == 1 else None
    return (name if isinstance(name, str) else "weight") if weighted else None
