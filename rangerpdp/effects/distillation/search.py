"""Choosing each table's bands, and the pairs that get a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.distillation.cuts import candidate_cuts, joined, regrouped, round_steps
from rangerpdp.effects.distillation.joint import Joint, Key, Sample, Term
from rangerpdp.estimates.banding import Banding

_ROUNDS, _MOST_TURNS = 3, 6
#: Pairs are sought among so many features, with so many bands each; and so many are then tried.
_PAIRED, _COARSE, _TRIED = 40, 12, 3
#: A round number may lose this share of what is unexplained anyway.
_FREE = 1e-4


@dataclass(frozen=True)
class Wishes:
    """What the user has asked for, by the position of each feature that may have a table."""

    #: Every level that the rows have, or the user's breaks.
    whole: Mapping[int, Banding]
    most: Mapping[int, int]
    #: The features whose breaks are the user's.
    fixed: frozenset[int]
    directions: Mapping[int, int]
    least_share: float


class Search:
    """Improves one table at a time against what the others leave, and then fits all together."""

    def __init__(self, sample: Sample, wishes: Wishes) -> None:
        self.sample, self.wishes, self.joint = sample, wishes, Joint(sample)
        self._whole = sample.deviance(self.joint.linear)
        # What is left starts low. Or else the other features' effects would pass for noise.
        self._left = self._whole / 20
        #: By feature: the pieces of which its bands are made, and each row's piece.
        self._pieces: dict[int, Banding] = {}
        self._codes: dict[int, Ints] = {}
        self._orders: dict[int, Ints] = {}
        for j, banding in wishes.whole.items():
            free = self._has_free_cuts(j)
            cuts = candidate_cuts(banding.column, sample.columns[j]) if free else banding.cuts
            self._cut(j, replace(banding, cuts=cuts))

    def singles(self) -> None:
        """Choose the single features' tables."""
        self._settle(_ROUNDS)

    def add_pair(self, key: Key) -> None:
        """Choose a pair's table, and the others' bands beside it."""
        self._choose(key)
        self._solve()
        self._settle(1)

    def _settle(self, rounds: int) -> None:
        """Choose all bands anew, and then go on for as long as that changes much."""
        for turn in range(rounds + _MOST_TURNS):
            before = self._left
            if turn < rounds:
                for j in self._pieces:
                    self._choose((j,))
            else:
                for j in self._pieces:
                    self._polish(j)
            for key in [key for key in self.joint.terms if key[1:]]:
                self._choose(key)
            self._solve()
            if turn >= rounds and abs(before - self._left) <= 0.1 * before + 1e-12 * self._whole:
                break

    def best_pair(self) -> Key | None:
        """The pair whose table would add most, if any would add something."""
        errors, weights = self.sample.working(self.joint.linear)
        sizes = {key[0]: term.values[term.cells].std() for key, term in self.joint.terms.items()}
        free = [j for j in self._pieces if j not in self.wishes.directions]
        free = sorted(sorted(free, key=lambda j: -sizes.get(j, 0))[:_PAIRED])
        coarse = {j: self._coarse(j)[self._codes[j]] for j in free}
        gains: dict[Key, float] = {}
        for key in combinations(free, 2):
            if key not in self.joint.terms:
                cells = coarse[key[0]] * (_COARSE + 1) + coarse[key[1]]
                gains[key] = self._gain(np.bincount(cells, errors), np.bincount(cells, weights))
        tried = sorted(gains, key=lambda key: -gains[key])[:_TRIED]
        gains = {key: self._gain(*self._crossed(key, errors, weights)[1]) for key in tried}
        best = max(gains, key=lambda key: gains[key], default=None)
        return best if best and gains[best] > 2 * self._penalty else None

    @property
    def unexplained(self) -> float:
        return self._left / self._whole if self._whole else 0.0

    @property
    def _noise(self) -> float:
        """What a parameter gains by chance."""
        return self._left * float(self.sample.weights @ self.sample.weights)

    @property
    def _penalty(self) -> float:
        """What a band has to gain: more than by chance, and something worth a line of a table."""
        worth = min(1e-4 * self._whole, 0.01 * self._left) + 1e-10 * self._whole
        return float(max(2 * np.log(len(self.sample)) * self._noise, worth))

    def _gain(self, sums: Floats, weights: Floats) -> float:
        filled = weights > 0
        return float((sums[filled] ** 2 / weights[filled]).sum() - 1.5 * filled.sum() * self._noise)

    def _has_free_cuts(self, j: int) -> bool:
        return not (self.wishes.whole[j].column.discrete or j in self.wishes.fixed)

    def _cut(self, j: int, pieces: Banding) -> None:
        self._pieces[j], self._codes[j] = pieces, pieces.codes(self.sample.columns[j])

    def _solve(self) -> None:
        self.joint.solve(3, self.unexplained)
        used = sum(len(term.values) - 1 for term in self.joint.terms.values()) / len(self.sample)
        self._left = self.sample.deviance(self.joint.linear) / max(1 - used, 0.1)

    def _shares(self, j: int) -> Floats:
        shares = np.bincount(self._codes[j], self.sample.weights, len(self._pieces[j]))
        return np.asarray(shares, dtype=np.float64)

    def _coarse(self, j: int) -> Ints:
        """Each piece's place among a few: of about equal weight, or the heaviest levels."""
        pieces, shares = self._pieces[j], self._shares(j)
        if pieces.column.discrete or len(pieces) <= _COARSE:
            return np.minimum((-shares).argsort().argsort(), _COARSE)
        places = np.minimum(((shares.cumsum() - shares / 2) * _COARSE).astype(np.intp), _COARSE - 1)
        places[pieces.n_known :] = _COARSE
        return places

    def _regrouped(self, j: int, sums: Floats, weights: Floats, penalty: float) -> Ints:
        wishes, pieces = self.wishes, self._pieces[j]
        if j in wishes.fixed:
            return np.arange(len(pieces))
        limits = wishes.most[j], penalty, wishes.least_share, wishes.directions.get(j, 0)
        return regrouped(pieces, sums, weights, self._shares(j), *limits)

    def _crossed(
        self, key: Key, sums: Floats, weights: Floats
    ) -> tuple[list[Ints], tuple[Floats, Floats]]:
        """For a pair, each feature's bands by piece; and the sums and weights of their cells."""
        shape = [len(self._pieces[j]) for j in key]
        cells = self._codes[key[0]] * shape[1] + self._codes[key[1]]
        both = [np.bincount(cells, a, shape[0] * shape[1]).reshape(shape) for a in (sums, weights)]
        bands = [self._coarse(j) for j in key]
        for side in (0, 1) * 3:
            across = np.eye(bands[1 - side].max() + 1)[bands[1 - side]]
            own_sums, own_weights = ((a.T if side else a) @ across for a in both)
            penalty = self._penalty + 2 * across.shape[1] * self._noise
            bands[side] = self._regrouped(key[side], own_sums, own_weights, penalty)
        rows, columns = (np.eye(own.max() + 1)[own] for own in bands)
        return bands, ((rows.T @ both[0] @ columns).ravel(), (rows.T @ both[1] @ columns).ravel())

    def _choose(self, key: Key) -> None:
        """Give one table the bands that best fit what the other tables leave."""
        errors, weights = self.sample.working(self.joint.linear)
        old = self.joint.terms.get(key)
        own = old.values[old.cells] if old else np.zeros(len(errors))
        level = float(weights @ own / weights.sum())
        # Under a link, the error of a row that is far off overstates the way to go.
        errors = (
            errors
            if self.sample.family.name == "identity"
            else errors.clip(-3 * weights, 3 * weights)
        )
        sums, (j, *paired) = errors + weights * (own - level), key
        if paired:
            bands, (totals, sizes) = self._crossed(key, sums, weights)
        else:
            count = len(self._pieces[j])
            totals, sizes = (np.bincount(self._codes[j], a, count) for a in (sums, weights))
            bands = [self._regrouped(j, totals[:, None], sizes[:, None], self._penalty)]
            totals, sizes = (np.bincount(bands[0], a) for a in (totals, sizes))
        values = np.divide(totals, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
        gain = values @ totals - totals.sum() ** 2 / sizes.sum()
        term = None
        if paired or j in self.wishes.fixed or (len(values) > 1 and gain > self._penalty):
            bandings = tuple(joined(self._pieces[k], b) for k, b in zip(key, bands, strict=True))
            cells = bands[0][self._codes[j]]
            if paired:
                cells = cells * len(bandings[1]) + bands[1][self._codes[paired[0]]]
            direction = 0 if paired else self.wishes.directions.get(j, 0)
            term = Term(bandings, cells.astype(np.int32), values, direction)
        self.joint.put(key, term)
        self.joint.intercept += level
        self.joint.linear += level

    def _polish(self, j: int) -> None:
        """Move each cut to the roundest number that is as good as the best, or drop it."""
        term, sample = self.joint.terms.get((j,)), self.sample
        if term is None or not self._has_free_cuts(j):
            self._choose((j,))
            return
        if j not in self._orders:
            known = np.flatnonzero(~np.isnan(sample.columns[j]))
            self._orders[j] = known[sample.columns[j][known].argsort()]
        order, (banding,) = self._orders[j], term.bandings
        ranked, rest = (
            sample.columns[j][order],
            (self.joint.linear - term.values[term.cells])[order],
        )
        shares, predicted = sample.weights[order], sample.predicted[order]
        weights = np.r_[0, sample.working(self.joint.linear)[1][order].cumsum()]
        cuts: list[float] = []
        values, start = [term.values[0]], 0
        for cut, value, end in zip(
            banding.cuts,
            term.values[1:],
            [*ranked.searchsorted(banding.cuts[1:]), len(ranked)],
            strict=False,
        ):
            below, above = np.diff(weights[[start, max(ranked.searchsorted(cut), start), end]])
            step = value - values[-1]
            if not below * above * step**2 > (below + above) * self._penalty:
                values[-1] += step * above / ((below + above) or 1)
                continue
            both = slice(start, end)
            low, high = (
                sample.family.deviance(predicted[both], sample.family.mean(rest[both] + v))
                for v in (values[-1], value)
            )
            cuts.append(
                self._roundest(j, ranked[both], shares[both] * (low - high), shares[both], cut)
            )
            values.append(value)
            start = int(ranked.searchsorted(cuts[-1]))
        moved = Term.of((j,), (replace(banding, cuts=np.array(cuts)),), sample, term.direction)
        moved.values = np.r_[values, term.values[banding.n_known :]]
        self.joint.put((j,), moved if len(moved.values) > 1 else None)
        self._cut(j, replace(banding, cuts=np.union1d(self._pieces[j].cuts, cuts)))

    def _roundest(self, j: int, ranked: Floats, costs: Floats, shares: Floats, now: float) -> float:
        """A cut between two bands, where `costs` are what each row loses by being in the lower."""
        losses, below = np.r_[0, costs.cumsum()], np.r_[0, shares.cumsum()]
        wide = np.minimum(below, below[-1] - below) >= self.wishes.least_share
        finite = np.isfinite(ranked)
        possible = np.r_[False, (ranked[1:] > ranked[:-1]) & finite[1:] & finite[:-1], False] & wide
        if not possible.any():
            return now
        losses[~possible] = np.inf
        good = np.flatnonzero(losses <= losses.min() + _FREE * self._left + 1e-14 * self._whole)
        low, high = ranked[good[0] - 1], ranked[good[-1]]
        for step, digits in round_steps(self._pieces[j].column, np.array([low, high])):
            if high - low > 1_000 * step:
                break
            cuts = np.round(np.arange(np.floor(low / step), high / step + 1) * step, digits) + 0.0
            places = ranked.searchsorted(cuts)
            if np.isin(places, good).any():
                return float(cuts[losses[places].argmin()])
        return float(ranked[losses.argmin()])
