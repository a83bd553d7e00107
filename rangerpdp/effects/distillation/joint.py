"""Tables that are fitted together to a model's predictions."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

from rangerpdp.data.frames import Floats, Ints
from rangerpdp.effects.family import Family
from rangerpdp.estimates.banding import Banding
from rangerpdp.estimates.tariff import cells_of

#: The positions of a table's one or two features.
Key = tuple[int, ...]
_BLOCK = 50_000


@dataclass(frozen=True)
class Sample:
    """Rows, with what the model predicts for them."""

    columns: tuple[Floats, ...]
    predicted: Floats
    #: They add up to 1.
    weights: Floats
    family: Family

    def __len__(self) -> int:
        return len(self.predicted)

    def take(self, rows: Ints) -> Sample:
        columns, weights = tuple(column[rows] for column in self.columns), self.weights[rows]
        return Sample(columns, self.predicted[rows], weights / weights.sum(), self.family)

    def deviance(self, linear: Floats) -> float:
        return float(self.weights @ self.family.deviance(self.predicted, self.family.mean(linear)))

    @property
    def flat(self) -> Floats:
        """The linear predictor of a base value with no tables."""
        return np.full(len(self), self.family.link(np.array([self.family.centre]))[0])

    def working(self, linear: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted error, and its weight in the nearest least squares problem."""
        mean = self.family.mean(linear)
        return self.weights * (self.predicted - mean), self.weights * self.family.slope(mean)


@dataclass
class Term:
    """One table during a fit."""

    bandings: tuple[Banding, ...]
    #: Each row's cell, and each cell's value on the link scale.
    cells: Any
    values: Floats
    #: 1 if the values have to rise from band to band, and -1 if they have to fall.
    direction: int = 0

    @classmethod
    def of(cls, key: Key, bandings: tuple[Banding, ...], sample: Sample, direction: int) -> Term:
        cells = cells_of(bandings, [sample.columns[j] for j in key]).astype(np.int32)
        return cls(bandings, cells, np.zeros(math.prod(map(len, bandings))), direction)

    def steps(self) -> tuple[Floats, Floats]:
        """Cells by parameters, and each parameter's least value.

        Along an order, a parameter is the step from one band to the next. So a band without rows
        lies between its neighbours, and a direction is a bound.
        """
        count, (first, *other) = len(self.values), self.bandings
        steps, least = np.eye(count), np.full(count, -np.inf)
        if not other and (self.direction or not first.column.discrete):
            known = first.n_known
            steps[:known, :known] = np.tri(known) * (self.direction or 1)
            least[:known] = 0 if self.direction else -np.inf
        return (steps, least) if other else (steps[:, 1:], least[1:])


@dataclass
class Joint:
    """A base value and some tables, on the rows of a sample."""

    sample: Sample
    terms: dict[Key, Term] = field(default_factory=dict)
    intercept: float = field(init=False)
    linear: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.linear = self.sample.flat
        self.intercept = float(self.linear[0])

    def put(self, key: Key, term: Term | None) -> None:
        """Add, replace or remove a table."""
        if old := self.terms.pop(key, None):
            self.linear -= old.values[old.cells]
        if term:
            self.terms[key] = term
            self.linear += term.values[term.cells]

    def on(self, sample: Sample) -> Joint:
        """The same tables on other rows, for which their bands have a place."""
        other = Joint(sample)
        other.linear[:] = other.intercept = self.intercept
        for key, term in self.terms.items():
            moved = Term.of(key, term.bandings, sample, term.direction)
            moved.values = term.values
            other.put(key, moved)
        return other

    def design(self, rows: slice) -> Any:
        """Rows by the base value and all cells, as a sparse matrix of ones."""
        terms, count = self.terms.values(), len(self.linear[rows])
        starts = np.cumsum([1, *(len(term.values) for term in terms)], dtype=np.int32)
        cells = [term.cells[rows] + start for term, start in zip(terms, starts, strict=False)]
        places = np.column_stack([np.zeros(count, np.int32), *cells])
        ends = np.arange(count + 1) * places.shape[1]
        return sparse.csr_array((np.ones(places.size), places.ravel(), ends), (count, starts[-1]))

    def solve(self, rounds: int, unexplained: float = 0) -> None:
        """Newton's method on all values at once. With a canonical link, it keeps the total.

        A pair's cells are drawn towards 0, by a few rows' weight for what is `unexplained`. So the
        single tables hold what they can, and a cell without rows changes nothing.
        """
        terms, sample = list(self.terms.values()), self.sample
        parts = [(np.ones((1, 1)), np.array([-np.inf])), *(term.steps() for term in terms)]
        steps = sparse.block_diag([sparse.coo_array(part) for part, _ in parts], "csr")
        least = np.concatenate([bounds for _, bounds in parts])
        paired = np.concatenate([[0], *([len(t.bandings) - 1] * len(t.values) for t in terms)])
        for _ in range(1 if sample.family.name == "identity" else rounds):
            errors, weights = sample.working(self.linear)
            values = np.concatenate([[self.intercept], *(term.values for term in terms)])
            gram, aim = np.zeros((len(values),) * 2), np.zeros(len(values))
            for start in range(0, len(sample), _BLOCK):
                design = self.design(rows := slice(start, start + _BLOCK))
                gram += (design.T @ design.multiply(weights[rows, None]).tocsr()).toarray()
                aim += errors[rows] @ design
            aim += gram @ values
            gram[np.diag_indices(len(gram))] += paired * weights.mean() * (1e-6 + 5 * unexplained)
            gram, aim = steps.T @ (steps.T @ gram).T, steps.T @ aim
            gram[np.diag_indices(len(gram))] += 1e-13 * weights.sum()
            change = steps @ _least(gram, aim, least) - values
            moved = self._linear_of(change)
            # Under a link, a full step from a poor start can overshoot by many powers of ten.
            largest = np.abs(moved).max() * (sample.family.name != "identity")
            share = min(1, 3 / max(largest, 1))
            self.linear += share * moved
            self.intercept, *rest = (values + share * change).tolist()
            ends = np.cumsum([len(term.values) for term in terms])
            for term, own in zip(terms, np.split(np.array(rest), ends[:-1]), strict=False):
                term.values = own
            if largest < 1e-5:
                break

    def _linear_of(self, values: Floats) -> Floats:
        linear, start = np.full(len(self.sample), values[0]), 1
        for term in self.terms.values():
            linear += values[start : (start := start + len(term.values))][term.cells]
        return linear


def _least(gram: Floats, aim: Floats, least: Floats) -> Floats:
    """The least squares solution with these bounds, from the normal equations."""
    root = linalg.cholesky(gram)
    target = linalg.solve_triangular(root, aim, trans="T")
    free = linalg.solve_triangular(root, target)
    if (free >= least).all():
        return np.asarray(free)
    return np.asarray(optimize.lsq_linear(root, target, (least, np.inf), "bvls", tol=1e-14).x)
