"""Several results as one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from rangerpdp.data.columns import label_of
from rangerpdp.errors import ArgumentError, InputError, Option, Phrase
from rangerpdp.estimates import wording
from rangerpdp.estimates.comparison import ComparedMeans
from rangerpdp.estimates.means import ON_MEAN, Means
from rangerpdp.estimates.scores import ComparedScores, Scores
from rangerpdp.results.effect import Effect
from rangerpdp.results.main_effects import MainEffects
from rangerpdp.results.ranking import Ranking

T = TypeVar("T")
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
        raise ArgumentError(
            Phrase(
                'compare needs a dict of results, such as {"forest": a, "boost": b}.',
                "rp_compare needs results with names, as in rp_compare(forest = a, boost = b).",
            )
        )
    named: dict[str, Any] = {str(name): result for name, result in results.items()}
    kinds = {type(result) for result in named.values()}
    merge: dict[type, Callable[[Any], Any]] = {
        Effect: _effects,
        MainEffects: _main_effects,
        Ranking: _rankings,
    }
    if len(kinds) > 1 or not kinds <= merge.keys():
        raise ArgumentError(
            Phrase("compare", "rp_compare"),
            " needs results of one kind: curves, main effects or rankings. "
            "For ICE curves, pass their ",
            Phrase(".mean().", "mean()."),
        )
    merged: R = merge[kinds.pop()](named)
    return merged


def _require_same(
    parts: Mapping[str, T],
    what: str,
    fact: Callable[[T], Any],
    *fix: str | Option,
    said: Callable[[T], str] | None = None,
) -> None:
    """Refuse parts that differ in a fact. The message shows it as `said`, if that is given."""
    facts = [fact(part) for part in parts.values()]
    if any(other != facts[0] for other in facts[1:]):
        each = "; ".join(f"{name}: {(said or fact)(part)}" for name, part in parts.items())
        raise InputError(f"These results differ in {what} ({each}). ", *fix)


def _single(results: Mapping[str, Effect | Ranking], kind: type[T]) -> dict[str, T]:
    parts: dict[str, T] = {
        name: r.estimates for name, r in results.items() if isinstance(r.estimates, kind)
    }
    if len(parts) < len(results):
        raise InputError("One of these is a comparison already. Pass all results in one call.")
    return parts


def _effects(results: dict[str, Effect]) -> Effect:
    parts = _single(results, Means)
    features = {name: part.features for name, part in parts.items()}
    outputs = {name: part.provenance.output for name, part in parts.items()}
    # A column of rates has another name than the counts behind it.
    named = {n: o for n, o in outputs.items() if o.target.named and o.target.holds_rates is False}
    targets = {name: o.restored or o.target.name for name, o in named.items()}
    _require_same(
        features,
        "their features",
        lambda fs: [f.name for f in fs],
        "Compare one feature at a time.",
    )
    _require_same(
        outputs,
        "scale",
        lambda o: o.unit,
        *("Compute them with the same ", Option("scale"), ", ", Option("exposure"), " and "),
        *(Option("transform"), "."),
    )
    _require_same(
        outputs,
        "class, time or quantile",
        lambda output: sorted(map(label_of, output.labels)),
        *("Pass the same ", Option("classes"), ", ", Option("times"), " or "),
        *(Option("quantiles"), "."),
    )
    _require_same(parts, "their groups", lambda part: part.by, "Pass the same ", Option("by"), ".")
    _require_same(
        parts, "their subgroups", lambda part: part.rules, "Plot each one's subgroups alone."
    )
    _require_same(
        features, "their features' types", lambda fs: [f.discrete for f in fs], "Refit one of them."
    )
    _require_same(targets, "their target", str, "Compare models of one target.")
    if any(part.centring == ON_MEAN for part in parts.values()):
        parts = {name: p if p.centring or p.slopes else p.centered() for name, p in parts.items()}
    _require_same(
        parts,
        "centring",
        lambda part: (part.centring, part.slopes),
        *("Centre all of them alike, or give each the same ", Option("reference"), "."),
        said=lambda part: wording.centring(part.centring, part.slopes),
    )
    return Effect(ComparedMeans(parts))


def _main_effects(results: dict[str, MainEffects]) -> MainEffects:
    fix = "Name the same ones with ", Option("features"), "."
    _require_same(results, "their features", sorted, *fix)
    features = next(iter(results.values()))
    return MainEffects({f: _effects({n: r[f] for n, r in results.items()}) for f in features})


def _rankings(results: dict[str, Ranking]) -> Ranking:
    parts = _single(results, Scores)

    def said(scores: Scores) -> str:
        return f"{wording.scores_label(scores)}, {scores.provenance.output.unit}"

    fix = "Use one measure on one scale, or ", Option("scaling", "max"), " for all."
    _require_same(parts, "scale", _unit_of, *fix, said=said)
    keys = {n: [k for k in ("feature2", "output") if k in p.table] for n, p in parts.items()}
    _require_same(keys, "their columns", list, "Ask for the same classes.")
    return Ranking(ComparedScores(parts))


def _unit_of(scores: Scores) -> tuple[Any, ...]:
    """What must be equal for bars to share an axis. Scaled values have no unit left."""
    measure = scores.measure
    if measure.scaling != "raw":
        return (measure.scaling,)
    in_predictions = measure.recorded is None and measure.name != "H²"
    return measure.name, measure.loss, scores.provenance.output.unit if in_predictions else None
