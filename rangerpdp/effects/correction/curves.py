"""One feature's corrected curve, for each group and label, with its tests."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import chdtrc

from rangerpdp.data.frames import Flags, Floats, Ints
from rangerpdp.data.grids import Axis
from rangerpdp.effects.correction.adjusted import Claims
from rangerpdp.effects.correction.choice import Choice
from rangerpdp.effects.correction.controls import Controls, Terms
from rangerpdp.effects.correction.design import Design
from rangerpdp.effects.correction.inference import Estimates, p_equal
from rangerpdp.effects.correction.regression import Outcome
from rangerpdp.effects.correction.study import FEWEST_ROWS, Study
from rangerpdp.effects.correction.units import Units
from rangerpdp.effects.request import Request
from rangerpdp.effects.streams import Stream
from rangerpdp.errors import InputError, LimitError, Option
from rangerpdp.estimates.table import Groups
from rangerpdp.io.machine import cores

MOST_LEVELS, MOST_POINTS = 100, 1_000
#: A feature of whose variance the others leave less than this is nearly determined by them.
_LEAST_FREE = 0.03
#: The quantiles that stand for a numeric feature in the model's baseline, and in the tests.
_TYPICAL = np.array([0.5, 0.05, 0.25, 0.75, 0.95])
#: So many of a factor's most frequent levels stand for it in that baseline.
BASELINE = len(_TYPICAL)
#: The model's curves are smoothed from so many quantiles.
_SPANNING = 64
#: The share of a test's level that goes to Wald's test, beside the score test.
_WALD_SHARE = 0.1
#: An upper end that is more than e to this power times the estimate is as good as none.
_UNBOUNDED = 30


class NoEffectKnownError(InputError):
    """These rows cannot tell one feature's effect, although they may tell another's."""

    in_short = "too few rows differ in it"


class _DeterminedError(NoEffectKnownError):
    in_short = "it goes too closely with other features to be told from them"


class _ManyLevelsError(NoEffectKnownError):
    in_short = "it has too many levels"


def typical_axis(request: Request, axis: Axis) -> Axis:
    """A few values that span the feature's rows, the most typical first. Levels are all there."""
    values = request.rows.columns[axis.index]
    known = values[np.isfinite(values)]
    if axis.column.discrete:
        return Axis(axis.index, axis.column, pd.Series(known).value_counts().index.to_numpy(float))
    points = pd.unique(np.quantile(known, _TYPICAL, method="lower")) if len(known) else known
    if len(points) == 1:  # it is nearly always one value
        points = pd.unique(np.r_[points, known.min(), known.max()])
    return Axis(axis.index, axis.column, points)


def require_room(axis: Axis, typical: Axis) -> None:
    """Refuse a feature that cannot be corrected, whatever the response."""
    name = axis.column.name
    if len(typical) < 2:
        raise NoEffectKnownError(f"{name!r} has one value in these rows, or none.", column=name)
    if len(typical) > MOST_LEVELS:
        problem = f"{name!r} has more than {MOST_LEVELS} levels. Merge some of them."
        raise _ManyLevelsError(problem, column=name)
    if len(axis) > MOST_POINTS:
        problem = f"A corrected curve has at most {MOST_POINTS:,} points. Use a shorter "
        raise LimitError(problem, Option("grid"), ".")


@dataclass(eq=False)
class Stratum:
    """The usable rows of one group, and what all features share there."""

    rows: Ints
    #: For each label.
    outcomes: list[Outcome]
    #: For each feature of the model.
    terms: list[Terms]
    #: The group in words, to end a sentence.
    where: str

    @classmethod
    def every(
        cls, request: Request, study: Study, predicted: Floats, groups: Groups | None
    ) -> list[Stratum]:
        usable = (study.weights > 0) & np.isfinite(predicted).all(axis=1)
        study.require_enough(rows := np.flatnonzero(usable), "")
        labels = range(predicted.shape[1])
        families, strata = [study.family(rows, k, predicted) for k in labels], []
        for code in range(len(groups or [0])):
            where = f" where {groups.name} is {groups.labels.categories[code]}" if groups else ""
            own = rows[groups.codes[rows] == code] if groups else rows
            study.require_enough(own, where)
            outcomes = [study.outcome(own, k, predicted, families[k]) for k in labels]
            columns = zip(request.rows.schema, request.rows.columns, strict=True)
            terms = [Terms.of(column, v[own], outcomes[0].units) for column, v in columns]
            strata.append(cls(own, outcomes, terms, where))
        return strata


@dataclass
class Correction:
    """Works out one feature's curves, a group at a time."""

    request: Request
    #: The grid, with the reference; and the position of that on it.
    axis: Axis
    base: int | None
    ratio: bool
    level: float
    simultaneous: bool
    typical: Axis
    #: Rows by typical values by labels, from fits that have not seen the row.
    held_out: Floats
    #: For each group, the estimate and its two ends, by points by labels.
    found: list[Floats] = field(default_factory=list)
    #: By label and then group: the p-value of no effect; and at the typical values, which of them
    #: the group has, and its estimates.
    _flat: dict[int, list[float]] = field(default_factory=dict)
    _tested: dict[int, list[tuple[Flags, Estimates]]] = field(default_factory=dict)

    def add(self, stratum: Stratum) -> None:
        request, j, rows = self.request, self.axis.index, stratum.rows
        values = request.rows.columns[j][rows]
        outcomes = [outcome.among(np.isfinite(values)) for outcome in stratum.outcomes]
        shown, tested = (
            self._within(a.values, values, outcomes[0].units) for a in (self.axis, self.typical)
        )
        if tested.sum() < 2 or np.isfinite(values).sum() < FEWEST_ROWS:
            problem = f"{self._name} varies in too few rows or clusters{stratum.where}."
            raise NoEffectKnownError(problem, column=self.axis.column.name)
        design = self._design(stratum, values, min(outcomes, key=lambda each: each.information))
        if self.base is not None and not shown[self.base]:
            at = self.axis.column.show(self.axis.values[self.base])
            problem = f"No row{stratum.where} has {self._name} at or around {at}. Choose another "
            raise NoEffectKnownError(
                problem, Option("reference"), ".", column=self.axis.column.name
            )
        points, shares = _spanning(
            values, self.axis.column.discrete, self.typical.values[:BASELINE]
        )
        members, along = request.rows.take(rows), replace(self.axis, values=points)
        curves, usual = (
            request.engine.curves(members, [along]),
            np.isin(points, self.typical.values[:BASELINE]),
        )
        found = np.full((3, len(self.axis), len(stratum.outcomes)), np.nan)
        for k, outcome in enumerate(outcomes):
            baseline = outcome.family.link(self.held_out[rows, :, k]).mean(axis=1)
            own = outcome.family.link(curves[..., k])
            own -= own[:, usual].mean(axis=1, keepdims=True)
            claims = Claims(baseline, outcome.start - baseline, own, points, shares)
            choice = Choice(design, outcome, claims)
            found[:, shown, k] = self._curve(choice, shown)
            there = Estimates.of(choice.adjusted, self.typical.values[tested], 0, self.ratio)
            p_flat = choice.p_flat
            if outcome.units.clustered:  # with few, a score test cannot be very sure of any effect
                wald = p_equal([there], np.eye(tested.sum())[1:])
                p_flat = min(np.fmin(p_flat / (1 - _WALD_SHARE), wald / _WALD_SHARE), 1)
            self._flat.setdefault(k, []).append(p_flat)
            self._tested.setdefault(k, []).append((tested, there))
        self.found.append(found)

    @property
    def _name(self) -> str:
        return repr(self.axis.column.name)

    def _design(self, stratum: Stratum, values: Floats, outcome: Outcome) -> Design:
        request, j, column = self.request, self.axis.index, self.axis.column
        seed = int(request.random(Stream.CORRECTION).integers(2**31))
        others = stratum.terms[:j] + stratum.terms[j + 1 :]
        controls = Controls(others, outcome, seed, request.options.get("threads") or cores())
        design = Design(values, column.discrete, controls, outcome)
        if design.free < _LEAST_FREE:
            what = f"Which level of {self._name} a row has" if column.discrete else self._name
            raise _DeterminedError(
                f"{what} is nearly determined by the model's other features{stratum.where}: they "
                f"leave {design.free:.1%} of its variance, so the data cannot tell its effect from "
                "theirs. Refit the model with fewer features, or without those that repeat it.",
                column=column.name,
            )
        return design

    def _within(self, points: Floats, values: Floats, units: Units) -> Flags:
        """Which of the points are among the rows' levels, or within their range."""
        if units.clustered and (self.axis.column.discrete or len(self.typical) == 2):
            # What one cluster alone has cannot be told from that cluster's own level.
            counts = pd.Series(units.codes).groupby(values).nunique()
            values = values[~np.isin(values, counts.index[counts < 2])]
        if self.axis.column.discrete:
            return np.isin(points, values)
        known = values[np.isfinite(values)]
        return (points >= known.min(initial=np.inf)) & (points <= known.max(initial=-np.inf))

    def _curve(self, choice: Choice, shown: Flags) -> Floats:
        adjusted = choice.adjusted
        base = None if self.base is None else int(shown[: self.base].sum())
        random = self.request.random(Stream.CORRECTION) if self.simultaneous else None
        points, family = self.axis.values[shown], adjusted.outcome.family
        logs = self.ratio or (base is None and family.name == "log")
        estimates = Estimates.of(adjusted, points, base, logs)
        best = adjusted.best_guess(points, choice.design.doubtful)
        if np.isnan(estimates.values).any() or (logs and (best <= 0).any()):
            raise InputError(
                Option("contrast", "ratio"),
                " needs means above 0, and some corrected ones are not. Use ",
                *(Option("contrast", "difference"), "."),
            )
        best = np.log(best) if logs else best
        best -= 0 if base is None else best[base]
        fits = adjusted.with_steps_moved(points)
        if self.simultaneous and not adjusted.basis.discrete:
            fits += choice.loosened().with_steps_moved(points)
        held = [best, *estimates.ends(self.level, random)]
        for fit in fits[1:]:
            held += [*Estimates.of(fit, points, base, logs).ends(self.level, random)]
        found = np.array([best, np.fmin.reduce(held), np.fmax.reduce(held)])
        if logs:
            return np.asarray(np.exp(np.where(found > _UNBOUNDED + found[0], np.inf, found)))
        return np.clip(found, 0 if base is None else -1, 1) if family.name == "logit" else found

    def tests(self, own: Floats, grouped: bool) -> dict[str, list[float]]:
        """For each label, the p-values. `own` is the model's: groups by points by labels."""
        tests = {"p_flat": [_combined(each) for each in self._flat.values()]}
        tests["p_model"] = [self._p_model(each, own[..., k]) for k, each in self._tested.items()]
        if grouped:
            tests["p_groups"] = [_p_groups(each) for each in self._tested.values()]
        return tests

    def _p_model(self, tested: list[tuple[Flags, Estimates]], own: Floats) -> float:
        if self.ratio and (own <= 0).any():
            return np.nan
        pairs = zip(tested, np.log(own) if self.ratio else own, strict=True)
        curves = [curve[has] for (has, _), curve in pairs]
        picks = block_diag(*(np.eye(len(curve))[1:] for curve in curves))
        expected = np.concatenate([curve[1:] - curve[0] for curve in curves])
        return p_equal([estimates for _, estimates in tested], picks, expected)


def _spanning(values: Floats, discrete: bool, also: Floats) -> tuple[Floats, Floats]:
    """The levels or many quantiles, with the rows' share at each; and `also` these, with none."""
    known = values[np.isfinite(values)]
    if not discrete and len(np.unique(known)) > _SPANNING:
        known = np.quantile(known, (np.arange(_SPANNING) + 0.5) / _SPANNING, method="nearest")
    points, places = np.unique(np.r_[known, also], return_inverse=True)
    return points, np.bincount(places[: len(known)], minlength=len(points)) / len(known)


def _combined(p_values: list[float]) -> float:
    """Fisher's combination of the groups' tests."""
    return float(chdtrc(2 * len(p_values), -2 * np.log(np.maximum(p_values, 1e-300)).sum()))


def _p_groups(tested: list[tuple[Flags, Estimates]]) -> float:
    """The test that the contrasts between the values that all groups have are equal."""
    common = np.all([has for has, _ in tested], axis=0)
    if common.sum() < 2 or len(tested) < 2:
        return np.nan
    contrasts = block_diag(*(np.diff(np.eye(has.sum())[common[has]], axis=0) for has, _ in tested))
    between = np.kron(np.diff(np.eye(len(tested)), axis=0), np.eye(common.sum() - 1))
    return p_equal([estimates for _, estimates in tested], between @ contrasts)
